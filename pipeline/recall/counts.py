"""Counts how many of a project's own prompts hold each term. The hooks import this module.

These are the person's words, so only totals are kept, outside git, by a hash so short that many words share it.
"""

import json
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pipeline.home.paths import Home, write_file
from pipeline.recall.terms import terms

Prompt = tuple[float, str, str]
"""Its time, its turn's key and its text."""

CHARACTERS = 1000
"""How much of a prompt is counted, since the rest is mostly pasted."""
_MOST_PROMPTS = 300
# A few prompts are weak evidence, so they count as if among this many others.
_IMAGINED_PROMPTS = 50


def folder(home: Home) -> Path:
    return home.root / "counts"


def _hash(term: str) -> str:
    return f"{zlib.crc32(term.encode()) & 0xFFFF:x}"


class Counts:
    def __init__(self, home: Home, scope: str) -> None:
        self._path = folder(home) / f"{scope}.json"
        self._total, self._holding, self._counted = 0, Counter[str](), dict[str, float]()
        with suppress(OSError, ValueError, TypeError):
            total, holding, counted = json.loads(self._path.read_bytes())
            self._total, self._holding, self._counted = int(total), Counter(dict(holding)), dict(counted)

    @property
    def fullness(self) -> float:
        """From 0 in a new project to 1."""
        return min(self._total / _MOST_PROMPTS, 1)

    def share(self, term: str) -> float:
        return self._holding[_hash(term)] / (self._total + _IMAGINED_PROMPTS)

    def add(self, prompts: Iterable[Prompt]) -> None:
        """Only the newest are counted, so only their keys are needed to count none twice. Older counts fade."""
        texts = {key: (at, text) for at, key, text in prompts if key not in self._counted}
        times = self._counted | {key: at for key, (at, _) in texts.items()}
        self._counted = {key: times[key] for key in sorted(times, key=lambda key: (times[key], key))[-_MOST_PROMPTS:]}
        new = [text for key, (_, text) in texts.items() if key in self._counted]
        for term, count in Counter(term for text in new for term in terms(text)).items():
            self._holding[_hash(term)] += count
        self._total += len(new)
        if self._total > 2 * _MOST_PROMPTS:
            self._total //= 2
            self._holding = Counter({key: count // 2 for key, count in self._holding.items() if count > 1})
        if new:
            self._save()

    def erase(self, texts: Iterable[str]) -> None:
        """As if no prompt so far had held any of their words."""
        for term in {term for text in texts for term in terms(text)}:
            del self._holding[_hash(term)]
        self._save()

    def _save(self) -> None:
        write_file(self._path, json.dumps([self._total, self._holding, self._counted], sort_keys=True).encode())
