"""Retries and the budget, against a scripted server."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import Queue

import pytest

from pipeline.config import BudgetConfig, ModelConfig
from pipeline.models import open_model
from pipeline.models.base import Fatal, Message, ModelError, OverBudget, Reply, Request, Transient
from pipeline.models.call import Call, estimate, settled
from pipeline.models.meter import Meter, read_journal
from tests.conftest import START
from tests.models.test_models import SCHEMA, VIEW
from tests.server import Answer, ScriptedServer

REQUEST = Request("extract", (Message("user", "word " * 200),), 2000)
PRICED = ModelConfig(model="openai/small", input_usd_per_million=10, output_usd_per_million=100)
AT_ONCE = {"Retry-After": "0"}


def metered(server, *, spent=(), journal=None, budget=None, **settings):
    meter = Meter(BudgetConfig(**({"consolidate_share": 0} | (budget or {}))), spent, journal, START)
    config = PRICED.model_copy(update={"api_base": server.url} | settings)
    return meter, meter.wrap(open_model(config), config)


def in_parallel(model, count):
    def call(_):
        with suppress(ModelError):
            return model.complete(REQUEST)

    with ThreadPoolExecutor(8) as pool:
        return list(filter(None, pool.map(call, range(count))))


def test_a_transient_failure_is_retried_and_only_the_answer_is_paid_for():
    answers = iter(
        [Answer(status=429, headers=AT_ONCE), Answer(status=500, headers=AT_ONCE), Answer("ok", usage=(300, 10))]
    )
    with ScriptedServer(lambda seen: next(answers)) as server:
        meter, model = metered(server)
        assert model.complete(REQUEST).message.content == "ok"
    assert [(c.ok, c.tokens, c.usd) for c in meter.calls] == [(False, 0, 0), (False, 0, 0), (True, 310, 0.004)]


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        (Answer(status=503, headers=AT_ONCE), 3),
        (Answer(status=429, headers={"Retry-After": "86400"}), 1),
        (Answer(status=429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), 1),
        (Answer("context_length_exceeded", status=400), 1),
        (Answer(body="?"), 1),
    ],
)
def test_attempts_are_bounded_and_spent_only_where_they_can_help(answer, requests):
    with ScriptedServer(lambda seen: answer) as server, pytest.raises(ModelError):
        metered(server)[1].complete(REQUEST)
    assert len(server.requests) == requests


def test_a_fatal_error_ends_the_wait_of_other_threads_and_every_later_call():
    waiting = threading.Event()

    def script(seen):
        if waiting.is_set():
            return Answer(status=401)
        waiting.set()
        return Answer(status=429, headers={"Retry-After": "100"})

    with ScriptedServer(script) as server, ThreadPoolExecutor() as pool:
        _, model = metered(server)
        first = pool.submit(model.complete, REQUEST)
        assert waiting.wait(60)
        assert not in_parallel(model, 1) + in_parallel(model, 20)
        assert isinstance(first.exception(), Fatal)
    assert len(server.requests) == 2


@pytest.mark.parametrize("budget", [{"daily_tokens": 20_000}, {"daily_usd": 1.3}])
def test_concurrent_calls_that_use_all_they_may_never_pass_the_budget(budget):
    with ScriptedServer(lambda seen: Answer("ok", usage=(300, seen.body["max_tokens"]), delay=0.02)) as server:
        meter, model = metered(server, budget={"daily_usd": 99} | budget)
        in_parallel(model, 40)
    used = {"daily_tokens": sum(c.tokens for c in meter.calls), "daily_usd": sum(c.usd for c in meter.calls)}
    ((key, limit),) = budget.items()
    assert 0.9 * limit < used[key] <= limit
    assert len(server.requests) == len(meter.calls)


def test_calls_wait_for_those_in_flight_rather_than_give_up_or_shrink():
    with ScriptedServer(lambda seen: Answer("ok", usage=(200, 5), delay=0.02)) as server:
        assert len(in_parallel(metered(server, budget={"daily_tokens": 6500})[1], 16)) == 16
    assert {seen.body["max_tokens"] for seen in server.requests} == {2000}


def test_a_reply_cut_off_by_a_shrunken_limit_is_over_budget_and_paid_for():
    with ScriptedServer(lambda seen: Answer("{", finish="length", usage=(200, 900))) as server:
        meter, model = metered(server, budget={"daily_tokens": 2000})
        with pytest.raises(OverBudget, match=r"budget\.daily_tokens"):
            model.complete(REQUEST)
    assert server.requests[0].body["max_tokens"] < 2000
    assert meter.calls[0].tokens == 1100


def test_phase_2_keeps_its_share_of_what_earlier_runs_left():
    earlier = [Call("a", START, "extract", "m", 1, 1, 0.99, True)]
    with ScriptedServer(lambda seen: Answer("ok", usage=(1, 1))) as server:
        meter, model = metered(server, spent=earlier, budget={"consolidate_share": 0.5})
        with pytest.raises(OverBudget, match=r"budget\.daily_usd"):
            model.complete(REQUEST)
        model.complete(replace(REQUEST, phase="consolidate"))
    assert [call.phase for call in meter.calls] == ["consolidate"]


def test_a_free_model_works_with_no_dollars():
    with ScriptedServer(lambda seen: "ok") as server:
        _, model = metered(server, budget={"daily_usd": 0}, input_usd_per_million=None, output_usd_per_million=None)
        assert model.complete(REQUEST).message.content == "ok"


@pytest.mark.parametrize("usage", [(), (0, 0), (-5, -5)])
def test_usage_that_is_not_reported_is_counted(usage):
    with ScriptedServer(lambda seen: Answer("word " * 50, usage=usage)) as server:
        meter, model = metered(server)
        model.complete(REQUEST)
    assert 200 <= meter.calls[0].input_tokens < 220
    assert 50 <= meter.calls[0].output_tokens < 70


def test_the_journal_holds_a_call_before_it_is_made_and_a_timeout_keeps_it(tmp_path):
    journal, during = tmp_path / "journal", Queue()
    journal.write_bytes(b'{"id": "torn \xd0')
    with ScriptedServer(lambda seen: during.put(read_journal(journal)) or Answer(delay=600)) as server:
        with pytest.raises(Transient):
            metered(server, journal=journal, attempts=1, timeout_seconds=0.3)[1].complete(REQUEST)
        recorded = during.get(timeout=60)
    with ScriptedServer(lambda seen: Answer("ok", usage=(7, 3))) as server:
        metered(server, journal=journal)[1].complete(REQUEST)
    lost, answered = read_journal(journal)
    assert recorded == [lost]
    assert (lost.ok, lost.output_tokens, lost.at, answered.ok, answered.tokens) == (False, 2000, START, True, 10)


def test_no_call_is_made_when_it_cannot_be_recorded(tmp_path):
    with ScriptedServer(str) as server, pytest.raises(Fatal, match="cannot be recorded"):
        metered(server, journal=tmp_path)[1].complete(REQUEST)
    assert not server.requests


def test_batch_requests_are_reserved_and_settled_at_half_price():
    meter = Meter(BudgetConfig(daily_usd=0.25, consolidate_share=0), [], None, START)
    first, _ = meter.reserve(REQUEST, PRICED), meter.reserve(REQUEST, PRICED)
    with pytest.raises(OverBudget):
        meter.reserve(REQUEST, PRICED)
    done = settled(first, Reply(Message("assistant", ""), 300, 10), PRICED, batch=True)
    assert (done.id, done.ok, done.usd) == (first.id, True, 0.002)


def test_an_estimate_counts_tools_and_schema():
    plain = estimate(REQUEST, PRICED).input_tokens
    assert estimate(replace(REQUEST, schema=SCHEMA), PRICED).input_tokens > plain + 20
    assert estimate(replace(REQUEST, tools=(VIEW,)), PRICED).input_tokens > plain + 20


class Overrunning:
    """Stands in for a program, which writes what it likes. `beside` is how many calls were running as each began."""

    name, window = "cli/codex", 100_000

    def __init__(self):
        self.running, self.beside = [], []

    def complete(self, request):
        self.beside.append(len(self.running))
        self.running.append(request)
        time.sleep(0.02)
        self.running.pop()
        return Reply(Message("assistant", "ok"), 1000, 99_000)


def test_a_program_s_first_call_runs_alone_and_calls_in_flight_do_not_pass_the_budget_together():
    program, meter = Overrunning(), Meter(BudgetConfig(daily_tokens=1_000_000, consolidate_share=0), [], None, START)
    in_parallel(meter.wrap(program, ModelConfig(model=program.name)), 30)
    assert program.beside[:2] == [0, 0]
    assert sum(call.tokens for call in meter.calls) == 1_000_000
