"""Options that several commands share."""

from datetime import datetime
from typing import Annotated

import typer


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not an ISO time such as 2026-03-02T09:00:00Z") from None
    if not 1971 <= moment.year <= 9000:
        raise typer.BadParameter(f"'{text}' is not between the years 1971 and 9000")
    return moment


Now = Annotated[
    datetime | None,
    typer.Option(parser=_moment, metavar="ISO", help="Act as if it were this time (UTC unless it has a zone)."),
]


def _ids(start: str) -> list[tuple[str, str]]:
    from pipeline.api import Memory

    # A shell ends a word at a colon, and commands take an id without its "m:".
    return [(e["id"][2:], e["text"]) for e in Memory().entries(everything=True) if e["id"][2:].startswith(start)]


Id = Annotated[str, typer.Argument(metavar="ID", autocompletion=_ids, help="An entry's id, such as m:7f3k2a.")]
