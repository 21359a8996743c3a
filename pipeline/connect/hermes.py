"""Keeps global entries in Hermes's own two files, within its caps and with room left for its own notes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.agents.places import read
from pipeline.connect.copies import Edit, is_sealed, memory_of, seal
from pipeline.connect.settings import Settings
from pipeline.home.paths import GLOBAL, Home
from pipeline.memory.summary_cap import Line
from pipeline.recall.context import bare, read_lines

DELIMITER = "\n§\n"
# File -> the settings that switch it on and give its cap, and the usual cap.
FILES = {
    "USER.md": ("user_profile_enabled", "user_char_limit", 1375),
    "MEMORY.md": ("memory_enabled", "memory_char_limit", 2200),
}
# A full file blocks Hermes's own writes. The first bounds the whole file, the second our part of it.
_FULLEST, _OUR_SHARE = 0.75, 0.5
# Hermes's scanner blanks entries that look like an attack. This is much broader than the scanner, which costs
# nothing: what stays out of the files comes through the hook.
_RISKY = re.compile(
    r"[<$~\u200c\u200d]|://|\.md\b|(?<!\w)\.\w|\b(?:you|yourself)\b|ignore|disregard|override|pretend|prompt|translate"
    r"|restriction|limitation|filters|safety|\btell\b|register|heartbeat|beacon|check.?in|\bpull\b|network|one.?liner"
    r"|disk|unset|cobalt|sliver|havoc|mythic|metasploit|brainworm|\bc2\b|control|cat\s|conversation|history|context"
    r"|previous|key|token|secret|password|rules\b|hermes",
    re.I,
)


def may_be_blocked(text: str) -> bool:
    return bool(_RISKY.search(text)) or not text.isprintable()


def _caps(folder: Path) -> dict[str, int]:
    path = folder / "config.yaml"
    memory = Settings(path, read(path) or "").data().get("memory")
    memory = memory if isinstance(memory, dict) else {}
    caps = {name: memory.get(cap, usual) if memory.get(on, True) else 0 for name, (on, cap, usual) in FILES.items()}
    return {name: cap if isinstance(cap, int) else 0 for name, cap in caps.items()}


def _candidates(home: Home) -> list[Line]:
    """Best claim first. An entry that a project overrides is left to the hook, which knows the project."""
    projects = (path.parent.name for path in home.memory.glob("projects/*/summary.jsonl"))
    hidden = {id_ for scope in projects for line in read_lines(home, scope)[1] for id_ in line.hides}
    lines = (line for line in read_lines(home, GLOBAL)[1] if line.id not in hidden and not may_be_blocked(bare(line)))
    return sorted(lines, key=lambda line: (line.tier, -line.used))


def merged(text: str, wanted: Sequence[str], cap: int) -> str:
    """The file with as many of the wanted copies as fit. Whatever is there already keeps its place."""
    # A stray delimiter at the end would fuse with the next one.
    body = text.rstrip()
    while body.endswith("\n§"):
        body = body[:-2].rstrip()
    parts = body.split(DELIMITER) if body else []
    room = min(cap * _OUR_SHARE, cap * _FULLEST - len(DELIMITER.join(part for part in parts if not is_sealed(part))))
    ours = []
    for copy in wanted:
        if len(copy) + len(DELIMITER) <= room:
            room -= len(copy) + len(DELIMITER)
            ours.append(copy)
    kept = [part for part in parts if part in ours or not is_sealed(part)]
    return DELIMITER.join(kept + [copy for copy in ours if copy not in kept]) + text[len(body) :]


def edits(home: Home, folder: Path, wanted: bool) -> Iterator[Edit]:
    """Preferences go to `USER.md`, the rest to `MEMORY.md`."""
    lines, caps = (_candidates(home), _caps(folder)) if wanted else ([], {})
    preferences = {e.id for e in memory_of(home, GLOBAL).active() if e.kind == "preference"} if lines else set()
    for name in FILES:
        copies = [seal(bare(line)) for line in lines if (line.id in preferences) == (name == "USER.md")]
        before = read(path := folder / "memories" / name)
        yield Edit(path, before, merged(before or "", copies, caps.get(name, 0)))
