"""Works out all that a purge must erase, and takes it out of a scope's memory or any text."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from pipeline.memory import markdown
from pipeline.memory.entry import TOMBSTONES, Entry, Evidence, Moment, ScopeMemory
from pipeline.memory.forgetting.fingerprints import fingerprint, terms
from pipeline.memory.forgetting.tombstones import (
    TELLING_TERMS,
    fingerprints_of,
    is_forgotten,
    is_purged,
    share_a_scope,
    turns_of,
    wordings,
)
from pipeline.memory.markdown import Bullet, Heading

PLACEHOLDER = "(purged)"
# Something shorter, such as "shop", is also part of paths, names and other sentences, where it has to stay.
SHORTEST_PHRASE = 12

_CHANGE = re.compile(rf" *+\w++ ++({markdown.ID})  ")


def _wordless(evidence: Evidence) -> Evidence:
    return Evidence("", evidence.speaker, evidence.at, evidence.source, evidence.turn)


def _stands(entry: Entry | None) -> bool:
    return entry is not None and entry.state not in (*TOMBSTONES, "superseded", "sighted")


@dataclass(frozen=True)
class Erasure:
    versions: tuple[Entry, ...]
    """Every version of the purged entries and of their earlier wordings."""
    ids: frozenset[str]
    staying: frozenset[str]
    """The ids of all other entries, past and present."""

    @cached_property
    def texts(self) -> frozenset[str]:
        return frozenset(text for version in self.versions for text in wordings(version))

    @cached_property
    def _phrases(self) -> re.Pattern[str]:
        lines = {line for text in self.texts for line in re.split(r"\n\d+\. ", text)}
        phrases = sorted((line.rstrip(".!") for line in sorted(lines) if len(line) >= SHORTEST_PHRASE), key=len)
        return re.compile("|".join(map(re.escape, reversed(phrases))) or "(?!)", re.IGNORECASE)

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(term for text in self.texts for term in terms(text))

    @cached_property
    def _turns(self) -> frozenset[str]:
        return frozenset(turn for version in self.versions for turn in turns_of(version))

    @cached_property
    def _topics(self) -> frozenset[tuple[str, str]]:
        return frozenset((version.scope, version.topic) for version in self.versions)

    def tombstone(self, entry: Entry, now: datetime) -> Entry:
        """It stands for all the wordings, and knows their turns and fingerprints."""
        if is_purged(entry):
            return entry
        turns = {item.turn: item for version in self.versions for item in version.evidence if item.turn}
        evidence = tuple(replace(_wordless(turns[turn]), source="") for turn in sorted(turns))
        own = (alias for alias in entry.aliases if alias in self.ids)
        aliases = (*own, *sorted({mark for version in self.versions for mark in fingerprints_of(version)}))
        wordless = Entry(entry.id, entry.scope, "", entry.authority, entry.said, evidence, aliases=aliases)
        return wordless.moved("forgotten", now, "purged")

    def _gives_away(self, text: str, entry: Entry) -> bool:
        """Whether something kept with another entry holds purged words that this entry does not need."""
        return not self._terms.isdisjoint(set(terms(text)) - set(terms(entry.text)))

    def _from_evidence(self, item: Evidence, entry: Entry) -> Evidence:
        def betrays(text: str) -> bool:
            related = item.turn in self._turns or text in self.texts or self._phrases.search(text)
            return bool(related) and self._gives_away(text, entry)

        if betrays(item.quote):
            return _wordless(item)
        return replace(item, asked="") if betrays(item.asked) else item

    def _takes(self, moment: Moment, entry: Entry) -> bool:
        """One that the owner has made binding for the entry is that entry's own."""
        inherited = any(v.replaced_by and moment.text in (old.text for old in v.moments) for v in self.versions)
        approved = moment.binds and moment.waits in ("", "elsewhere")
        return inherited and not approved and self._gives_away(moment.text.partition(" ")[2], entry)

    def from_other(self, entry: Entry) -> Entry:
        """An entry that stays may quote the same sentence, share the topic's search words, or inherit a moment."""
        evidence, words = tuple(self._from_evidence(item, entry) for item in entry.evidence), entry.search_words
        if (entry.scope, entry.topic) in self._topics:
            words = tuple(word for word in words if not self._gives_away(word, entry))
        moments = tuple(moment for moment in entry.moments if not self._takes(moment, entry))
        unchanged = (evidence, words, moments) == (entry.evidence, entry.search_words, entry.moments)
        return entry if unchanged else replace(entry, evidence=evidence, search_words=words, moments=moments)

    @cached_property
    def _statements(self) -> frozenset[frozenset[str]]:
        return frozenset(frozenset(terms(version.text)) for version in self.versions)

    def repeated_in(self, text: str, fewest_terms: int = 1) -> bool:
        """Whether the text says much the same, in whatever words."""
        own = set(terms(text))
        return any(3 * len(own & said) > 2 * len(said) for said in self._statements if len(said) >= fewest_terms)

    def covers(self, raw: Entry) -> bool:
        """Whether a raw memory holds any of the words."""
        if raw.id in self.ids or turns_of(raw) & self._turns or self.from_other(raw) is not raw:
            return True
        if raw.authority != "stated" and self.repeated_in(raw.text, TELLING_TERMS):
            return True
        return any(is_forgotten(raw, replace(version, since=None)) for version in self.versions if version.text)

    def _from_line(self, line: str) -> str:
        """A line is about the first entry that it names, if any."""
        subject = re.search(markdown.ID, line)
        if subject and subject[0] in self.staying:
            return line
        return "" if subject and subject[0] in self.ids else self._phrases.sub(PLACEHOLDER, line)

    def from_prose(self, text: str) -> str:
        return "".join(map(self._from_line, text.splitlines(keepends=True)))

    def from_log(self, text: str) -> str:
        """Logs and commit messages also name what was declined or dropped, in a model's words."""
        kept = []
        for line in text.splitlines(keepends=True):
            change = _CHANGE.match(line)
            if change and change[1] in self.staying:
                kept.append(line)
            elif (change and change[1] in self.ids) or self.repeated_in(line, TELLING_TERMS):
                kept.append(f"{change[0] if change else '  '}{PLACEHOLDER}\n")
            else:
                kept.append(self._from_line(line))
        return "".join(kept)

    def _from_document(self, document: str) -> str:
        blocks: list[markdown.Block] = []
        for block in markdown.parse(document):
            if isinstance(block, str):
                blocks.append(self.from_prose(block))
            elif isinstance(block, Heading):
                blocks.append(replace(block, source=self.from_prose(block.source)))
            else:
                # A bullet that is no entry makes the renderer drop it, and its heading if that is left empty.
                gone = block.id in self.ids if block.id else block.text in self.texts
                blocks.append(Bullet("", source=f"- {PLACEHOLDER}") if gone else block)
        return markdown.source(blocks)

    def from_memory(self, memory: ScopeMemory) -> ScopeMemory:
        """The memory as if the entries had never been there. Their tombstones stay."""
        entries = (e for e in memory.entries.values() if e.id not in self.ids or is_purged(e))
        return replace(
            memory,
            entries={entry.id: self.from_other(entry) for entry in entries},
            document=self._from_document(memory.document),
            outline=tuple((heading, id_) for heading, id_ in memory.outline if id_ not in self.ids),
        )


def _earlier(version: Entry, current: Mapping[str, Entry]) -> Iterable[str]:
    """The ids of what went into an entry, was replaced by it, or said the same before."""
    yield from (*version.aliases, *version.made_from) if version.text else ()
    for other in current.values():
        if _stands(other) or is_purged(other):
            continue
        same = share_a_scope(version, other) and fingerprint(version.text) == fingerprint(other.text)
        if same or other.replaced_by == version.id:
            yield other.id


def erasure_of(targets: Collection[str], current: Mapping[str, Entry], past: Iterable[Entry]) -> Erasure:
    """`past` holds every version that any entry has had. An entry that stands on its own is never drawn in."""
    versions: dict[str, set[Entry]] = {}
    for entry in (*past, *current.values()):
        versions.setdefault(entry.id, set()).add(entry)
    ids = set(targets)
    for id_ in (family := list(targets)):
        for other in {other for version in versions.get(id_, ()) for other in _earlier(version, current)}:
            if other not in ids and not _stands(current.get(other)):
                ids.add(other)
                family.append(other)
    own = [version for id_ in family for version in versions.get(id_, ())]
    # Rewordings that came later and did not last: undone, rejected, or a model's edit that waits for review.
    successors = {version.replaced_by for version in own}
    for entry in current.values():
        by_model = entry.state == "competing" and all(item.speaker == "model" for item in entry.evidence)
        sources = {id_ for version in versions[entry.id] for id_ in (*version.made_from, *version.rivals)}
        derived = entry.id in successors or not sources.isdisjoint(family)
        if entry.id not in ids and derived and (entry.state in TOMBSTONES or by_model or entry.cause == "removal"):
            ids.add(entry.id)
            own += (replace(version, evidence=()) for version in versions[entry.id])
    return Erasure(tuple(sorted(own, key=repr)), frozenset(ids), frozenset(versions.keys() - ids))
