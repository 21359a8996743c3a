"""Seeded property tests of the gate, the Markdown and the cap."""

import re
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.memory import hand_edits, markdown
from pipeline.memory.changes import replacements
from pipeline.memory.decay import Usage
from pipeline.memory.entry import RANK, Entry, Evidence, ScopeMemory, entry_text
from pipeline.memory.gate import Limits, gate
from pipeline.memory.settings import SummaryConfig
from pipeline.memory.summary import deliverable_lines, render_summary
from pipeline.text.comparison import Comparison
from pipeline.text.terms import values
from pipeline.text.tokens import count_tokens
from tests.conftest import day

seeded = settings(max_examples=60)

IDS = [f"m:{number:06}" for number in range(10)]
WORDS = ["deploy", "port", "8000", "9000", "never", "unless", "tests", "pnpm", "main", "switch"]
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
awkward = st.lists(
    st.sampled_from(["[m:000001 stated 2026-01-01]", "[ ] ", "- ", "```", "<!--", "\\", "]", "\n", "1. ", "---"])
    | st.text(max_size=6)
).map("".join)


def entry(id_, text, authority="stated", said=0, **fields):
    evidence = (Evidence(text, "user" if authority == "stated" else "tool", day(said), "s", id_),)
    return Entry(id_, "shop", text, authority, day(said), evidence, **{"topic": "Notes"} | fields)


def entries(ids, **fields):
    authorities = st.sampled_from(["stated", "tool", "inferred"])
    return st.tuples(
        *(st.builds(entry, st.just(id_), phrases, authorities, st.integers(0, 9), **fields) for id_ in ids)
    )


def memory_of(found):
    book = ScopeMemory("shop", None, {entry.id: entry for entry in found})
    return replace(book, document=markdown.render(book))


marks = st.lists(
    st.tuples(st.sampled_from(["same", "replaces", "overrides", "conflicts"]), st.sampled_from(IDS)), max_size=3
)
tagged = st.builds(
    lambda text, id_, marks: f"- {text} [{id_} stated 2030-01-01 {' '.join(map('='.join, marks))}]",
    phrases,
    st.sampled_from(IDS),
    marks,
)
rewrites = st.builds(
    lambda text, ids: f"- {text} [m:new {' '.join(f'from={id_}' for id_ in ids)}]",
    phrases,
    st.lists(st.sampled_from(IDS), max_size=3),
)
staged_files = st.lists(tagged | rewrites | phrases.map("## {}".format) | awkward, max_size=14).map("\n".join)


@settings(seeded, max_examples=200)
@given(entries(IDS[:5], pinned=st.booleans()), entries(IDS[5:9]), staged_files)
def test_the_gate_keeps_its_promises_for_any_staged_file(current, raws, staged):
    verdict = gate(memory_of(current), raws, markdown.bullets(staged), {}, day(10), Limits(retirements=2))
    after = verdict.memory.entries
    by_id = {id_: entry for entry in after.values() for id_ in entry.aliases} | after
    for old in current:
        assert old.id in by_id
        new = by_id[old.id]
        if old.protected and new.id == old.id:
            assert (new.text, new.authority, new.said) == (old.text, old.authority, old.said)
        if old.pinned:
            assert any(e.pinned and old.id in (e.id, *e.aliases) for e in verdict.memory.active())
        elif old.protected and new.state != "active":
            successor = by_id[new.replaced_by]
            assert new.state == "superseded" and successor.authority == "stated" and successor.last_said >= old.said
            assert successor.state in ("active", "superseded")
    replaced = [old for old in current if old.protected and old.id in after and after[old.id].state != "active"]
    assert sum(after[old.id].cause != "rewritten" for old in replaced) <= 2
    for raw in raws:
        assert raw.authority != "stated" or raw.id in by_id or raw.id in verdict.deferred
        if (new := after.get(raw.id)) and new.state == "active":
            assert (new.text, new.authority) == (raw.text, raw.authority)
            assert new.protected or not any(
                old.protected and Comparison(new.text, old.text).nearly_repeats for old in current
            )
    sources = {entry.id: entry for entry in (*current, *raws)}
    for new in (entry for entry in verdict.memory.active() if entry.id not in sources):
        made_from = [sources[id_] for id_ in new.made_from]
        assert values(new.text) <= values(" ".join(source.text for source in made_from))
        assert all(RANK[new.authority] <= RANK[source.authority] for source in made_from)


RULES = [
    *("Never deploy on Fridays.", "Deploy with fly.", "Migrate before deploying.", "Migrate after deploying."),
    *("Use pnpm, not npm.", "Use npm, not pnpm.", "Sign tags and squash merges.", "Never sign tags."),
]


@st.composite
def edits_of_rules(draw):
    """Typed rules, new ones, and any marks and rewrites, the latter mostly made of their sources' own words."""
    texts = draw(st.permutations(RULES))
    rules = [entry(id_, text, said=draw(st.integers(0, 9))) for id_, text in zip(IDS[:5], texts, strict=False)]
    some = st.sampled_from(rules)
    lines = []
    for rule, mark, other in draw(st.lists(st.tuples(some, st.sampled_from(["same", "replaces"]), some), max_size=3)):
        lines.append(f"- [{rule.id} {mark}={other.id}]")
    for sources in draw(st.lists(st.lists(some, min_size=1, max_size=3, unique=True), max_size=2)):
        words = " ".join(source.text for source in sources).split()
        for place, word in draw(
            st.lists(st.tuples(st.integers(0, 12), st.sampled_from([*words, "", "after"])), max_size=2)
        ):
            words[place : place + draw(st.integers(0, 1))] = [word]
        lines.append(f"- {' '.join(words)} [m:new {' '.join(f'from={source.id}' for source in sources)}]")
    published = draw(st.integers(2, 5))
    return rules[:published], rules[published:], "\n".join(lines)


@settings(seeded, max_examples=600)
@given(edits_of_rules())
def test_a_typed_rule_changes_only_for_something_newly_typed_and_the_owner_is_told(edit):
    known, raws, staged = edit
    memory = memory_of(known)
    after = gate(memory, raws, markdown.bullets(memory.document + staged), {}, day(10), Limits()).memory
    active, told = after.active(), {rule.id for rule in replacements(after.entries.values(), day(10))}
    said = {word for rule in (*known, *raws) for word in re.findall(r"\w+", rule.text.lower())}
    for rule in known:
        assert rule.text in [entry.text for entry in active] or (raws and rule.id in told)
    for raw in raws:
        holders = [entry for entry in active if raw.id in entry.aliases and entry.made_from]
        assert raw.id in told or raw.text in [entry.text for entry in active] or holders
        assert raw.id in told or all(entry.text not in [rule.text for rule in known] for entry in holders)
    for made in (entry for entry in active if entry.made_from):
        assert set(re.findall(r"\w+", made.text.lower())) <= said
        assert {raw.id for raw in raws} & set(made.aliases)


@seeded
@given(st.lists(awkward.map(entry_text).filter(bool), max_size=6, unique=True), st.sampled_from(["A", "Two words"]))
def test_markdown_round_trips(texts, topic):
    book = memory_of(entry(id_, text, topic=topic) for id_, text in zip(IDS, texts, strict=False))
    assert [(b.id, b.text, b.topic) for b in markdown.bullets(book.document)] == [
        (e.id, e.text, topic) for e in book.active()
    ]
    assert hand_edits.absorb(book, day(1)) == book and markdown.render(book) == book.document


@seeded
@given(entries(IDS[:3]), staged_files)
def test_any_hand_edit_settles_in_one_step(current, typed):
    book = memory_of(current)
    once = hand_edits.absorb(replace(book, document=book.document + typed), day(1))
    once = replace(once, document=markdown.render(once))
    assert hand_edits.absorb(once, day(2)).entries == once.entries


@seeded
@given(
    st.lists(st.tuples(st.text(min_size=1, max_size=80).map(entry_text), phrases), max_size=40), st.integers(50, 900)
)
def test_the_summary_never_passes_its_cap(rows, cap):
    book = memory_of(
        entry(f"m:{n:06}", text or "x", topic=topic, pinned=n == 7) for n, (text, topic) in enumerate(rows)
    )
    rules = SummaryConfig(max_tokens=cap)
    summary = render_summary(deliverable_lines(book, Usage(), rules), rules)
    shown = len(markdown.bullets(summary))
    assert count_tokens(summary) <= cap
    assert shown == len(rows) or f"({len(rows) - shown} more" in summary
