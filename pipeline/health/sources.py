"""Checks that transcripts are found, and that what is typed in them can be learned."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from pipeline.agents import NAMES, reader_of
from pipeline.agents.sources import discover
from pipeline.config import Config, Source
from pipeline.errors import NightcapError
from pipeline.health.diagnosis import Diagnosis
from pipeline.home.paths import Home
from pipeline.text.clean import plural
from pipeline.transcripts.missed import missed
from pipeline.transcripts.reader import CanHide, CanOptOut
from pipeline.transcripts.session import Session, Transcript

# Enough to tell what most sessions are like, without keeping the person waiting.
_SAMPLE = 20


def check_sources(home: Home, config: Config, now: datetime | None = None) -> Iterator[Diagnosis]:
    sources, now = config.transcript_sources(), now or datetime.now(UTC)
    if not sources:
        yield Diagnosis("sources", "broken", "no agent's home was found", f"Add a [[sources]] table to {home.config}.")
    for source in sources:
        try:
            transcripts = discover(source.type, source.path, config.read_opted_out)
        except (NightcapError, OSError) as error:
            yield Diagnosis(
                "sources", "broken", getattr(error, "cause", str(error)), f"Check the path in {home.config}."
            )
            continue
        detail = f"{source.type}: {plural(len(transcripts), 'session')} in {source.path}"
        fix = "" if transcripts else f"Use that agent once, or correct the path in {home.config}."
        reader = reader_of(source.type) if source.type in NAMES else None
        if reader and (loss := missed(source.path, transcripts, {}, now, config.max_age_days)):
            detail, fix = f"{detail}; {loss.cause}", loss.fix
        elif isinstance(reader, CanHide) and (hidden := reader.blind_spot(str(source.path))):
            detail, fix = f"{detail}; {hidden[0]}", hidden[1]
        yield Diagnosis("sources", "warning" if fix else "ok", detail, fix)
        sessions, errors = _sample(transcripts)
        if errors and not sessions:
            yield Diagnosis("sources", "warning", errors[0].cause, errors[0].fix)
        if not config.read_opted_out:
            yield from _opted_out(home, source, sessions)
        yield from _headless(home, config, source, sessions)


def _sample(transcripts: list[Transcript]) -> tuple[list[Session], list[NightcapError]]:
    sessions, errors = [], []
    for transcript in transcripts[:: len(transcripts) // _SAMPLE + 1]:
        try:
            sessions.append(transcript.read())
        except NightcapError as error:
            errors.append(error)
    return sessions, errors


def _opted_out(home: Home, source: Source, sessions: list[Session]) -> Iterator[Diagnosis]:
    reader = reader_of(source.type) if source.type in NAMES else None
    setting = reader.opt_out_setting(str(source.path)) if isinstance(reader, CanOptOut) else None
    count = sum(session.opted_out for session in sessions)
    if setting:
        cause = f"{setting} opts every new session out of memory"
    elif 2 * count > len(sessions):
        cause = f"{count} of {plural(len(sessions), 'session')} looked at opted out of memory"
    else:
        return
    fix = f"To learn from them anyway, set read_opted_out = true at the top of {home.config}."
    yield Diagnosis("sources", "warning", f"{source.type}: {cause}, so nothing is learned from them", fix)


def _headless(home: Home, config: Config, source: Source, sessions: list[Session]) -> Iterator[Diagnosis]:
    prompted = [(s.front_end, prompts) for s in sessions if (prompts := [t for t in s.turns if t.speaker == "user"])]
    untrusted = [name for name, prompts in prompted if all(t.headless for t in prompts) and not config.trusts(name)]
    if 2 * len(untrusted) > len(prompted):
        trusted = config.trust_headless if isinstance(config.trust_headless, tuple) else ()
        yield Diagnosis(
            "sources",
            "warning",
            f"{source.type}: {len(untrusted)} of {plural(len(prompted), 'session')} looked at ran headless, "
            "so their prompts do not count as typed by you",
            f"If you type them yourself, set trust_headless = {json.dumps(sorted({*trusted, *untrusted}))} "
            f"at the top of {home.config}. All agents share that one list.",
        )
