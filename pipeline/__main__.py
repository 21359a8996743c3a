"""The `nightcap` command."""

import gc
import os
import sys


def dispatch(arguments: list[str]) -> None:
    # Agents wait for `context`, so its plain forms skip the import of typer and pydantic.
    if arguments[:1] == ["context"]:
        from pipeline.cli.hook import answer

        if answer(arguments[1:]):
            return
    # pydantic would otherwise read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from pipeline.cli.app import start

    start(arguments)


def main() -> None:
    if sys.platform == "win32":
        sys.exit("nightcap: Windows is not supported. Run Nightcap and your agents in WSL.")
    # Nearly every object made lives until the end, so searching them for cycles often, and again at exit, is waste.
    gc.set_threshold(200_000)
    try:
        dispatch(sys.argv[1:])
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
