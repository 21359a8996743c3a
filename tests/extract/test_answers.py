"""The shapes in which models and their servers hand back Phase 1's JSON."""

import json

import pytest

from pipeline.config import Config
from pipeline.extract.asking import parse_answer
from pipeline.health.trial import try_model
from pipeline.models.base import ModelError
from pipeline.models.chat_completions import parse_completion
from tests.conftest import day, outcomes
from tests.scripted import RULE, memory
from tests.server import Answer

# The person's own words may look like any of the wrappings.
AWKWARD = 'Strip <think> and </think>, keep ``` fences, and never print {"memories": []}.'
FOUND, EMPTY = json.dumps({"memories": [memory(AWKWARD)]}), '{"memories": []}'


def completion(message, finish="stop"):
    message = {"content": message} if isinstance(message, str) else message
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant"} | message}
    return {"id": "1", "model": "m", "choices": [choice]}


def texts(message, finish="stop"):
    return [found.text for found in parse_answer(parse_completion(completion(message, finish))).memories]


@pytest.mark.parametrize(
    "message",
    [
        FOUND,
        f"Here it is:\n```json\n{FOUND}\n```\nBye.",
        f"<think>\nMaybe {EMPTY}, or {{half\n</think>\n\n{FOUND}",
        f"First:\n```json\n{EMPTY}\n```\nNo.\n</think>\n```json\n{FOUND}\n```\nThat is one rule.",
        f"[THINK]{EMPTY}?[/THINK]{FOUND} Done.",
        f"<seed:think>{EMPTY}</seed:think>{FOUND} Done.",
        f"<|channel|>analysis<|message|>{EMPTY}? No.<|end|><|channel|>final<|message|>{FOUND}",
        f"<think>{FOUND}",
        f"<think>{FOUND}</think>",
        '{"why": "a rule", ' + FOUND[1:],
        {"content": "", "reasoning_content": FOUND},
        {"content": None, "reasoning": f"Not {EMPTY} but\n{FOUND}\n"},
        {"content": FOUND, "reasoning_content": EMPTY},
        {"content": [{"type": "thinking", "thinking": EMPTY}, {"type": "text", "text": FOUND}]},
    ],
)
def test_the_answer_is_found_among_thoughts_and_prose(message):
    assert texts(message) == [AWKWARD]


@pytest.mark.parametrize(
    "message",
    [
        "",
        f"<think>{EMPTY} is the default, but there is a rule",
        f"{EMPTY}?</think>There is one rule.",
        f"<think>{EMPTY}</think>{FOUND[:-9]}",
        f"The default is {EMPTY}. Mine: {FOUND[:-9]}",
        f"{FOUND}\nOtherwise I would have said {EMPTY}.",
        {"content": "", "reasoning_content": f"{EMPTY} would be wrong here."},
        {"content": "There is one rule.", "reasoning": EMPTY},
        pytest.param('{"a":' * 3000, id="deep"),
    ],
)
def test_a_draft_is_never_taken_for_the_answer(message):
    with pytest.raises(ModelError, match="not the JSON asked for"):
        texts(message)


def test_thoughts_that_were_cut_off_at_a_draft_are_no_answer():
    with pytest.raises(ModelError, match="max_output_tokens"):
        texts({"content": "", "reasoning_content": EMPTY}, "length")


def test_what_no_schema_held_to_strict_json_is_still_read():
    loose = '{"memories": [{"quote": "a", "text": "1. Tag\n2. Push \\ud83d", "kind": "procedure", "scope": "project"}]}'
    assert texts(loose) == ["1. Tag\n2. Push \ufffd"]


@pytest.mark.parametrize("name", ["openai/small", "hosted_vllm/small"])
def test_the_trial_sends_what_a_run_sends_and_both_read_an_answer_among_thoughts(nightcap, models, name):
    def reasoning(seen):
        if seen.body["response_format"]["type"] == "json_schema":
            return Answer("This response_format type is unavailable now", status=400)
        return Answer(body=completion({"content": "", "reasoning": json.dumps({"memories": [memory(RULE)]})}))

    models.use({"model": name})
    models.extract = reasoning
    try_model(Config(extract={"model": name, "api_base": models.server.url}), "extract")
    nightcap.session("one", RULE)
    assert outcomes(nightcap.run(day(1))) == {"one": "extracted"}
    assert nightcap.texts() == [RULE]
    tried, run = ((seen.system, seen.body | {"messages": None}) for seen in models.requests[1:4:2])
    assert tried == run
