"""Each fast path gives the answer that the slow, plain way gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.extract.digest import PASTED, digest_turns, shorten
from pipeline.text.clean import visible
from pipeline.text.redact import redact
from pipeline.transcripts.session import Turn
from tests.conftest import START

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
