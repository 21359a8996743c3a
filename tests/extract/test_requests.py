"""Phase 1's requests: how many are in flight, and what follows when one fails."""

import threading

import pytest

from tests.conftest import day, outcomes
from tests.scripted import RULE
from tests.server import Answer


@pytest.mark.parametrize(
    "answer",
    [
        Answer("There is nothing worth keeping."),
        Answer('{"memories": [{"text": "Use', finish="length"),
        Answer('{"memories": [{"text": "Use tabs"}]}'),
        Answer("{}"),
        Answer(status=500),
        Answer('{"memories": []}', delay=600),
    ],
    ids=["prose", "cut off", "wrong shape", "no list", "server fault", "hang"],
)
def test_a_bad_answer_is_a_failure_that_backs_off_and_comes_back(nightcap, models, answer):
    models.use({"timeout_seconds": 0.3 if answer.delay else 60})
    models.learns(RULE)
    models.extract = lambda seen: answer
    nightcap.session("one", RULE)
    assert outcomes(nightcap.run(day(1), code=1)) == {"one": "failed"}
    models.extract = None
    models.use()
    assert "backing off" in nightcap.run(day(1, 0.1))["sessions"][0]["reason"]
    assert outcomes(nightcap.run(day(1, 1))) == {"one": "extracted"}


def test_a_bad_key_stops_the_run_and_costs_no_session_its_turn(nightcap, models):
    models.use({"concurrency": 1, "attempts": 3})
    models.extract = lambda seen: Answer("Incorrect API key provided", status=401)
    for number in range(20):
        nightcap.session(f"s{number}", "hello")
    assert "key" in nightcap.run(day(1), code=1)["errors"][0]
    assert len(models.requests) == 1
    models.extract = None
    assert list(outcomes(nightcap.run(day(1))).values()) == ["empty"] * 20


def test_no_more_calls_are_in_flight_than_the_concurrency(nightcap, models):
    models.use({"concurrency": 3})
    together, inside, most = threading.Barrier(3, timeout=60), [], []

    def count(seen):
        inside.append(seen)
        together.wait()
        most.append(len(inside))
        together.wait()
        inside.remove(seen)

    models.extract = count
    for number in range(9):
        nightcap.session(f"s{number}", f"hello {number}")
    nightcap.run(day(1))
    assert max(most) == 3
