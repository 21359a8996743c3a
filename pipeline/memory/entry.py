"""An entry, its evidence, and the entries that make one scope."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from pipeline.home.checkout import COMMIT, REMOTE, of_kind
from pipeline.text.clean import one_line, visible
from pipeline.text.procedures import Procedure, has_steps, procedure_in
from pipeline.text.redact import redact

# The fields of an entry that change together.
OF_LIFE = ("state", "reason", "since", "cause", "replaced_by")


@dataclass(frozen=True, slots=True)
class Identity:
    keys: tuple[str, ...] = ()
    """Its remotes and first commits, past and present."""
    merged: tuple[str, ...] = ()
    """The scopes that were merged into it."""
    split: tuple[str, ...] = ()
    """The scopes that were set apart from it."""

    def adding(self, keys: Iterable[str] = (), merged: Iterable[str] = ()) -> "Identity":
        return replace(self, keys=tuple(sorted({*self.keys, *keys})), merged=tuple(sorted({*self.merged, *merged})))

    def matches(self, other: "Identity") -> bool:
        """Repositories made from one template share a first commit, so it counts only where neither has a remote."""
        shared = set(self.keys) & set(other.keys)
        return bool(of_kind(REMOTE, shared) if of_kind(REMOTE, self.keys + other.keys) else shared)

    def contradicts(self, other: "Identity") -> bool:
        for kind in (REMOTE, COMMIT):
            if (own := of_kind(kind, self.keys)) and (theirs := of_kind(kind, other.keys)):
                return own.isdisjoint(theirs)
        return False


Authority = Literal["stated", "tool", "inferred", "unknown"]
Kind = Literal["preference", "convention", "fact", "procedure", "pitfall", "habit", "decision"]
State = Literal[
    "active", "sighted", "stale", "proposed", "competing", "superseded", "archived", "dismissed", "forgotten"
]
Cause = Literal["", "unused", "away", "check", "audit", "unsupported", "rewritten", "removal", "withdrawn"]
CheckKind = Literal["static", "runtime", "log", "fingerprint", "http"]

RANK: dict[Authority, int] = {"unknown": 0, "inferred": 1, "tool": 2, "stated": 3}
REPEAT = "user, before"
"""The speaker of evidence that has no quote, since only a hash of the same words was kept."""
# What a new memory may restate or replace.
ACCEPTED: tuple[State, ...] = ("active", "stale", "archived")
IN_REVIEW: tuple[State, ...] = ("proposed", "competing")
# Kept only so that the same memory is not learned again.
TOMBSTONES: tuple[State, ...] = ("dismissed", "forgotten")


@dataclass(frozen=True, slots=True)
class Evidence:
    """One occasion on which a memory was said."""

    quote: str
    speaker: str
    """A turn's speaker, or `owner`, `import`, `model`."""
    at: datetime
    source: str
    """A session, a file, a commit or a command."""
    turn: str = ""
    asked: str = ""
    """The assistant's words that the quote answers."""
    borrowed: tuple[str, ...] = ()
    """The terms of the statement that only the assistant had said."""


@dataclass(frozen=True, slots=True)
class Check:
    """A test of whether an entry is still true."""

    kind: CheckKind
    target: str
    """A command, a file or a URL."""
    expect: str = ""
    approved: bool = False
    passed: bool | None = None

    @property
    def name(self) -> str:
        """It stands for the check's exact text, so that approving it cannot approve another."""
        return hashlib.sha256(f"{self.kind}\0{self.target}\0{self.expect}".encode()).hexdigest()[:10]

    def __str__(self) -> str:
        return f"{self.kind}: {self.target}" + f"  ({self.expect})" * bool(self.expect and self.kind != "fingerprint")


Waits = Literal["", "elsewhere", "corrected", "noisy", "proposed"]
# Where one moment has two of these, the earlier stands.
_WAITS: dict[Waits, str] = {
    "": "",
    "elsewhere": "it was approved on another machine",
    "corrected": "its entry was corrected",
    "noisy": "it matches too many calls",
    "proposed": "only you can make it hold, refuse or continue a call",
}


@dataclass(frozen=True, slots=True)
class Moment:
    """When an entry speaks: `after X`, `before X`, `never X` or `finishing`."""

    text: str
    waits: Waits = ""
    """Why it is only proposed. `why` says so to people."""

    @property
    def kind(self) -> str:
        return self.text.partition(" ")[0]

    @property
    def binds(self) -> bool:
        return self.kind != "after"

    @property
    def in_force(self) -> bool:
        return not self.waits

    @property
    def why(self) -> str:
        return _WAITS[self.waits]

    def waiting(self, cause: Waits) -> "Moment":
        """Without the owner's approval, if it needs one and has one."""
        return Moment(self.text, cause) if self.binds and self.waits in ("", "elsewhere") else self

    def __str__(self) -> str:
        return f"{self.text} ({f'proposed: {self.why}' if self.waits else 'in force'})"


@dataclass(frozen=True, slots=True)
class Entry:
    """A memory in any state. A raw memory is an entry that is not yet filed in a scope."""

    id: str
    scope: str
    text: str
    authority: Authority
    said: datetime
    evidence: tuple[Evidence, ...] = ()
    kind: Kind = "fact"
    topic: str = ""
    state: State = "active"
    reason: str = ""
    since: datetime | None = None
    """When it last left or re-entered the active state, or joined the review queue."""
    pinned: bool = False
    aliases: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    """What it would replace if the owner approved it."""
    replaced_by: str = ""
    overrides: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    flag: str = ""
    """Something an audit wants the owner to look at."""
    signals: tuple[tuple[str, float], ...] = ()
    """Reasons, with weights, that an importer adds to the review score."""
    cause: Cause = ""
    """Why it is in its state, where code needs to know. `reason` says so to people."""
    trigger: str = ""
    """For a lesson, the error that calls for it."""
    made_from: tuple[str, ...] = ()
    """The entries and raw memories that it was rewritten from."""
    search_words: tuple[str, ...] = ()
    """Words that a prompt about its topic may use. They only rank it for recall, and reach no agent."""
    displaced_at: datetime | None = None
    """When a run last put it in the place of a protected entry, which the owner is told."""
    moments: tuple[Moment, ...] = ()
    moments_chosen: bool = False
    """Whether the owner has set, approved or rejected any. From then on, none is proposed."""

    @property
    def bindings(self) -> set[str]:
        """The kinds of binding moment that the owner has approved for it, on any machine."""
        return {moment.kind for moment in self.moments if moment.binds and moment.waits in ("", "elsewhere")}

    @property
    def protected(self) -> bool:
        vouched = self.pinned or any(c.approved and c.passed for c in self.checks) or bool(self.bindings)
        return self.authority == "stated" or vouched

    @property
    def last_said(self) -> datetime:
        """When the person last said it; for other entries, when it was first observed."""
        own = (e.at for e in self.evidence if e.speaker in ("user", "owner") and self.authority == "stated")
        return max([self.said, *own])

    def json(self) -> dict[str, Any]:
        """The fields that every listing gives."""
        fields = ("id", "text", "scope", "authority", "state", "kind", "topic", "pinned", "reason", "flag")
        return {name: getattr(self, name) for name in fields} | {"said": self.said.isoformat()}

    def moved(self, state: State, now: datetime, reason: str = "", cause: Cause = "") -> "Entry":
        return replace(self, state=state, since=now, reason=reason, cause=cause, replaced_by="")

    def superseded(self, by: "Entry", now: datetime) -> "Entry":
        return replace(self.moved("superseded", now, f"replaced by {by.id}"), replaced_by=by.id, pinned=False)

    def with_moments(self, more: Iterable[Moment], chosen: bool = False) -> "Entry":
        moments = (*self.moments, *more)
        best = {m.text: m for m in sorted(moments, key=lambda m: list(_WAITS).index(m.waits), reverse=True)}
        merged = tuple(dict.fromkeys(best[moment.text] for moment in moments))
        return replace(self, moments=merged, moments_chosen=self.moments_chosen or chosen)

    def correcting(self, old: "Entry") -> "Entry":
        """With the old entry's moments. The binding ones were approved for other words, and wait again."""
        return self.with_moments((moment.waiting("corrected") for moment in old.moments), old.moments_chosen)

    def absorbing(self, other: "Entry") -> "Entry":
        """This entry with a restatement's id as an alias and its evidence as a further source."""
        return replace(
            self.with_moments(other.moments, other.moments_chosen),
            aliases=tuple(dict.fromkeys((*self.aliases, other.id, *other.aliases))),
            evidence=tuple(dict.fromkeys((*self.evidence, *other.evidence))),
            overrides=tuple(dict.fromkeys((*self.overrides, *other.overrides))),
            checks=tuple(dict.fromkeys((*self.checks, *other.checks))),
            trigger=self.trigger or other.trigger,
        )

    def restated(self, other: "Entry", now: datetime) -> "Entry":
        """As `absorbing`, and out of the archive if the restatement has the authority for that."""
        merged = self.absorbing(other)
        revives = self.state == "archived" and RANK[other.authority] >= max(RANK[self.authority], RANK["tool"])
        return merged.moved("active", now, "said again") if revives else merged


@dataclass(frozen=True, slots=True)
class ScopeMemory:
    """Everything known in one scope."""

    scope: str
    root: str | None = None
    entries: Mapping[str, Entry] = field(default_factory=dict)
    document: str = ""
    """`MEMORY.md` as last read. It gives the order of entries and the owner's prose."""
    outline: tuple[tuple[str, str], ...] = ()
    """The summary's (heading, id) pairs, in order."""
    identity: Identity = field(default_factory=Identity)

    def active(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.state == "active"]

    def heir_of(self, id_: str) -> Entry | None:
        return last_heir(self.entries[id_], self.entries) if id_ in self.entries else None

    def unused_id(self, *origin: str) -> str:
        id_ = make_id(self.scope, *origin)
        while id_ in self.entries:
            id_ = make_id(id_)
        return id_

    def with_entries(self, entries: Iterable[Entry]) -> "ScopeMemory":
        return replace(self, entries={**self.entries, **{entry.id: entry for entry in entries}})


def last_heir(entry: Entry, entries: Mapping[str, Entry]) -> Entry:
    """The entry, or the last of those that took its place."""
    passed = {entry.id}
    while entry.replaced_by in entries and entry.replaced_by not in passed:
        passed.add(entry.replaced_by)
        entry = entries[entry.replaced_by]
    return entry


def kind_of(text: str, otherwise: Kind) -> Kind:
    return "procedure" if has_steps(text) else otherwise


def make_id(*origin: str) -> str:
    """An id that depends only on where a memory came from, so that reading it again is harmless."""
    number = int.from_bytes(hashlib.sha256("\0".join(origin).encode("utf-8", "replace")).digest()[:8])
    return "m:" + "".join("0123456789abcdefghijklmnopqrstuvwxyz"[number // 36**place % 36] for place in range(6))


def entry_text(text: str) -> str:
    """Text fit for an entry: one line, or for a procedure its title and a line for each step."""
    if has_steps(text) and (found := procedure_in(redact(visible(text)))):
        title, *steps = map(line_text, (found.title, *found.steps))
        if title.strip(".。") and any(steps):
            return Procedure(title, tuple(filter(None, steps))).text
    return line_text(text)


def line_text(text: str) -> str:
    """One line, with no secret, and nothing that could pass for a tag, a comment or a wrapper."""
    text = redact(one_line(text))
    text = re.sub(r"\\?\[(\s*m\s*:[^\[\]]*)\]?", r"(\1)", text, flags=re.I)
    text = re.sub(r"<(?=!--|/?\s*(?:nightcap|system|oai-mem|cc-memory))", "‹", text, flags=re.I)
    return re.sub(r"^(?:(?:[-*+•>]|#+|\d+[.)]|\[[ xX]\])(?: |$))+", "", text)
