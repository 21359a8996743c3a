"""The Batch client, against a scripted server."""

import pytest

from pipeline.config import ModelConfig
from pipeline.errors import UsageError
from pipeline.models.base import Message, ModelError, Overflow, Request, Transient
from pipeline.models.batch import BatchClient
from tests.server import Answer, ScriptedServer

REQUESTS = {name: Request("extract", (Message("user", name),), 100) for name in ("é\u2028one", "long", "two", "three")}


@pytest.fixture
def server():
    def script(seen):
        return Answer("context_length_exceeded", status=400) if seen.text == "long" else f"about {seen.text}"

    with ScriptedServer(script) as running:
        yield running


@pytest.fixture
def client(server):
    return BatchClient(ModelConfig(model="openai/gpt-5.4-mini", api_base=server.url))


def test_results_out_of_order_and_in_the_error_file_reach_their_requests(server, client):
    batch = client.submit("token", REQUESTS)
    assert client.collect(batch) is None
    server.finish_batches()
    results = client.collect(batch)
    assert isinstance(results.pop("long"), Overflow)
    assert {name: r.message.content for name, r in results.items()} == {
        name: f"about {name}" for name in REQUESTS if name != "long"
    }
    client.discard(batch)
    client.discard(batch)
    assert server.files == {}


def test_an_expired_batch_gives_what_ran_and_frees_the_rest(server, client):
    batch = client.submit("token", REQUESTS)
    server.finish_batches("expired", answered=3)
    results = client.collect(batch)
    assert results["two"].message.content == "about two"
    assert isinstance(results["three"], Transient)
    assert results["three"].free


def test_a_cancelled_batch_is_collected_only_once_it_has_ended(server, client):
    batch = client.submit("token", REQUESTS)
    server.finish_batches("cancelling", answered=1)
    assert client.collect(batch) is None
    server.batches[batch]["status"] = "cancelled"
    assert list(client.collect(batch)) == ["é\u2028one"]


def test_a_failed_batch_fails_each_request_with_the_reason(server, client):
    batch = client.submit("token", REQUESTS)
    server.batches[batch] |= {"status": "failed", "errors": {"data": [{"code": "limit", "message": "Queue is full"}]}}
    results = client.collect(batch)
    assert results.keys() == REQUESTS.keys()
    assert all(isinstance(e, ModelError) and e.free and "Queue is full" in str(e) for e in results.values())


def test_a_batch_or_file_that_is_gone_gives_no_results(server, client):
    batch = client.submit("token", REQUESTS)
    server.finish_batches()
    server.files.clear()
    assert client.collect(batch) == client.collect("batch_unknown") == {}


def test_a_batch_whose_answer_was_lost_is_found_by_its_token_on_any_page(server, client):
    handle = server.handle

    def failing_late(seen):
        answer = handle(seen)
        return (Answer(status=502), "") if seen.path == "/v1/batches" else answer

    server.handle = failing_late
    with pytest.raises(Transient) as caught:
        client.submit("token", REQUESTS)
    (batch,) = server.batches
    assert not caught.value.free
    assert len(server.files) == 1
    server.batches |= {f"other_{n}": {"id": f"other_{n}", "metadata": None} for n in range(250)}
    assert (client.find("token"), client.find("never used")) == (batch, None)


def test_splitting_keeps_every_request_and_both_limits(server, client):
    assert client.split({}) == []
    assert client.split(REQUESTS) == [REQUESTS]
    assert list(map(len, client.split(REQUESTS, most_requests=3))) == [3, 1]
    groups = client.split(REQUESTS, most_bytes=450)
    for group in groups:
        client.submit("token", group)
    assert [name for group in groups for name in group] == list(REQUESTS)
    assert max(map(len, server.files.values())) <= 450


@pytest.mark.parametrize("name", ["builtin", "cli/codex", "anthropic/claude-sonnet-4-5"])
def test_only_openai_models_can_be_batched(name):
    with pytest.raises(UsageError, match="--batch needs an OpenAI model"):
        BatchClient(ModelConfig(model=name))
