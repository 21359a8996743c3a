"""The `nightcap` command."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    # Agents wait for `context` at every start, so its plain forms skip the import of typer and pydantic.
    if arguments[:1] == ["context"]:
        from pipeline.cli.hook import answer

        if answer(arguments[1:]):
            return
    from pipeline.cli.app import start

    start(arguments)


if __name__ == "__main__":
    main()
