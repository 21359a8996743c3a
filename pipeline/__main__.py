"""The `nightcap` command."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    # Agents wait for `context` at every start, so its plain forms skip the import of typer and pydantic.
    if arguments[:1] == ["context"]:
        from pipeline.cli.hook import answer

        if answer(arguments[1:]):
            return
    # Nearly every object made lives until the end, so searching them for cycles often, and again at exit, is waste.
    gc.set_threshold(200_000)
    # pydantic would otherwise read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from pipeline.cli.app import start

    try:
        start(arguments)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
