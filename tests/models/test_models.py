"""The openai and litellm back ends, against a scripted server."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from pipeline.config import ModelConfig
from pipeline.models import open_model
from pipeline.models.base import Fatal, Message, ModelError, Overflow, Request, Tool, Transient, strict_object
from pipeline.models.catalog import UNKNOWN_PRICES, prices
from tests.server import Answer, ScriptedServer

SCHEMA = strict_object(memories={"type": "array", "items": {"type": "string"}})
VIEW = Tool("view", "Read a file.", strict_object(path={"type": "string"}))
QUESTION = Request("extract", (Message("system", "Find rules."), Message("user", "Привет \ud83d")), 2000, SCHEMA)
EDIT = Request("consolidate", (Message("system", "Edit."), Message("user", "File these.")), 2000, tools=(VIEW,))
ROUTES = {
    "chat": ("openai/small", "/v1/chat/completions"),
    "responses": ("openai/responses/gpt-5.4", "/v1/responses"),
    "anthropic": ("anthropic/claude-sonnet-4-5", "/v1/messages"),
    "ollama": ("ollama/qwen3", "/api/chat"),
}
every_route = pytest.mark.parametrize("route", ROUTES)


def model_at(server, route="chat", **settings):
    name = ROUTES[route][0]
    base = server.url if name.startswith("openai/") else server.origin
    return open_model(ModelConfig(model=name, api_base=base, **settings))


@every_route
def test_a_schema_request_gets_its_text_and_usage(route):
    with ScriptedServer(lambda seen: Answer('{"memories": []}', usage=(70, 9))) as server:
        reply = model_at(server, route).complete(QUESTION)
    (seen,) = server.requests
    assert (seen.path, seen.system, seen.text, seen.tools) == (ROUTES[route][1], "Find rules.", "Привет \ufffd", [])
    assert "memories" in json.dumps(seen.body)
    assert "2000" in json.dumps(seen.body)
    assert not seen.body.get("stream")
    assert reply.message.content == '{"memories": []}'
    assert (reply.input_tokens, reply.output_tokens, reply.incomplete) == (70, 9, None)


@every_route
def test_tool_calls_and_their_results_make_the_round_trip(route):
    calls = [("view", {"path": "a"}), ("view", {"path": "b"})]
    with ScriptedServer(lambda seen: "Done." if seen.tool_results else Answer("Looking.", calls)) as server:
        model = model_at(server, route)
        answer = model.complete(EDIT).message
        results = [Message("tool", f"text {n}", tool_call_id=call.id) for n, call in enumerate(answer.tool_calls)]
        last = model.complete(replace(EDIT, messages=(*EDIT.messages, answer, *results))).message
    assert [(call.name, json.loads(call.arguments)) for call in answer.tool_calls] == calls
    assert (server.requests[1].tools, server.requests[1].tool_results) == (["view"], ["text 0", "text 1"])
    assert (answer.content, last.content, last.tool_calls) == ("Looking.", "Done.", ())


@every_route
def test_a_reply_that_was_cut_off_says_so(route):
    with ScriptedServer(lambda seen: Answer('{"memo', finish="length")) as server:
        assert "cut off" in model_at(server, route).complete(QUESTION).incomplete


@every_route
@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Answer("No.", status=401), Fatal),
        (Answer("No such model", status=404), Fatal),
        (Answer(status=429, body={"error": {"code": "insufficient_quota", "message": "Pay."}}), Fatal),
        (Answer("Your credit balance is too low", status=400), Fatal),
        (Answer("Slow down", status=429, headers={"Retry-After": "7"}), Transient),
        (Answer(status=503, body="<html>Down</html>"), Transient),
        (Answer("prompt is too long: 9 tokens > 8 maximum", status=400), Overflow),
        (Answer("the request exceeds the available context size", status=500), Overflow),
        (Answer("Something else", status=400), ModelError),
        (Answer(body="<html>Sign in to the wifi</html>"), ModelError),
        (Answer(body={}), ModelError),
        (Answer(body=[]), ModelError),
        (Answer(body={"choices": [{"message": {"content": 7}}]}), ModelError),
    ],
)
def test_each_failure_is_one_request_and_the_right_error(route, answer, kind, capfd):
    with ScriptedServer(lambda seen: answer) as server, pytest.raises(ModelError) as caught:
        model_at(server, route).complete(QUESTION)
    assert type(caught.value) is kind, caught.value
    assert caught.value.free == (answer.status != 200)
    assert getattr(caught.value, "retry_after", None) == (7 if answer.headers else None)
    assert len(server.requests) == 1
    assert capfd.readouterr() == ("", "")


@every_route
@pytest.mark.parametrize("answer", [Answer("Late.", delay=600), Answer("Slow. " * 2000, drip=0.05)])
def test_a_server_that_hangs_or_drips_times_out(route, answer):
    with ScriptedServer(lambda seen: answer) as server, pytest.raises(Transient, match="timed out") as caught:
        model_at(server, route, timeout_seconds=0.3).complete(QUESTION)
    assert not caught.value.free


@every_route
def test_a_server_that_is_down_costs_nothing(route):
    with ScriptedServer(str) as server:
        model = model_at(server, route)
    with pytest.raises(Transient, match="cannot connect") as caught:
        model.complete(QUESTION)
    assert caught.value.free


@pytest.mark.parametrize("route", ["chat", "responses"])
def test_openai_s_key_reaches_another_server_only_when_named_and_never_a_message(route, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "plain words")
    with ScriptedServer(lambda seen: Answer(f"Bad: {seen.headers['authorization']}", status=401)) as server:
        for named in (None, "OPENAI_API_KEY"):
            with pytest.raises(Fatal) as caught:
                model_at(server, route, api_key_env=named).complete(QUESTION)
            assert "plain words" not in str(caught.value)
    assert ["plain words" in str(seen.headers) for seen in server.requests] == [False, True]


def test_gpt_5_4_with_tools_and_effort_goes_by_responses_and_is_not_stored(monkeypatch):
    with ScriptedServer(lambda seen: Answer(calls=[("view", {"path": "a"})])) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
        reply = open_model(ModelConfig(model="openai/gpt-5.4", effort="low")).complete(EDIT)
    (seen,) = server.requests
    assert (seen.path, seen.model, seen.body["store"]) == ("/v1/responses", "gpt-5.4", False)
    assert seen.body["reasoning"]["effort"] == "low"
    assert reply.message.tool_calls[0].name == "view"


def test_ollama_is_told_the_window():
    with ScriptedServer(lambda seen: "{}") as server:
        model_at(server, "ollama", context_tokens=12_000).complete(QUESTION)
    assert server.requests[0].body["options"]["num_ctx"] == 12_000


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("openai/gpt-5.4", "OPENAI_API_KEY"),
        ("anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY"),
        ("no/such", "PROVIDER"),
    ],
)
def test_a_missing_key_or_unknown_provider_is_fatal_and_names_the_fix(name, fix):
    with ScriptedServer(str) as server, pytest.MonkeyPatch.context() as patch:
        for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
            patch.setenv(variable, server.url)
        with pytest.raises(Fatal, match=fix):
            open_model(ModelConfig(model=name)).complete(QUESTION)
    assert not server.requests


@pytest.mark.parametrize(
    ("settings", "window", "dollars"),
    [
        ({"model": "openai/gpt-5.4-mini"}, 272_000, (0.75, 4.5)),
        ({"model": "openai/gpt-5.4-mini", "api_base": "http://127.0.0.1:1"}, 272_000, (0.75, 4.5)),
        ({"model": "openai/mine", "api_base": "http://localhost:1", "context_tokens": 4000}, 4000, (0, 0)),
        ({"model": "openai/mine", "api_base": "https://example.com"}, 32_000, UNKNOWN_PRICES),
        ({"model": "groq/mine", "input_usd_per_million": 0}, 32_000, (0, UNKNOWN_PRICES[1])),
        ({"model": "ollama/gpt-5.4"}, 32_000, (0, 0)),
        ({"model": "cli/claude/claude-sonnet-4-5"}, 100_000, (0, 0)),
    ],
)
def test_windows_and_prices_come_from_the_config_then_the_name(settings, window, dollars):
    assert open_model(ModelConfig(**settings)).window == window
    assert prices(ModelConfig(**settings)) == pytest.approx(dollars)


def test_a_very_long_request_is_priced_at_the_higher_tier():
    assert prices(ModelConfig(model="openai/gpt-5.4"), 300_000) == pytest.approx((5, 22.5))


def test_opening_and_pricing_a_model_imports_no_provider_library():
    program = """
import sys
from pipeline.config import ModelConfig
from pipeline.health import trial
from pipeline.models import batch, catalog, meter, open_model
for base in (None, "http://127.0.0.1:1"):
    config = ModelConfig(model="openai/gpt-5.4", api_base=base)
    open_model(config).window, catalog.prices(config), batch.BatchClient(config)
print({"openai", "litellm"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
