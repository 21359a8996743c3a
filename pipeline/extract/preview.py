"""Shows what a model would be sent of some transcripts. It loads the config only if that could matter."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.agents.sources import including_opted_out, open_path, unique_turns
from pipeline.errors import NightcapError
from pipeline.extract.digest import digest_turns
from pipeline.home.paths import Home
from pipeline.text.redact import redact
from pipeline.transcripts.session import Session


def _reads_opted_out(home: Home) -> bool:
    from pipeline.config import load_config

    with suppress(NightcapError):  # A broken config need not keep anyone from looking at a transcript.
        return load_config(home).read_opted_out
    return False


def previews(path: Path, home: Home, complain: Callable[[str | NightcapError], None]) -> Iterator[dict[str, Any]]:
    """`complain` is given each warning, and the error of each transcript that cannot be read."""
    if not (transcripts := open_path(path)):
        complain(f"No transcripts were found in {path}.")

    def sessions() -> Iterator[Session]:
        for transcript in transcripts:
            try:
                session = transcript.read()
                whole = session.withheld and _reads_opted_out(home)
                yield including_opted_out([transcript])[0].read() if whole else session
            except NightcapError as error:
                complain(error)

    for session in unique_turns(sessions()):
        for warning in session.warnings:
            complain(warning)
        turns = [] if session.skip else digest_turns(session.turns)
        yield {
            "id": redact(session.id),
            "agent": session.agent,
            "cwd": session.cwd and redact(session.cwd),
            "skip": session.skip,
            "front_end": redact(session.front_end),
            "turns": [{"speaker": t.speaker, "text": t.text, "at": t.at, "headless": t.headless} for t in turns],
        }
