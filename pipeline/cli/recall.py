"""`nightcap recall`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import Json, emit, warn
from pipeline.home.paths import Home
from pipeline.recall.choice import Recallable, render


def recall(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A question, a task, an error or a topic's name.")],
    cwd: Annotated[Path, typer.Option(metavar="DIR", help="The project to look in, besides global memory.")] = Path(),
    json: Json = False,
) -> None:
    """Print the entries that bear on some text, as a prompt's hook would choose them."""
    lines = Recallable(Home(), str(cwd)).for_prompt(" ".join(text))
    if json:
        return emit({"recall": render(lines), "ids": [line.id for line in lines]})
    if not lines and sys.stdout.isatty():
        warn("No entry is clearly about that. `nightcap list --all WORD` searches every project and state.")
    return print(render(lines), end="")
