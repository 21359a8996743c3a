"""`nightcap context`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.cli.output import Json, emit
from pipeline.deliver import context as delivery
from pipeline.home import Home
from pipeline.tokens import count_tokens


def context(
    cwd: Annotated[Path, typer.Option(metavar="DIR", help="Where the agent starts.")] = Path(),
    agent: Annotated[Literal["codex", "claude", "hermes"] | None, typer.Option(help="Fit it to this agent.")] = None,
    json: Json = False,
) -> None:
    """Print what an agent is given at the start of a session."""
    text = delivery.context(Home(), str(cwd), agent)
    return emit({"context": text, "tokens": count_tokens(text)}) if json else print(text, end="")
