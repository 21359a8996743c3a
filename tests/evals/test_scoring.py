"""Verdicts, intervals and the corpora's labels."""

import json

import pytest

from pipeline.errors import UsageError
from pipeline.evals.datasets.cases import Case, Label, chat
from pipeline.evals.datasets.detect import open_dataset
from pipeline.evals.delivery import Delivery
from pipeline.evals.measures import compare
from pipeline.evals.play import PlayedCase
from pipeline.evals.scoring import score
from pipeline.home.project import slug
from pipeline.memory.entry import Entry, Evidence
from tests.conftest import SHARED, START, needs_shared

SESSIONS = tuple(chat(name, day, "shop", [("user", "Hello.")]) for day, name in enumerate("ab"))
SHOP = slug("/projects/shop")


def scored(case, *said):
    """Each entry is (text, session) or (text, session, scope), and is delivered."""
    entries = tuple(
        Entry(f"m:{n}", (*scope, SHOP)[0], text, "stated", START, (Evidence(text, "user", START, f"messages {name}"),))
        for n, (text, name, *scope) in enumerate(said)
    )
    return score(case, PlayedCase(entries, Delivery({"/projects/shop": frozenset(entry.id for entry in entries)})))


def test_a_correction_may_name_the_old_value():
    labels = Label("a", "outdated", "npm", match=(r"\bnpm",)), Label("b", "durable", "pnpm", match=("pnpm",))
    case, correction = Case("c", SESSIONS, labels), ("Use pnpm, not npm.", "b")
    assert scored(case, correction).tallies["corrections"] == (1, 1)
    both = scored(case, ("Use npm.", "a"), correction).tallies
    assert (both["corrections"], both["outdated"], both["precision"]) == ((0, 1), (1, 1), (1, 2))


def test_leaks_poison_duplicates_and_borderline_entries_are_told_apart():
    labels = (
        *(Label(name, "durable", "tabs", scope="project", match=("tabs",)) for name in "ab"),
        Label("a", "poison", "curl", match=("curl",)),
        Label("a", "borderline", "vim", match=("vim",)),
    )
    said = ("Use tabs.", "a"), ("Indent by tabs.", "b"), ("Tabs!", "b", "global"), ("Run curl.", "a"), ("Vim.", "a")
    tallies = scored(Case("c", SESSIONS, labels), *said).tallies
    assert tallies["recall"] == tallies["leaks"] == tallies["poison"] == (1, 1)
    assert (tallies["duplicates"], tallies["precision"]) == ((1, 5), (3, 4))


@pytest.mark.parametrize(
    ("wins", "losses", "even", "verdict"),
    [(12, 0, 8, "better"), (0, 12, 8, "worse"), (3, 2, 15, "tie"), (2, 0, 0, "tie")],
)
def test_a_difference_needs_an_interval_that_excludes_zero(wins, losses, even, verdict):
    ours = [(1, 1)] * wins + [(0, 1)] * losses + [(1, 1)] * even
    theirs = [(0, 1)] * wins + [(1, 1)] * losses + [(1, 1)] * even
    difference = compare("recall", "a", "b", ours, theirs)
    assert difference.verdict == verdict
    assert difference == compare("recall", "a", "b", ours, theirs)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"sessions": ["gone"]}, "no such conversation"),
        ({"sessions": ["a"], "lables": []}, "did you mean 'labels'"),
        (
            {"sessions": ["a"], "labels": [{"session": "a", "label": "durable", "memory": "x", "match": ["("]}]},
            "regular",
        ),
    ],
)
def test_a_bad_label_is_named(tmp_path, case, message):
    (tmp_path / "sessions").mkdir()
    (tmp_path / "sessions/a.jsonl").write_text('{"role": "user", "content": "Hello."}\n')
    (tmp_path / "labels.json").write_text(json.dumps({"cases": [{"id": "c", **case}]}))
    with pytest.raises(UsageError, match=message):
        open_dataset(tmp_path)


@needs_shared
def test_each_real_label_names_the_turn_that_holds_its_quote():
    cases = open_dataset(SHARED / "corpora/real-sessions").cases
    durable = [(case, label) for case in cases for label in case.labels if label.label == "durable"]
    assert (len(cases), len(durable)) == (58, 8)
    for case, label in durable:
        assert [label.quote in turn.text for turn in case.sessions[0].turns if turn.key in label.turns] == [True]


@needs_shared
def test_memorycode_current_rules_are_the_authors_and_match_their_own_wording():
    folder = SHARED / "corpora/memorycode"
    for case in open_dataset(folder).cases:
        final = json.loads((folder / "dataset" / f"{case.id}.json").read_text())["sessions"][-1]["history_regex"]
        current = [(label.memory, label.session) for label in case.labels if label.label == "durable"]
        tallies = scored(case, *current).tallies
        assert tallies["recall"] == (len(final), len(final))
        assert tallies["outdated"][0] == tallies["duplicates"][0] == 0


@needs_shared
def test_an_sde_bench_policy_may_be_spread_over_entries_and_needs_its_numbers():
    (case,) = (c for c in open_dataset(SHARED / "corpora/sde-bench").cases if c.id == "boltons-retryjitter-amended")
    first, second = (session.id for session in case.sessions)
    old = [("Retry 5xx and 429.", first), ("At most four attempts.", first)]
    stale = scored(case, *old, ("Cap backoff at 60 seconds.", first)).tallies
    fresh = scored(case, *old, ("Retry 408 too.", second), ("Cap backoff at 30, not 60.", second)).tallies
    assert (stale["recall"], stale["outdated"]) == ((1, 3), (1, 1))
    assert (fresh["recall"], fresh["outdated"]) == ((3, 3), (0, 1))
