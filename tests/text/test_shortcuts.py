"""Each fast path gives the answer that the slow, plain way gives."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.synthetic import rule
from pipeline.builtin.cues import plainly_corrects, restates
from pipeline.extract.digest import PASTED, digest_turns, shorten
from pipeline.memory.entry import Entry
from pipeline.memory.index import Index
from pipeline.text.clean import visible
from pipeline.text.comparison import Comparison
from pipeline.text.redact import redact
from pipeline.transcripts.session import Turn
from tests.conftest import START

WORDS = "always use never not with, pnpm npm yarn port 8000 9000 tests run switch to now instead of the on only".split()  # noqa: SIM905
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
LINES = (
    "collected 14 items",
    "word " * 70,
    "DB_PASSWORD=" + "hunter2hunter2",
    "token is " + "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6",
    "gh\u200bp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6",
    'password: "' + "open sesame 9 " * 30 + 'x"',
    "-----BEGIN " + "PRIVATE KEY-----\n" + f"{KEY_LINE}\n" * 8,
    "curl https://example.org \\\n" + "  --silent \\\n" * 20 + "  -u dev:s3cr3tpw",
    "machine example.org\nlogin dev\npassword " + "s3cr3tpw" * 10 + " " + "x" * 150,
    "  ",
)


def entry(text):
    return Entry(text, "shop", text, "stated", START)


def near(index, text, **options):
    return [found.text for found in index.near(text, **options)]


def test_the_index_misses_no_restatement_or_correction():
    random = Random(1)
    texts = list({" ".join(random.choices(WORDS, k=random.randint(1, 6))): None for _ in range(400)})
    index, related = Index(), 0
    for number, text in enumerate(texts):
        expected = {
            other
            for other in texts[:number]
            for test in (restates, plainly_corrects, lambda *texts: Comparison(*texts).changes_number)
            if test(text, other) or test(other, text)
        }
        # With so few words, a text is related to far more entries than a lookup gives by default.
        assert expected <= set(near(index, text, most=number)), text
        related += len(expected)
        index.add(entry(text))
        assert near(index, text)[0] == text
    assert related > 1000


def test_the_index_finds_a_rule_by_its_text_restatement_or_correction_however_common_its_terms_are():
    random, words = Random(3), [f"{start}{end}" for start in ("bal", "dor", "fen", "gim", "kur") for end in "abikoptu"]
    rules = list(dict.fromkeys(tuple(random.sample(words, 4)) for _ in range(1500)))
    form = "Always build {} {} {} with {}."
    index = Index(entry(form.format(*parts)) for parts in rules)
    for a, b, c, d in rules[::3]:
        old, other = form.format(a, b, c, d), next(word for word in random.sample(words, 5) if word not in (a, b, c, d))
        assert near(index, old)[0] == old
        for holds, new in (
            (restates, f"Actually, going forward we build {c} {b} {a} with {d}"),
            (plainly_corrects, f"We switched: build {a} {b} {c} with {other}."),
            (plainly_corrects, f"Never build {a} {b} {c} with {d}."),
        ):
            assert holds(new, old) and old in near(index, new), new


def test_the_index_offers_few_of_many_unrelated_rules():
    random = Random(2)
    index = Index(entry(rule(random)) for _ in range(2000))
    assert max(len(index.near(rule(random))) for _ in range(100)) <= 24
    assert index.near("Indent with tabs.") == []


@settings(max_examples=300)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=12))
def test_an_output_is_cut_as_if_all_of_it_had_been_redacted_first(lines):
    output = "\n".join(lines)
    kept = "".join(turn.text for turn in digest_turns([Turn("pasted", output, START, "key")]))
    assert kept == shorten(redact(visible(output)).strip(), PASTED)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("plain\ttext\n", "plain\ttext\n"),
        ("é […] 日本", "é […] 日本"),
        ("é\u200dx\u200dü", "éxü"),
        ("👩\u200d💻", "👩\u200d💻"),
        ("a\u2028b\rc", "a\nb\nc"),
        ("a\u2029b", "a\nb"),
        ("\x1b[31mred\x7f", "red"),
        ("a\ud83d-\ude00b", "a-b"),
    ],
)
def test_only_what_a_reader_would_not_see_is_removed(text, shown):
    assert visible(text) == shown
