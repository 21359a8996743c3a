"""The cli back ends, with small stand-ins for the programs."""

import json
import os
import select
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from pipeline.config import ModelConfig
from pipeline.models import open_model
from pipeline.models.base import Fatal, ModelError, Transient
from pipeline.models.catalog import UNKNOWN_PRICES, prices
from pipeline.models.programs.process import complaint
from tests.models.test_models import EDIT, QUESTION

both = pytest.mark.parametrize("name", ["codex", "claude"])


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a shell script on the PATH under an agent's name, and open it as a model."""

    def install(name, script, **settings):
        path = tmp_path / name
        path.write_text(f'#!/bin/sh\n[ "$1" = debug ] && exec echo \'{{"models": []}}\'\n{script}\n')
        path.chmod(0o755)
        return open_model(ModelConfig(model=f"cli/{name}", **settings))

    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    return install


def printing(*events):
    return "cat <<'END'\n" + "\n".join(map(json.dumps, events)) + "\nEND"


def answering(name, text):
    if name == "claude":
        return printing({"type": "result", "result": text})
    return printing(
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}}, {"type": "turn.completed"}
    )


def failing(name, text):
    if name == "claude":
        return printing({"type": "result", "is_error": True, "result": text}) + "\nexit 1"
    return printing({"type": "turn.failed", "error": {"message": text}}) + "\nexit 1"


@both
def test_the_program_gets_a_marked_prompt_in_an_empty_folder_and_no_stray_key(name, program, tmp_path, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(variable, "dummy-key")
    look = f'(pwd; echo "$NIGHTCAP_INTERNAL$ANTHROPIC_API_KEY$CODEX_API_KEY"; ls -A; cat) > {tmp_path}/seen'
    assert program(name, f"{look}\n{answering(name, 'Hello')}").complete(QUESTION).message.content == "Hello"
    folder, marker, first, *_ = (tmp_path / "seen").read_text().splitlines()
    assert (marker, first) == ("1", "<nightcap-task>")
    assert not Path(folder).parent.exists()


@both
def test_tool_calls_come_from_structured_output_and_prose_is_a_failure(name, program):
    calls = {"text": "", "tool_calls": [{"name": "view", "arguments": {"path": "a", "from_line": None}}]}
    (call,) = program(name, answering(name, json.dumps(calls))).complete(EDIT).message.tool_calls
    assert (call.name, call.arguments) == ("view", '{"path": "a"}')
    with pytest.raises(ModelError, match="I filed them"):
        program(name, answering(name, "I filed them")).complete(EDIT)


@both
@pytest.mark.parametrize(
    ("said", "kind", "advice"),
    [
        ("You’ve hit your usage limit. Try again later.", Fatal, "quota is spent"),
        ("You've hit your weekly limit · resets 3pm", Fatal, "quota is spent"),
        ("Not logged in · Please run /login", Fatal, "is not logged in"),
        ("error: unknown option '--safe-mode'", Fatal, "Upgrade"),
        ("API Error: 529 Overloaded", Transient, "busy"),
        ("Something odd", ModelError, "Something odd"),
    ],
)
def test_what_the_program_complains_of_decides_the_error(name, program, said, kind, advice):
    for script in (failing(name, said), f'echo "{said}" >&2; exit 1'):
        with pytest.raises(ModelError, match=advice) as caught:
            program(name, script).complete(QUESTION)
        assert type(caught.value) is kind


@pytest.fixture
def pipe(tmp_path):
    """Reading this ends only when every process that has it open is gone."""
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@both
@pytest.mark.parametrize("hangs", [True, False])
def test_no_child_outlives_the_call(name, program, pipe, hangs):
    script = f"exec 3>{pipe}; sleep 600 & echo started >&3\n" + ("wait" if hangs else answering(name, "Hello"))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        # A busy machine may need longer to get as far as starting the child.
        for seconds in (0.3, 2, 20) if hangs else (60,):
            with pytest.raises(Transient, match="timed out") if hangs else nullcontext():
                program(name, script, timeout_seconds=seconds).complete(QUESTION)
            if said := reader.read(100):
                break
        assert said == b"started\n"
        assert select.select([reader], [], [], 60)[0] and reader.read(100) == b""


def test_no_child_or_folder_outlives_our_own_death(program, pipe):
    program("claude", f"exec 3>{pipe}; sleep 600 & pwd >&3; wait")
    call = """
from pipeline.config import Config
from pipeline.health import trial
trial.try_model(Config(extract={"model": "cli/claude"}), "extract")
"""
    with subprocess.Popen([sys.executable, "-c", call]) as caller, pipe.open() as reader:
        folder = Path(reader.readline().strip())
        caller.kill()
        assert reader.read() == ""
    assert not folder.exists()


@pytest.mark.parametrize("save", ["echo new > auth.json", "echo new > draft; mv draft auth.json"])
def test_a_login_that_codex_refreshes_reaches_the_person_s_own_file(program, save):
    login = Path.home() / ".codex" / "auth.json"
    login.parent.mkdir()
    login.write_text("old\n")
    script = f'cd "$CODEX_HOME"; grep -q old auth.json || exit 1; {save}\n{answering("codex", "Hello")}'
    program("codex", script).complete(QUESTION)
    assert login.read_text() == "new\n"


@pytest.mark.parametrize(("name", "advice"), [("cli/codex", "not on the PATH"), ("cli/vim", "cli/codex or cli/claude")])
def test_a_missing_program_is_fatal(name, advice, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Fatal, match=advice):
        open_model(ModelConfig(model=name)).complete(QUESTION)


def codex_file(name, text):
    path = Path.home() / ".codex" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "said",
    [
        "You've hit your 5-hour limit · resets 3pm",
        "You’ve hit your monthly spend limit. Run /login to switch accounts",
        "You've reached your Opus limit",
        "You’re out of usage credits",
        "You're out of extra usage",
        "Your org is out of usage · contact your admin",
        "Your seat type doesn’t include usage",
        "Your usage allocation has been disabled by your admin",
        "This model requires usage credits",
        "5-hour limit reached ∙ resets 2am",
        "Your workspace is out of credits. Add credits to continue.",
        "You hit your spend cap set in your workspace.",
        "To use Codex with your ChatGPT plan, upgrade to Plus",
    ],
)
@pytest.mark.parametrize("status", [None, 429])
def test_a_subscription_s_limit_stops_the_run(said, status):
    error = complaint("claude", said, status)
    assert (type(error), error.cause[:18], error.free) == (Fatal, "the quota is spent", True)


@pytest.mark.parametrize("another_refreshed", [True, False])
def test_a_lost_race_to_refresh_the_login_is_tried_again_once(program, tmp_path, another_refreshed):
    login = codex_file("auth.json", '{"tokens": "old"}')
    lost = failing("codex", "Your refresh token was already used. Please log out and sign in again.")
    refresh = f"""echo '{{"tokens": "new"}}' > {login}""" if another_refreshed else ":"
    script = f"echo >> {tmp_path}/calls\nif grep -q old {login}; then {refresh}\n{lost}\nfi\n{answering('codex', 'Hi')}"
    if another_refreshed:
        assert program("codex", script).complete(QUESTION).message.content == "Hi"
    else:
        with pytest.raises(Fatal, match="not logged in"):
            program("codex", script).complete(QUESTION)
    assert (tmp_path / "calls").read_text() == "\n" * (1 + another_refreshed)


@pytest.mark.parametrize(
    ("login", "settings", "name", "dollars"),
    [
        ({"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"}, "", "cli/codex/gpt-5.4-mini", (0.75, 4.5)),
        ({"OPENAI_API_KEY": "dummy"}, 'model = "gpt-5.4"', "cli/codex", (2.5, 15)),
        ({"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"}, "", "cli/codex", UNKNOWN_PRICES),
        ({"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"}, 'model_provider = "ollama"', "cli/codex", (0, 0)),
        ({"auth_mode": "chatgpt", "OPENAI_API_KEY": "dummy"}, "", "cli/codex/gpt-5.4", (0, 0)),
        ([], "", "cli/codex/gpt-5.4", (0, 0)),
    ],
)
def test_codex_costs_dollars_only_when_its_login_is_a_key(login, settings, name, dollars):
    codex_file("auth.json", json.dumps(login))
    codex_file("config.toml", settings)
    assert prices(ModelConfig(model=name)) == pytest.approx(dollars)
