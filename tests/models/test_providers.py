"""What particular providers send and want back, against a scripted server."""

import json
import re
from dataclasses import replace

import pytest

from pipeline.config import BudgetConfig, ModelConfig
from pipeline.models import catalog, open_model
from pipeline.models.base import Fatal, Message, ModelError, Overflow, Transient
from pipeline.models.call import ceiling, estimate
from pipeline.models.failures import refusal
from pipeline.models.meter import Meter
from tests.conftest import ROOT, START
from tests.models.test_models import EDIT, QUESTION
from tests.server import Answer, ScriptedServer

CALL = {"id": "call_1", "type": "function", "function": {"name": "view", "arguments": "{}"}}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy-key")


def config_at(server, name, **settings):
    return ModelConfig(model=name, api_base=server.url, api_key_env="MY_KEY", **settings)


def replayed(name, **message):
    """The assistant's message as the provider gets it back in the second step of a tool loop."""
    choice = {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "content": None} | message}
    with ScriptedServer(lambda seen: Answer(body={"id": "1", "model": "m", "choices": [choice]})) as server:
        model = open_model(config_at(server, name))
        answer = model.complete(EDIT).message
        model.complete(replace(EDIT, messages=(*EDIT.messages, answer, Message("tool", "x", tool_call_id="call_1"))))
    return server.requests[1].body["messages"][2]


def test_gemini_gets_its_thought_signature_back():
    signed = CALL | {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
    assert replayed("openai/gemini-3-pro", tool_calls=[signed])["tool_calls"] == [signed]


@pytest.mark.parametrize("name", ["openai/google/gemini-3-pro", "openrouter/google/gemini-3-pro"])
def test_openrouter_gets_its_reasoning_details_back(name):
    details = [{"type": "reasoning.encrypted", "data": "c2lnbmVk", "id": "call_1"}]
    assert replayed(name, tool_calls=[CALL], reasoning_details=details)["reasoning_details"] == details


def gemini_429(quota):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "36.5s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return {"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}


def failure(name, status, body, headers=None):
    with ScriptedServer(str) as server, pytest.raises(ModelError) as caught:
        server.handle = lambda seen: (Answer(status=status, headers=headers or {}), body)
        open_model(config_at(server, name)).complete(QUESTION)
    return caught.value


@pytest.mark.parametrize(("name", "wrap"), [("gemini/gemini-3-pro", dict), ("openai/gemini-3-pro", lambda b: [b])])
def test_gemini_s_limit_for_a_minute_is_waited_out_and_that_for_a_day_stops_the_run(name, wrap):
    minute = failure(name, 429, wrap(gemini_429("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")))
    assert (type(minute), minute.retry_after) == (Transient, 36.5)
    assert type(failure(name, 429, wrap(gemini_429("GenerateRequestsPerDayPerProjectPerModel-FreeTier")))) is Fatal


@pytest.mark.parametrize("name", ["openai/small", "openrouter/openai/gpt-5.4"])
def test_flagged_input_fails_alone_and_another_403_does_not_blame_the_key(name):
    flagged = failure(name, 403, {"error": {"code": 403, "message": "Flagged", "metadata": {"reasons": ["violence"]}}})
    assert (type(flagged), flagged.free) == (ModelError, True)
    denied = failure(name, 403, {"error": {"message": "Country not supported"}})
    assert type(denied) is Fatal
    assert "access was denied" in denied.cause
    assert "key" not in str(denied)


@pytest.mark.parametrize(
    "said",
    [
        "You've hit your rate limit. Slow down.",
        "You have reached your limit of 60 requests per minute",
        "Server is temporarily limiting requests (not your usage limit)",
    ],
)
def test_a_limit_on_the_rate_is_not_a_spent_quota(said):
    assert type(refusal(429, said)) is Transient


openrouter = pytest.mark.parametrize("name", ["openai/small", "openrouter/openai/gpt-5.4"])


@openrouter
def test_credit_that_calls_in_flight_hold_is_waited_for_and_spent_credit_is_not(name):
    def refused(source):
        error = {"code": 402, "message": "Insufficient credits", "metadata": {"limit_source": source}}
        return failure(name, 402, {"error": error}, {"Retry-After": "4"})

    held = refused("openrouter_in_flight_budget")
    assert (type(held), held.retry_after, held.free) == (Transient, 4, True)
    assert type(refused("openrouter_credits")) is Fatal


@openrouter
@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"code": 502, "message": "Provider disconnected"}, Transient),
        ({"code": "server_error", "message": "Provider disconnected"}, Transient),
        ({"code": 400, "message": "The context length was exceeded"}, Overflow),
        (None, Transient),
    ],
)
def test_a_provider_that_fails_midway_is_judged_by_its_own_error_and_may_have_been_paid(name, error, kind):
    choice = {"index": 0, "finish_reason": "error", "error": error, "message": {"role": "assistant", "content": '{"me'}}
    found = failure(name, 200, {"id": "1", "model": "m", "choices": [choice]})
    assert (type(found), found.free) == (kind, False)
    assert (error["message"] if error else "failed while") in found.cause


@openrouter
def test_a_failure_in_place_of_the_choices_is_judged_by_its_code(name):
    assert type(failure(name, 200, {"error": {"code": 503, "message": "No provider is up"}})) is Transient


@pytest.mark.parametrize("name", ["openai/small", "deepseek/deepseek-chat"])
@pytest.mark.parametrize(
    ("refused", "status", "said"),
    [
        (["json_schema"], 400, "This response_format type is unavailable now"),
        (["json_schema"], 422, "response_format.type: unknown variant `json_schema`"),
        (["json_schema"], 500, "('body', 'response_format', 'type'): Input should be 'text' or 'json_object'"),
        (["json_schema", "json_object"], 400, "Unsupported parameter: response_format"),
    ],
)
def test_a_server_that_refuses_a_schema_is_told_it_in_words_and_not_sent_one_again(name, refused, status, said):
    def form(seen):
        return seen.body.get("response_format", {}).get("type")

    with ScriptedServer(lambda seen: Answer(said, status=status) if form(seen) in refused else "{}") as server:
        model = open_model(config_at(server, name))
        assert [model.complete(QUESTION).message.content for _ in range(2)] == ["{}", "{}"]
    taken = None if "json_object" in refused else "json_object"
    assert list(map(form, server.requests)) == [*refused, taken, taken]
    assert server.requests[-1].system.startswith("Find rules.")
    assert json.dumps(QUESTION.schema) in server.requests[-1].system


def test_base_model_gives_a_deployment_its_window_prices_and_parameters():
    with ScriptedServer(lambda seen: "{}") as server:
        config = config_at(server, "azure/my-deployment", base_model="azure/gpt-5.4", effort="low")
        open_model(config).complete(QUESTION)
    (seen,) = server.requests
    assert "/deployments/my-deployment/" in seen.path
    assert (seen.body["max_completion_tokens"], seen.body["reasoning_effort"]) == (2000, "low")
    assert catalog.window(config) > 100_000
    assert catalog.prices(config) == pytest.approx((2.5, 15))


def marked(seen):
    parts = [seen.body["system"], *(message["content"] for message in seen.body["messages"])]
    return ["cache_control" in json.dumps(part) for part in parts]


def test_anthropic_caches_what_will_be_sent_again_and_both_reads_and_writes_are_priced():
    usage = {"input_tokens": 100, "cache_creation_input_tokens": 1000, "cache_read_input_tokens": 10_000}
    body = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    body |= {"content": [{"type": "text", "text": "{}"}], "usage": usage | {"output_tokens": 10}}
    meter = Meter(BudgetConfig(), [], None, START)
    with ScriptedServer(lambda seen: Answer(body=body)) as server:
        config = ModelConfig(model="anthropic/claude-sonnet-4-5", api_base=server.origin)
        for request in (QUESTION, EDIT):
            meter.wrap(open_model(config), config).complete(request)
    assert list(map(marked, server.requests)) == [[True, False], [True, True]]
    assert meter.calls[1].input_tokens == 11_100
    assert meter.calls[1].usd == pytest.approx((100 * 3 + 1000 * 3.75 + 10_000 * 0.3 + 10 * 15) / 1e6)
    reserved = ceiling(estimate(EDIT, config), config)
    assert reserved.usd == pytest.approx((reserved.input_tokens * 3.75 + 2000 * 15) / 1e6)


def test_no_model_that_is_suggested_is_deprecated():
    files = [*(ROOT / "pipeline/models").glob("*.py"), ROOT / "pipeline/cli/init.py", ROOT / "docs/models.md"]
    names = {name for file in files for name in re.findall(r"\b(?:claude|gpt)-[\w.-]*\d(?:-[a-z]+)?", file.read_text())}
    assert {"claude-sonnet-5-5", "gpt-5.4-mini"} <= names
    assert [name for name in names if "deprecation_date" in catalog._facts(name)] == []
