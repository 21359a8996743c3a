"""Keeps global entries in Hermes's own two files, within its caps and with room left for its own notes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.agents.copies import Edit, ScopeCopies, is_sealed, seal
from pipeline.agents.files import read
from pipeline.agents.settings import Settings

PER_PROJECT, OPTIONAL = False, False
LOCKS: tuple[str, ...] = ("memories/USER.md.lock", "memories/MEMORY.md.lock")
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
    memory = Settings.at(folder / "config.yaml").data().get("memory")
    memory = memory if isinstance(memory, dict) else {}
    caps = {name: memory.get(cap, usual) if memory.get(on, True) else 0 for name, (on, cap, usual) in FILES.items()}
    return {name: cap if isinstance(cap, int) else 0 for name, cap in caps.items()}


def ids_in(text: str) -> set[str]:
    """Its copies have no files of their own."""
    return set()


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


def edits(folder: Path, scopes: Sequence[ScopeCopies]) -> Iterator[Edit]:
    """Preferences go to `USER.md`, the rest to `MEMORY.md`."""
    copies = [copy for scope in scopes for copy in scope.copies if not may_be_blocked(copy.text)]
    caps = _caps(folder) if copies else {}
    for name in FILES:
        wanted = [seal(copy.text) for copy in copies if (copy.entry.kind == "preference") == (name == "USER.md")]
        before = read(path := folder / "memories" / name)
        yield Edit(path, before, merged(before or "", wanted, caps.get(name, 0)))
