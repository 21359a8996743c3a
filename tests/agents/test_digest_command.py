import json
from collections import Counter

import pytest

from pipeline.agents import NAMES
from tests.conftest import ROOT

CAPTURES = ROOT / "fixtures" / "captures"
EXPECTED = {agent: it for path in CAPTURES.glob("expected*.json") for agent, it in json.loads(path.read_text()).items()}


@pytest.mark.parametrize("agent", NAMES)
def test_digest_finds_exactly_what_was_typed_in_a_captured_home(nightcap, agent):
    expected = EXPECTED[agent]
    done = nightcap("digest", CAPTURES / agent, "--json")
    sessions = {session["id"]: session for session in json.loads(done.stdout)}
    turns = [turn for session in json.loads(done.stdout) for turn in session["turns"]]
    typed = Counter(t["text"] for t in turns if t["speaker"] == "user" and t["text"] not in expected["unscored"])
    assert typed == {item["text"]: item["times"] for item in expected["typed"]}
    sent = "\n".join(turn["text"] for turn in turns if turn["speaker"] in ("user", "pasted"))
    assert not [part for part in expected["not_typed"] if part in sent]
    for thread in expected["opted_out"]:
        assert sessions[thread["thread"]]["turns"] == []
        assert "opted out" in sessions[thread["thread"]]["skip"]
    assert done.stderr == ""


def test_a_damaged_file_costs_only_that_file(nightcap):
    nightcap.session("good", "Use tabs.")
    (nightcap.transcripts / "bad.jsonl").write_bytes(b"\x89PNG\r\n\x00\x01")
    done = nightcap("digest", nightcap.transcripts, "--json", code=1)
    assert [session["id"] for session in json.loads(done.stdout)] == ["good"]
    assert "bad.jsonl" in done.stderr


def test_a_missing_path_is_bad_usage_and_another_kind_of_file_is_named(nightcap):
    assert "does not exist" in nightcap("digest", "nowhere", code=2).stderr
    assert "LICENSE is not a transcript" in nightcap("digest", ROOT / "LICENSE", code=1).stderr


def test_digest_shows_no_secret(nightcap):
    key = "ghp_" + "a1B2c3" * 6
    nightcap.session("one", f"Deploy with {key} please.")
    for flags in ([], ["--json"]):
        shown = nightcap("digest", nightcap.transcripts, *flags).stdout
        assert "Deploy with" in shown
        assert key not in shown
