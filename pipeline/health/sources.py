"""Checks that transcripts are found."""

from collections.abc import Iterator

from pipeline.agents.sources import discover
from pipeline.config import Config
from pipeline.errors import NightcapError
from pipeline.health.diagnosis import Diagnosis
from pipeline.home.paths import Home
from pipeline.text.clean import plural


def check_sources(home: Home, config: Config) -> Iterator[Diagnosis]:
    sources = config.transcript_sources()
    if not sources:
        yield Diagnosis("sources", "broken", "no agent's home was found", f"Add a [[sources]] table to {home.config}.")
    for source in sources:
        try:
            count = len(discover(source.type, source.path))
        except (NightcapError, OSError) as error:
            yield Diagnosis(
                "sources", "broken", getattr(error, "cause", str(error)), f"Check the path in {home.config}."
            )
            continue
        detail = f"{source.type}: {plural(count, 'session')} in {source.path}"
        fix = "" if count else f"Use that agent once, or correct the path in {home.config}."
        yield Diagnosis("sources", "warning" if fix else "ok", detail, fix)
