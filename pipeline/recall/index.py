"""Keeps each scope's search index, which is written at publish time. The hooks import this module.

An index is only a cache of `summary.jsonl`, so it stays out of git, and whoever finds it outdated writes it again.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.home.paths import GLOBAL, Home
from pipeline.memory.summary_cap import Line
from pipeline.recall.published import LINES, first_line, header, published
from pipeline.recall.terms import compound_parts, places_in, terms, terms_in_order, weight
from pipeline.recall.triggers import error_words

# Raise it with any change to what is indexed, or how.
_VERSION = b"7"


class SearchIndex:
    """A scope's lines in groups. A group is given as one: a whole topic, or one entry from any other."""

    def __init__(
        self,
        groups: list[str],
        sizes: list[float],
        holding: dict[str, str],
        wordings: list[str],
        topics: dict[str, str],
        triggers: list[tuple[int, str, list[str]]],
        hides: list[str],
        common: list[str],
    ) -> None:
        # Groups and lists of their numbers stay text until they are needed, since few ever are.
        self.groups, self.holding, self.topics = groups, holding, topics
        self.wordings = wordings
        """For each group, three lines of terms: its topic's name, all forms of that, and its text in order."""
        self.sizes = sizes
        """The weight of all the terms of each group."""
        self.triggers = triggers
        """For each error: the group, the entry's id, and the error's words."""
        self.hides = hides
        self.common = common
        """For each language of the lines but English, its everyday terms."""

    def lines(self, group: int) -> list[Line]:
        return [
            Line(id_, f"## {topic}", text, 0, 0, tier, used, whole=whole, dropped=dropped)
            for id_, topic, text, tier, used, whole, dropped in json.loads(self.groups[group])
        ]

    def groups_with(self, term: str) -> list[int]:
        return list(map(int, self.holding.get(term, "").split()))

    def groups_of(self, topic: str) -> list[int]:
        return list(map(int, self.topics.get(topic_key(topic), "").split()))


def topic_key(name: str) -> str:
    return " ".join(name.casefold().split()).strip("\"'.")


def _searched_text(line: Line) -> str:
    """Without the marks before an entry's text and the tag after it."""
    text = line.text.removeprefix("- ").rpartition(" [m:")[0]
    return f"{text.partition(') ')[2] or text if text.startswith('(') else text} {line.words}"


def _title_terms(topic: str) -> set[str]:
    """With its words both apart and run together, since people write "time zones" and "timezones"."""
    return {*terms(topic), *compound_parts(topic), *terms(topic.lower().replace(" ", ""))}


def build(lines: list[Line]) -> SearchIndex:
    groups: dict[str, list[Line]] = {}
    for line in lines:
        groups.setdefault(f"## {line.topic}" if line.whole else line.id, []).append(line)
    holding: dict[str, list[str]] = {}
    topics: dict[str, list[str]] = {}
    index = SearchIndex([], [], {}, [], {}, [], [id_ for line in lines if not line.dropped for id_ in line.hides], [])
    if lines:
        from pipeline.recall.common_words import everyday_terms

        index.common = everyday_terms(map(_searched_text, lines), {line.topic for line in lines})
    places = places_in(index.common)
    for number, members in enumerate(groups.values()):
        topic = members[0].topic
        name, title = (terms(topic), _title_terms(topic)) if members[0].whole else (set(), set())
        texts = [terms_in_order(_searched_text(line)) for line in members]
        found = title.union(terms(topic), *texts)
        for term in sorted(found):
            holding.setdefault(term, []).append(str(number))
        wording = " . ".join(map(" ".join, texts))
        index.wordings.append(f"{' '.join(sorted(name))}\n {' '.join(sorted(title))} \n {wording} ")
        # The summary tells an agent to ask for a procedure by its id.
        for key in (topic_key(topic), *(line.id for line in members if "\n" in line.text)):
            topics.setdefault(key, []).append(str(number))
        rows = [(m.id, m.topic, m.text, m.tier, m.used, m.whole, m.dropped) for m in members]
        index.groups.append(json.dumps(rows, ensure_ascii=False))
        index.sizes.append(round(sum(weight(term, places) for term in found), 1))
        errors = ((line.id, sorted(error_words(trigger))) for line in members for trigger in line.triggers)
        index.triggers += ((number, id_, words) for id_, words in errors if words)
    index.holding, index.topics = (
        {key: " ".join(numbers) for key, numbers in lists.items()} for lists in (holding, topics)
    )
    return index


def _path(home: Home, scope: str) -> Path:
    return home.root / "index" / f"{scope}.jsonl"


def _stamp(home: Home, scope: str) -> bytes | None:
    """What an index that is up to date starts with: the header of the lines, which holds their checksum."""
    return b"[%s,%s]\n" % (_VERSION, first) if (first := header(home, scope)) else None


def _write(home: Home, scope: str, stamp: bytes) -> SearchIndex:
    index, path = build(published(home, scope)[1]), _path(home, scope)
    # Several hooks may do this at once, and an agent's sandbox may let none of them write.
    draft = path.with_name(f".{os.getpid()}.draft")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        draft.touch(0o600)
        draft.write_bytes(stamp + json.dumps(vars(index), ensure_ascii=False).encode() + b"\n")
        draft.replace(path)
    return index


def load(home: Home, scope: str, save: bool = True) -> SearchIndex:
    if not (stamp := _stamp(home, scope)):
        return build([])
    with suppress(OSError, ValueError, TypeError), _path(home, scope).open("rb") as file:
        if file.readline() == stamp:
            return SearchIndex(**json.loads(file.read()))
    return _write(home, scope, stamp) if save else build(published(home, scope)[1])


def refresh(home: Home) -> None:
    """Bring every index up to date, so that no hook has to, and no erased words linger in one."""
    scopes = [GLOBAL, *(path.parent.name for path in home.memory.glob(f"projects/*/{LINES}"))]
    current = set()
    for scope in scopes:
        # The hook reports a damaged scope, and the next run mends it.
        with suppress(NightcapError, OSError):
            if (stamp := _stamp(home, scope)) and first_line(_path(home, scope)) != stamp:
                _path(home, scope).unlink(missing_ok=True)
                _write(home, scope, stamp)
            current |= {_path(home, scope)} if stamp else set()
    for path in set(home.root.glob("index/*")) - current:
        path.unlink(missing_ok=True)
