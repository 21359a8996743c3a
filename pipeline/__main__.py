"""The `nightcap` command."""

import gc
import os
import sys


def _idle_tick(options: list[str]) -> int | None:
    import time

    from pipeline.home.tick import outcome_if_idle

    now = time.time()
    if options:
        from datetime import UTC, datetime

        try:
            moment = datetime.fromisoformat(" ".join(options).removeprefix("--now "))
        except ValueError:
            return None
        now = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return outcome_if_idle(os.path.expanduser(os.environ.get("NIGHTCAP_HOME") or "~/.nightcap"), now)


def dispatch(arguments: list[str]) -> None:
    # Agents wait for `context`, so its plain forms skip the import of typer and pydantic.
    if arguments[:1] == ["context"]:
        from pipeline.cli.hook import answer

        if answer(arguments[1:]):
            return
    # A timer ticks every few minutes, and most ticks find nothing changed.
    if arguments[:2] in (["run", "--quiet"], ["run", "-q"]) and (code := _idle_tick(arguments[2:])) is not None:
        sys.exit(code)
    # pydantic would otherwise read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from pipeline.cli.main import start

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
