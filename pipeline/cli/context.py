"""`nightcap context`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pipeline.agents import NAMES
from pipeline.cli.hook import answer_hook
from pipeline.cli.output import Json, emit
from pipeline.home.paths import Home
from pipeline.recall import context as delivery
from pipeline.text.tokens import count_tokens

Agent = StrEnum("Agent", NAMES)  # type: ignore[misc]


def context(
    cwd: Annotated[Path, typer.Option(metavar="DIR", help="Where the agent starts.")] = Path(),
    agent: Annotated[Agent | None, typer.Option(help="Fit it to this agent.")] = None,
    hook: Annotated[Agent | None, typer.Option(help="Answer this agent's hook call, read from stdin.")] = None,
    home: Annotated[Path | None, typer.Option(metavar="DIR", help="In place of $NIGHTCAP_HOME.")] = None,
    json: Json = False,
) -> None:
    """Print what an agent is given at the start of a session."""
    if hook:
        return answer_hook(Home(home), hook)
    text = delivery.context(Home(home), str(cwd), agent)
    return emit({"context": text, "tokens": count_tokens(text)}) if json else print(text, end="")
