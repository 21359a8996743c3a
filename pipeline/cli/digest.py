"""The `digest` command: shows what Phase 1 would see of some transcripts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.agents.sources import including_opted_out, open_path, unique_turns
from pipeline.cli.output import Json, emit, say, warn
from pipeline.errors import NightcapError
from pipeline.extract.digest import digest_turns
from pipeline.home.paths import Home
from pipeline.text.clean import plural
from pipeline.text.redact import redact
from pipeline.transcripts.session import Session

_COLORS = {"user": "green", "pasted": "magenta", "tool": "bright_black"}


def digest(
    path: Annotated[Path, typer.Argument(help="A transcript, a folder of them, or an agent's home.")],
    as_json: Json = False,
) -> None:
    """Show what the model would be sent from these transcripts. Nothing is sent or stored."""
    transcripts = open_path(path)
    if not transcripts:
        warn(f"No transcripts were found in {path}.")
    failures: list[str] = []

    def sessions() -> Iterator[Session]:
        for transcript in transcripts:
            try:
                session = transcript.read()
                yield including_opted_out([transcript])[0].read() if session.withheld and _reads_all() else session
            except NightcapError as error:
                failures.append(transcript.id)
                warn(f"nightcap: {error}")

    documents = []
    for session in unique_turns(sessions()):
        for warning in session.warnings:
            warn(warning)
        if as_json:
            documents.append(_document(session))
        else:
            _print(_document(session))
    if as_json:
        emit(documents)
    if failures:
        raise typer.Exit(1)


def _reads_all() -> bool:
    # Loading the config takes longer than most transcripts do.
    from pipeline.config import load_config

    with suppress(NightcapError):  # A broken config need not keep anyone from looking at a transcript.
        return load_config(Home()).read_opted_out
    return False


def _document(session: Session) -> dict[str, Any]:
    turns = [] if session.skip else digest_turns(session.turns)
    return {
        "id": redact(session.id),
        "agent": session.agent,
        "cwd": session.cwd and redact(session.cwd),
        "skip": session.skip,
        "front_end": redact(session.front_end),
        "turns": [{"speaker": t.speaker, "text": t.text, "at": t.at, "headless": t.headless} for t in turns],
    }


def _print(document: dict[str, Any]) -> None:
    turns = document["turns"]
    facts = (document["agent"], document["cwd"], turns and f"{turns[0]['at']:%Y-%m-%d}", plural(len(turns), "turn"))
    say(f"{document['id']} ({', '.join(filter(None, facts))})", bold=True)
    if document["skip"]:
        say(f"  Skipped: {document['skip']}.")
    for turn in turns:
        label = "headless" if turn["headless"] else turn["speaker"]
        say(f"  {label:<10}" + turn["text"].replace("\n", "\n" + " " * 12), color=_COLORS.get(turn["speaker"]))
    say()
