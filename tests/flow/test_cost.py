"""What a run sends and loads stays small. Counts and bytes only, never times."""

import json
import re
from random import Random

import pytest

from benchmarks import long_transcript
from benchmarks.server import serving
from benchmarks.size import CODEX_PHASE_1_BYTES, FIRST_PHASE_2_BYTES
from benchmarks.synthetic import NOW, rule, write_rules, write_session
from pipeline.agents.sources import open_path
from pipeline.extract.digest import TYPED_WHOLE
from pipeline.text.clean import fold, visible
from pipeline.text.redact import redact
from tests.conftest import SHARED, Nightcap, needs_shared

REAL = SHARED / "corpora" / "real-sessions" / "sessions"


@pytest.fixture(scope="module")
def real_requests(tmp_path_factory):
    nightcap = Nightcap(tmp_path_factory.mktemp("real"))
    with serving() as (model, bodies):
        sources = [{"type": "messages", "path": str(REAL)}]
        nightcap.configure(sources=sources, extract=model, max_age_days=36_500)
        report = nightcap.run(NOW.replace(year=2100))
    assert [session["outcome"] for session in report["sessions"]] == ["empty"] * 58
    assert report["changes"] == []
    return bodies


@needs_shared
def test_real_sessions_cost_at_most_a_sixteenth_of_the_bytes_that_codex_sends(real_requests):
    assert len(real_requests) >= 58
    assert sum(map(len, real_requests)) <= CODEX_PHASE_1_BYTES / 16


@needs_shared
def test_every_typed_turn_of_real_sessions_reaches_the_model(real_requests):
    sent = fold("\n".join(json.loads(body)["messages"][-1]["content"] for body in real_requests))
    turns = [turn for transcript in open_path(REAL) for turn in transcript.read().turns if turn.speaker == "user"]
    assert len(turns) > 300
    for text in (redact(visible(turn.text)).strip() for turn in turns):
        # In a longer turn, the logs and code between its lines of prose are shortened.
        ends = [text] if len(text) <= TYPED_WHOLE else [text.split("\n")[0][:200], text.split("\n")[-1][-100:]]
        assert all(fold(end) in sent for end in ends), text[:200]


@pytest.mark.parametrize("entries", [10, 1000])
def test_the_first_phase_2_request_for_one_memory_is_small_whatever_the_store(nightcap, entries):
    nightcap.configure()
    write_rules(nightcap.transcripts, 1, nightcap.project)
    nightcap.run(NOW)
    random = Random(1)
    with nightcap.memory_file().open("a") as file:
        file.writelines(f"- {rule(random)}\n" for _ in range(entries))
    write_session(nightcap.transcripts, 2, nightcap.project, rules=1)
    with serving() as (model, bodies):
        nightcap.configure(consolidate=model)
        nightcap.run(NOW)
    assert len(nightcap.texts()) >= entries
    assert len(bodies[0]) <= FIRST_PHASE_2_BYTES


@pytest.mark.parametrize("hosted", [False, True])
def test_a_run_with_nothing_due_calls_no_model_and_imports_no_provider(nightcap, hosted):
    write_session(nightcap.transcripts, 1, nightcap.project)
    with serving() as (model, bodies):
        nightcap.configure(extract=model)
        nightcap.run(NOW)
        if hosted:
            model = model | {"model": "anthropic/claude-haiku-4-5"}
        nightcap.configure(extract=model, consolidate=model)
        nightcap.real_process = True
        log = nightcap("run", "--now", NOW.isoformat(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = set(re.findall(r"\| +(\w+)", log))
    assert len(bodies) == 1
    assert "duckdb" in imported
    assert not imported & {"litellm", "openai", "tiktoken", "msgpack"}


@pytest.mark.parametrize("format", long_transcript.FORMATS)
def test_a_transcript_of_mostly_output_shrinks_and_keeps_every_prompt(nightcap, format):
    path = nightcap.transcripts / "long.jsonl"
    prompts = long_transcript.write(path, format, long_transcript.MIXES["typical"], 1_000_000)
    (session,) = nightcap.json("digest", path)
    assert [turn["text"] for turn in session["turns"] if turn["speaker"] == "user"] == prompts
    assert len("".join(prompts)) < sum(len(turn["text"]) for turn in session["turns"]) < 10_000
