"""`run --batch`."""

import subprocess

from pipeline.flow.spending import calls_of
from pipeline.home.paths import Home
from tests.conftest import day, outcomes
from tests.server import Answer

RULE = "Never push to main."


def test_one_run_submits_and_a_later_one_collects_at_half_price(nightcap, models):
    models.use({"model": "openai/gpt-5.4-mini"})
    models.learns(RULE)
    models.extract = lambda seen: Answer('{"memories": []}', usage=(1000, 100)) if "hello" in seen.text else None
    nightcap.session("dull", "hello")
    for _ in range(2):
        assert "waiting for a batch" in nightcap.run(day(1), "--batch")["sessions"][0]["reason"]
    assert outcomes(nightcap.run(day(1))) == {"dull": "skipped"}
    assert len(models.server.batches) == 1 and not models.requests
    models.server.finish_batches()
    assert outcomes(nightcap.run(day(1, 1))) == {"dull": "empty"}
    assert nightcap.json("status", "--now", day(1).isoformat())["today"]["usd"] == 0.0006
    assert not models.server.files


def test_an_expired_batch_gives_what_it_has_and_the_rest_is_sent_again(nightcap, models):
    models.use({"concurrency": 1})
    models.learns(RULE)
    models.extract = lambda seen: "prose" if "broken" in seen.text else None
    for hour, (name, text) in enumerate({"late": "hello", "bad": "broken", "rule": RULE}.items()):
        nightcap.session(name, text, at=day(0, hour))
    nightcap.run(day(1), "--batch")
    models.server.finish_batches("expired", answered=2)
    assert outcomes(nightcap.run(day(2), "--batch", code=1)) == {
        "rule": "extracted",
        "bad": "failed",
        "late": "skipped",
    }
    models.server.finish_batches()
    assert outcomes(nightcap.run(day(2), "--batch"))["late"] == "empty"
    assert nightcap.texts() == [RULE]


def test_a_crash_while_submitting_never_submits_twice(nightcap, models):
    class DiesOnArrival(dict):
        def __setitem__(self, name, batch):
            super().__setitem__(name, batch)
            process.kill()

    models.server.batches = DiesOnArrival()
    nightcap.session("one", "hello")
    process = subprocess.Popen([*nightcap.command, "run", "--batch", "--now", day(1).isoformat()], env=nightcap.env)
    assert process.wait() == -9
    nightcap.run(day(1), "--batch")
    models.server.finish_batches()
    assert outcomes(nightcap.run(day(1), "--batch")) == {"one": "empty"}
    assert len(models.server.batches) == 1


def test_a_batch_needs_an_openai_model(nightcap):
    assert "--batch needs an OpenAI model" in nightcap("run", "--batch", code=2).stderr


def test_a_full_queue_leaves_sessions_due_and_open_batches_then_stay_under_its_limit(nightcap, models):
    def queued():
        batches = [batch for batch in models.server.batches.values() if batch["status"] == "in_progress"]
        return sum(len(models.server.files[batch["input_file_id"]].splitlines()) for batch in batches)

    for number in range(3):
        nightcap.session(f"s{number}", f"hello {number}")
    nightcap.run(day(1), "--batch")
    reserved = calls_of(Home(nightcap.home), day(1))
    limit = sum(call.input_tokens for call in reserved) - 1
    error = {
        "code": "token_limit_exceeded",
        "message": f"Enqueued token limit reached. Limit: {limit:,} enqueued tokens.",
    }
    (batch,) = models.server.batches.values()
    batch |= {"status": "failed", "errors": {"data": [error]}}
    for hour in (1, 2):
        assert set(outcomes(nightcap.run(day(1, hour), "--batch")).values()) == {"skipped"}
        assert queued() == 2
    models.server.finish_batches()
    assert sorted(outcomes(nightcap.run(day(1, 3), "--batch")).values()) == ["empty", "empty", "skipped"]
    assert queued() == 1
