"""The merge itself, on memories that are never written to disk."""

import random
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory import markdown, prose
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Check, Entry, Evidence, Identity, ScopeMemory, make_id
from pipeline.memory.forgetting.fingerprints import fingerprint
from pipeline.sync import snapshot
from pipeline.sync.exchange import Machine, exchange
from pipeline.sync.records import PURGED, Field, Version, join
from pipeline.sync.snapshot import Snapshot
from tests.conftest import day

SHOP = Identity(("remote:example.com/dev/shop",))


class Hub:
    def __init__(self):
        self.snapshot = Snapshot()


class Home:
    """A machine with one project, under a scope of its own."""

    def __init__(self, name, hub):
        self.scope, self.hub = f"shop-{name}", hub
        scopes = {"global": ScopeMemory("global"), self.scope: ScopeMemory(self.scope, identity=SHOP)}
        self.machine = Machine(scopes)

    @property
    def entries(self):
        return {id_: entry for memory in self.machine.scopes.values() for id_, entry in memory.entries.items()}

    def put(self, *entries, without=()):
        found = {id_: e for id_, e in (self.entries | {e.id: e for e in entries}).items() if id_ not in without}
        for scope, memory in self.machine.scopes.items():
            memory = replace(memory, entries={id_: e for id_, e in found.items() if e.scope == scope})
            self.machine.scopes[scope] = replace(memory, document=markdown.render(memory))

    def say(self, text, at=0, **fields):
        evidence = Evidence(text, "user", day(at), f"session of {self.scope}", f"{self.scope} {text} {at}")
        self.put(entry := Entry(make_id(evidence.turn), self.scope, text, "stated", day(at), (evidence,), **fields))
        return entry.id

    def change(self, id_, **fields):
        self.put(replace(self.entries[id_], **fields))

    def move(self, id_, state, at=1, cause=""):
        self.put(self.entries[id_].moved(state, day(at), cause=cause))

    def correct(self, id_, text, at):
        new = self.say(text, at)
        self.put(self.entries[id_].superseded(self.entries[new], day(at)))
        return new

    def edit(self, id_, text, at, source="edit"):
        old, evidence = self.entries[id_], (Evidence(text, "owner", day(at), source),)
        new = Entry(make_id(id_, text), old.scope, text, "stated", day(at), evidence, pinned=old.pinned)
        self.put(new, old.superseded(new, day(at)))
        return new.id

    def absorb(self, kept, *gone):
        self.put(reduce(Entry.absorbing, map(self.entries.get, gone), self.entries[kept]), without=gone)

    def rewrite(self, text, at, *sources):
        new = self.say(text, at, made_from=sources)
        self.put(entry := reduce(Entry.absorbing, map(self.entries.get, sources), self.entries[new]))
        self.put(*(replace(self.entries[id_].superseded(entry, day(at)), cause="rewritten") for id_ in sources))
        return new

    def purge(self, id_, at=1):
        old = self.entries[id_]
        tombstone = Entry(id_, old.scope, "", old.authority, old.said, aliases=(*old.aliases, fingerprint(old.text)))
        self.put(tombstone.moved("forgotten", day(at), "purged"))

    def write(self, *paragraphs):
        self.machine.scopes[self.scope] = prose.with_paragraphs(self.machine.scopes[self.scope], paragraphs)

    def paragraphs(self):
        return prose.paragraphs(self.machine.scopes[self.scope].document)

    def sync(self, at=50, pushes=True, saves=True):
        machine, shared = exchange(self.machine, self.hub.snapshot, 30, day(at))
        self.machine = machine if saves else replace(machine, base=self.machine.base)
        self.put()
        if pushes and saves:
            self.hub.snapshot = shared

    def texts(self, state="active"):
        return sorted(entry.text for entry in self.entries.values() if entry.state == state)

    def memory(self):
        entries = {id_: replace(e, scope=e.scope.partition("-")[0]) for id_, e in self.entries.items()}
        return entries, set(self.paragraphs())


@pytest.fixture(params=["laptop first", "desktop first"])
def pair(request):
    """Two homes, and a function that syncs them and checks that they agree."""
    hub = Hub()
    homes = Home("laptop", hub), Home("desktop", hub)

    def sync():
        first, second = homes if request.param == "laptop first" else homes[::-1]
        for home in (first, second, first):
            home.sync()
        assert first.memory() == second.memory()
        assert snapshot.load(snapshot.dump(hub.snapshot), "hub") == hub.snapshot

    return *homes, sync


fields = st.builds(Field, st.builds(Version, *[st.integers(0, 1)] * 4), st.sampled_from(["1", "2", "null"]))
tables = st.dictionaries(st.sampled_from("ab"), st.dictionaries(st.sampled_from(["text", "life", PURGED]), fields))


@given(tables, tables, tables)
def test_the_merge_is_commutative_associative_and_idempotent(a, b, c):
    assert join(a, b) == join(b, a)
    assert join(join(a, b), c) == join(a, join(b, c))
    assert join(a, a) == a


def test_a_tombstone_wins_over_any_number_of_changes_until_it_is_restored(pair):
    laptop, desktop, sync = pair
    id_ = laptop.say("Use pnpm.")
    sync()
    before = laptop.entries[id_]
    laptop.move(id_, "forgotten")
    for state in ("archived", "active"):
        desktop.move(id_, state, 2)
        desktop.sync()
    desktop.change(id_, pinned=True)
    sync()
    assert laptop.texts("forgotten") == ["Use pnpm."]
    laptop.put(before)
    sync()
    assert desktop.texts() == ["Use pnpm."], "an undo puts back the entry with its old dates"


@pytest.mark.parametrize(("said", "active"), [(1, []), (3, ["Use pnpm."])])
@pytest.mark.parametrize("purged", [False, True])
def test_a_forgotten_rule_returns_only_if_said_afterwards(pair, said, active, purged):
    laptop, desktop, sync = pair
    id_ = laptop.say("Use pnpm.")
    laptop.purge(id_, 2) if purged else laptop.move(id_, "forgotten", 2)
    desktop.say("Use pnpm.", said)
    sync()
    assert laptop.texts() == active
    assert (b"pnpm" in snapshot.dump(laptop.hub.snapshot)["entries.jsonl"]) == (bool(active) or not purged)


def test_of_two_corrections_the_later_said_wins(pair):
    laptop, desktop, sync = pair
    id_ = laptop.say("Use npm.")
    sync()
    laptop.correct(id_, "Use bun.", 3)
    desktop.correct(id_, "Use pnpm.", 2)
    sync()
    assert (laptop.texts(), laptop.texts("superseded")) == (["Use bun."], ["Use npm.", "Use pnpm."])


def test_opposite_choices_between_two_entries_leave_the_later(pair):
    laptop, desktop, sync = pair
    old, new = laptop.say("Use npm."), laptop.say("Install with bun.", 1)
    sync()
    for home, (gone, kept) in ((laptop, (old, new)), (desktop, (new, old))):
        home.put(home.entries[gone].superseded(home.entries[kept], day(2)))
    sync()
    assert laptop.texts() == ["Install with bun."]


def test_a_rule_learned_on_both_is_one_entry_and_a_contradiction_is_asked_about(pair):
    laptop, desktop, sync = pair
    first, second = laptop.say("Use pnpm."), desktop.say("use pnpm", 1, pinned=True)
    old, new = laptop.say("The server runs on port 8000."), desktop.say("The server runs on port 9000.", 1)
    sync()
    entry = laptop.entries[first]
    assert (entry.aliases, len(entry.evidence), entry.pinned) == ((second,), 2, True)
    assert (len(laptop.texts()), laptop.entries[new].rivals) == (3, (old,))


def test_a_rule_that_one_machine_has_seen_corrected_does_not_return_from_the_other(pair):
    laptop, desktop, sync = pair
    laptop.correct(laptop.say("Use npm."), "Install with bun.", 2)
    desktop.say("Use npm.", 1)
    sync()
    assert laptop.texts() == ["Install with bun."]


def test_changes_to_different_fields_and_removals_from_lists_all_arrive(pair):
    laptop, desktop, sync = pair
    id_ = laptop.say("Use pnpm.", overrides=("m:aaaaaa",))
    sync()
    laptop.change(id_, scope="global", overrides=())
    desktop.change(id_, pinned=True, overrides=("m:aaaaaa", "m:bbbbbb"))
    sync()
    entry = desktop.entries[id_]
    assert (entry.scope, entry.pinned, entry.overrides) == ("global", True, ("m:bbbbbb",))


def test_entries_merged_each_into_the_other_leave_one(pair):
    laptop, desktop, sync = pair
    one, other = laptop.say("Use pnpm."), laptop.say("Install with pnpm.")
    sync()
    laptop.absorb(one, other)
    desktop.absorb(other, one)
    sync()
    assert len(laptop.texts()) == len(laptop.entries) == 1


def test_a_rewrite_takes_a_pin_and_gives_way_to_a_tombstone(pair):
    laptop, desktop, sync = pair
    ids = [laptop.say(text) for text in ("Use pnpm.", "Deploy with fly.", "Lint with ruff.", "Test with tox.")]
    sync()
    laptop.rewrite("Use pnpm, and deploy with fly.", 1, *ids[:2])
    pinned = laptop.rewrite("Lint with ruff, and test with tox.", 1, *ids[2:])
    desktop.move(ids[0], "forgotten")
    desktop.change(ids[2], pinned=True)
    sync()
    assert laptop.texts() == ["Deploy with fly.", "Lint with ruff, and test with tox."]
    assert laptop.texts("competing") == ["Use pnpm, and deploy with fly."]
    assert laptop.entries[pinned].pinned


def test_use_on_one_machine_keeps_an_entry_that_the_other_dropped(pair):
    laptop, desktop, sync = pair
    used, unused = laptop.say("Use pnpm."), laptop.say("Deploy with fly.")
    sync()
    laptop.machine = replace(laptop.machine, usage=Usage(cited={used: day(20)}))
    for id_ in (used, unused):
        desktop.move(id_, "archived", 31, "unused")
    sync()
    assert (desktop.texts(), desktop.machine.usage.cited) == (["Use pnpm."], {used: day(20)})


def test_approval_of_a_check_and_its_failure_stay_on_their_machine(pair):
    laptop, desktop, _ = pair
    id_ = laptop.say("Use pnpm.", checks=(Check("static", "test -f pnpm-lock.yaml", approved=True, passed=False),))
    laptop.move(id_, "stale", cause="check")
    for home in (laptop, desktop, laptop):
        home.sync()
    found = [(home.entries[id_].state, home.entries[id_].checks[0].approved) for home in (laptop, desktop)]
    assert found == [("stale", True), ("active", False)]


def test_a_field_of_a_later_version_is_carried(pair):
    laptop, desktop, sync = pair
    id_ = laptop.say("Use pnpm.")
    sync()
    laptop.hub.snapshot.entries[id_]["colour"] = colour = Field(Version(changes=1), '"red"')
    desktop.change(id_, pinned=True)
    sync()
    assert laptop.hub.snapshot.entries[id_]["colour"] == colour


def test_prose_is_added_changed_and_removed_on_either_machine(pair):
    laptop, desktop, sync = pair
    laptop.say("Use pnpm.")
    laptop.write(("", "Our shop."), ("Facts", "Checked in May.\nAnd in June."))
    sync()
    laptop.write(("", "Our web shop."), ("Facts", "Checked in May.\nAnd in June."))
    desktop.write(("", "Our shop."), ("People", "Ask Support first."))
    sync()
    assert desktop.paragraphs() == [("", "Our web shop."), ("People", "Ask Support first.")]


def test_two_repositories_under_one_scope_stay_apart(pair):
    laptop, desktop, _ = pair
    desktop.scope = laptop.scope
    other = ScopeMemory(laptop.scope, identity=Identity(("remote:example.com/client/shop",)))
    desktop.machine = Machine({"global": ScopeMemory("global"), laptop.scope: other})
    own = laptop.say("Use pnpm."), desktop.say("Deploy with fly.")
    for home in (laptop, desktop, laptop):
        home.sync()
    assert [list(home.machine.scopes[laptop.scope].entries) for home in (laptop, desktop)] == [[id_] for id_ in own]
    assert laptop.texts() == desktop.texts()


def in_every_order(prepare):
    """Three machines that shared two rules, after `prepare` has changed them and they have synced in one order."""
    for order in permutations(range(3)):
        hub = Hub()
        homes = [Home(name, hub) for name in "abc"]
        ids = homes[0].say(RULE), homes[0].say(OTHER)
        for home in homes:
            home.sync()
        prepare(*homes, *ids)
        for place in (*order, *order):
            homes[place].sync()
            yield homes[place], False
        assert homes[0].memory() == homes[1].memory() == homes[2].memory()
        assert snapshot.load(snapshot.dump(hub.snapshot), "hub") == hub.snapshot
        yield homes[0], True


def settled(prepare):
    return [home for home, done in in_every_order(prepare) if done]


RULE, OTHER = "Bill Zorblatt in euros.", "Deploy with fly."
REWORDINGS = {
    "edit": lambda home, rule, other: home.edit(rule, "Zorblatt pays monthly.", 1),
    "hand edit found late": lambda home, rule, other: home.edit(rule, "Zorblatt pays monthly.", 9, "hand edit"),
    "two edits": lambda home, rule, other: home.edit(home.edit(rule, "Zorblatt pays.", 1), "Zorblatt owes.", 2),
    "longer statement": lambda home, rule, other: home.correct(rule, "Bill Zorblatt in euros, monthly.", 1),
    "rewrite": lambda home, rule, other: home.rewrite("Zorblatt is billed.", 1, rule),
    "merge": lambda home, rule, other: home.rewrite("Bill Zorblatt, and deploy with fly.", 1, rule, other),
    "merge, edited": lambda home, rule, other: home.edit(
        home.rewrite("Bill Zorblatt, deploy with fly.", 1, rule, other), "Zorblatt first, then fly.", 2
    ),
    "edit, merged": lambda home, rule, other: home.rewrite(
        "Zorblatt pays; deploy with fly.", 2, home.edit(rule, "Zorblatt pays.", 1), other
    ),
}


@pytest.mark.parametrize("third", [None, "edit", "rewrite"])
@pytest.mark.parametrize("second", REWORDINGS)
def test_a_purge_takes_the_wordings_that_other_machines_made_and_no_other_rule(second, third):
    def prepare(a, b, c, rule, other):
        REWORDINGS[second](b, rule, other)
        if third:
            c.edit(rule, "Zorblatt is late.", 3) if third == "edit" else c.rewrite("Charge Zorblatt.", 3, rule)
        a.purge(rule, 5)

    for home, done in in_every_order(prepare):
        if home.scope == "shop-a":
            assert "Zorblatt" not in repr(home.entries), "not even for one sync"
        if done:
            assert home.texts() == [OTHER]
            assert b"Zorblatt" not in snapshot.dump(home.hub.snapshot)["entries.jsonl"]


@pytest.mark.parametrize(
    ("change", "active", "proposed"),
    [
        (lambda home, rule: home.correct(rule, "Invoices are in dollars.", 1), ["Invoices are in dollars."], []),
        (lambda home, rule: home.edit(rule, "Bill in euros.", 6), ["Bill in euros."], []),
        (lambda home, rule: home.absorb(rule, home.say("Bill in euros.", 6)), [], ["Bill in euros."]),
        (lambda home, rule: home.absorb(rule, home.say("Bill Zorblatt.", 4)), [], []),
        (lambda home, rule: home.rewrite("Zorblatt; tox.", 1, rule, home.say("Use tox.", 1)), ["Use tox."], []),
    ],
)
def test_a_purge_spares_what_was_typed_afterwards_or_is_a_rule_of_its_own(change, active, proposed):
    for home in settled(lambda a, b, c, rule, other: (change(b, rule), a.purge(rule, 5))):
        assert (home.texts(), home.texts("proposed")) == (sorted([OTHER, *active]), proposed)
        assert "Zorblatt" not in repr(home.entries)


@pytest.mark.parametrize(("at", "active"), [(1, []), (6, ["Zorblatt pays monthly."])])
def test_a_forgotten_entry_takes_along_an_edit_that_was_made_before(at, active):
    def prepare(a, b, c, rule, other):
        b.edit(rule, "Zorblatt pays monthly.", at)
        a.move(rule, "forgotten", 5)

    assert all(home.texts() == [OTHER, *active] for home in settled(prepare))


def override(home, rule, other):
    home.change(rule, scope="global")
    home.say("Bill in dollars.", 1, overrides=(rule,))


BY_A_RUN = {
    "replaced": (lambda home, rule, other: home.correct(rule, "Bill in dollars.", 1), ["Bill in dollars."]),
    "replaced twice": (
        lambda home, rule, other: home.correct(home.correct(rule, "Bill in yen.", 1), "Bill in dollars.", 2),
        ["Bill in dollars."],
    ),
    "amended": (lambda home, rule, other: home.rewrite("Bill in dollars.", 1, rule), ["Bill in dollars."]),
    "merged": (lambda home, rule, other: home.rewrite("Bill, and deploy.", 1, rule, other), ["Bill, and deploy."]),
    "overridden": (override, ["Bill in dollars."]),
    "taken for the same": (lambda home, rule, other: home.absorb(other, rule), []),
    "unused": (lambda home, rule, other: home.move(rule, "archived", 40, "unused"), []),
    "deleted": (lambda home, rule, other: home.move(rule, "archived"), []),
    "doubted": (lambda home, rule, other: home.move(rule, "proposed"), []),
}


@pytest.mark.parametrize("third", [False, True])
@pytest.mark.parametrize("change", BY_A_RUN)
def test_a_pin_holds_against_a_run_that_had_not_heard_of_it(change, third):
    def prepare(a, b, c, rule, other):
        a.change(rule, pinned=True)
        BY_A_RUN[change][0](b, rule, other)
        if third:
            c.correct(rule, "Invoices are in francs.", 3)

    for home in settled(prepare):
        assert home.texts() == [RULE, OTHER]
        assert [(e.text, len(e.evidence)) for e in home.entries.values() if e.pinned] == [(RULE, 1)]
        if third:
            assert "Invoices are in francs." in home.texts("competing")
        else:
            assert home.texts("competing") == BY_A_RUN[change][1]


@pytest.mark.parametrize(("source", "pinned"), [("edit", ["Bill in yen."]), ("remember, from the terminal", [])])
def test_the_owner_can_replace_a_pinned_entry_from_any_machine(source, pinned):
    for home in settled(
        lambda a, b, c, rule, _: (a.change(rule, pinned=True), b.edit(rule, "Bill in yen.", 1, source))
    ):
        assert home.texts() == ["Bill in yen.", OTHER]
        assert [entry.text for entry in home.entries.values() if entry.pinned] == pinned


def test_a_correction_dated_in_the_future_does_not_beat_one_from_a_right_clock():
    ahead = (datetime.now(UTC) - day(0)).days + 400

    def prepare(a, b, c, rule, other):
        a.correct(rule, "Bill in yen.", ahead)
        b.correct(rule, "Bill in dollars.", 45)
        a.move(other, "forgotten", ahead)
        c.say(OTHER, 45)

    for home in settled(prepare):
        assert home.texts() == ["Bill in dollars.", OTHER]
        assert all(max(entry.last_said, entry.since or day(0)) <= day(50) for entry in home.entries.values())


def change_at_random(home, rng, at):
    """Gives the id of a new entry, if it made one."""
    active = [id_ for id_, entry in home.entries.items() if entry.state == "active"]
    gone = [id_ for id_, entry in home.entries.items() if entry.state != "active" and entry.text]
    if len(active) < 2 or rng.random() < 0.25:
        return home.say(f"Check service{rng.randrange(12)} first.", at)
    one, other = rng.sample(active, 2)
    return rng.choice(
        [
            lambda: home.move(one, "forgotten", at),
            lambda: home.move(one, "archived", at, "unused"),
            lambda: home.move(rng.choice(gone or active), "active", at),
            lambda: home.purge(one, at),
            lambda: home.change(one, pinned=not home.entries[one].pinned),
            lambda: home.change(one, scope=rng.choice(["global", home.scope])),
            lambda: home.change(one, topic=rng.choice(["Tools", "Tests"])),
            lambda: home.correct(one, f"Build target{at} instead.", at),
            lambda: home.edit(one, f"Edited as rule{at}.", at),
            lambda: home.absorb(one, other),
            lambda: home.rewrite(f"Rewritten as rule{at}.", at, one, other),
            lambda: home.write(*home.paragraphs()[rng.randrange(2) :], ("Notes", f"Note {at}.")),
        ]
    )()


@pytest.mark.parametrize("seed", range(15))
def test_three_homes_that_change_and_sync_in_any_order_end_with_the_same_memory(seed):
    rng, hub = random.Random(seed), Hub()
    homes, made, aliases = [Home(name, hub) for name in "abc"], set(), set()
    for at in range(50):
        home = rng.choice(homes)
        if rng.random() < 0.3:
            home.sync(at, pushes=rng.random() < 0.85, saves=rng.random() < 0.9)
        else:
            made.add(change_at_random(home, rng, at))
        aliases |= {(entry.id, alias) for entry in home.entries.values() for alias in entry.aliases}
    for home in rng.sample(homes, 3) + rng.sample(homes, 3):
        home.sync()
    assert homes[0].memory() == homes[1].memory() == homes[2].memory()
    settled = hub.snapshot
    homes[0].sync()
    assert hub.snapshot == settled == snapshot.load(snapshot.dump(settled), "hub")
    known = {id_ for entry in homes[0].entries.values() for id_ in (entry.id, *entry.aliases)}
    purged = settled.purged() | {alias for id_, alias in aliases if id_ in settled.purged()}
    assert made - {None} - purged <= known, "nothing is lost"
