"""`nightcap init`, by flags and on a terminal."""

import json
import os
import pty
import subprocess
import tomllib
from contextlib import suppress
from unittest.mock import patch

import pytest
from dotenv import dotenv_values

from pipeline.config import Config, load_config, load_keys
from pipeline.health.trial import try_model
from pipeline.home.paths import Home
from pipeline.models.base import ModelError
from tests.schedule.test_schedule import add_program
from tests.server import Answer, ScriptedServer


def capable(seen):
    if not seen.tools:
        return '{"memories": []}'
    return "Memory" if seen.tool_results else Answer(calls=[("view", {"path": "MEMORY.md"})])


def saved(nightcap):
    return tomllib.loads((nightcap.home / "config.toml").read_text())


def test_openai_is_saved_with_its_key_kept_private_and_what_is_saved_passes_the_trial(nightcap):
    key = "dummy 'key' $HOME #1"
    with ScriptedServer(capable) as server:
        env = {"OPENAI_API_KEY": key, "OPENAI_BASE_URL": server.url, "CODEX_HOME": "/somewhere/my codex"}
        done = nightcap("init", "--provider", "openai", "--no-check", env=env)
        with patch.dict(os.environ):
            load_keys(Home(nightcap.home))
            for phase in saved(nightcap):
                try_model(load_config(Home(nightcap.home)), phase)
    assert [seen.model for seen in server.requests] == ["gpt-5.4-mini", "gpt-5.4", "gpt-5.4"]
    assert saved(nightcap) == {
        "extract": {"model": "openai/gpt-5.4-mini", "effort": "low"},
        "consolidate": {"model": "openai/gpt-5.4"},
    }
    assert dotenv_values(nightcap.home / "env", interpolate=False) == env
    assert (nightcap.home / "env").stat().st_mode & 0o777 == 0o600
    assert server.url in done.stdout
    assert key not in done.stdout
    assert done.stderr == ""


def test_a_new_choice_keeps_comments_and_other_settings_but_not_the_old_model_s(nightcap):
    nightcap.home.mkdir()
    (nightcap.home / "config.toml").write_text(
        '# Mine\nidle_hours = 2\n[extract]\nmodel = "openai/old"\neffort = "low"\nattempts = 5 # flaky\n'
    )
    with ScriptedServer(capable) as server:
        flags = ("--provider", "local", "--api-base", server.url, "--model", "Qwen/small", "--consolidate-model", "big")
        result = nightcap.json("init", *flags, env={"OPENAI_API_KEY": "dummy-key"})
    assert saved(nightcap) == {
        "idle_hours": 2,
        "extract": {"model": "openai/Qwen/small", "api_base": server.url, "attempts": 5},
        "consolidate": {"model": "openai/big", "api_base": server.url},
    }
    assert all(comment in (nightcap.home / "config.toml").read_text() for comment in ("# Mine", "# flaky"))
    assert (result["extract"]["sends_to"], result["saved"]) == (server.url, [])
    nightcap("init", "--provider", "builtin")
    assert saved(nightcap)["consolidate"] == {"model": "builtin"}


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("Sure!", "not the JSON asked for"),
        ('{"memories": [{"text": "Use tabs."}]}', "quote Field required"),
        ('{"memories": []}', "no usable tool call"),
        (Answer(status=401), "key was refused"),
    ],
)
def test_a_failed_trial_says_why(answer, problem):
    with ScriptedServer(lambda seen: answer) as server, pytest.raises(ModelError, match=problem):
        for phase in ("extract", "consolidate"):
            try_model(Config(**{phase: {"model": "openai/small", "api_base": server.url}}), phase)


def test_a_failed_trial_saves_nothing(nightcap):
    assert (
        "ANY_KEY is not set"
        in nightcap(
            "init", "--provider", "openai", "--api-base", "http://127.0.0.1:1", "--api-key-env", "ANY_KEY", code=1
        ).stderr
    )
    assert not nightcap.home.exists()


def test_without_a_trial_a_missing_key_is_reported(nightcap):
    assert "OPENAI_API_KEY is not set" in nightcap("init", "--provider", "openai", "--no-check").stdout


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("", "--provider"),
        ("--provider local --model small", "--api-base"),
        ("--provider litellm", "--model"),
        ("--model small --api-base localhost:1", "--api-base"),
        ("--provider openai --api-key-env sk-dummy", "not the key itself"),
        ("--model nonesuch", "no known provider"),
        ("--provider builtin --model small", "takes no"),
    ],
)
def test_flags_that_do_not_add_up_are_bad_usage(nightcap, flags, advice):
    assert advice in nightcap("init", *flags.split(), code=2).stderr
    assert not nightcap.home.exists()


def on_a_terminal(nightcap, typed, *flags, **env):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [*nightcap.command, "init", *flags]
    subprocess.run(command, stdin=theirs, stdout=theirs, env=nightcap.env | env, timeout=120, check=True)
    os.close(theirs)
    screen = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    return screen


def test_a_model_that_calls_no_tools_is_offered_for_phase_1_with_the_built_in_phase_2(nightcap):
    with ScriptedServer(lambda seen: Answer("no tools here", status=400) if seen.tools else capable(seen)) as server:
        flags = ("--api-base", server.url, "--model", "small")
        assert "add --consolidate-model builtin" in nightcap("init", *flags, code=1).stderr
        assert not nightcap.home.exists()
        assert b"no tools here" in on_a_terminal(nightcap, "y\ny\n", *flags)
    reader = {"model": "openai/small", "api_base": server.url}
    assert saved(nightcap) == {"extract": reader, "consolidate": {"model": "builtin"}}


def test_on_a_terminal_it_asks_and_offers_only_what_is_installed(nightcap, tmp_path):
    with ScriptedServer(capable) as server:
        screen = on_a_terminal(nightcap, f"99\nlocal\n{server.url}\nsmall\n\ny\n", "--no-check", PATH=str(tmp_path))
    assert b"llama.cpp" in screen
    assert b"an API key: gpt-5.4-mini, then gpt-5.4" in screen
    assert b"Codex login" not in screen
    assert saved(nightcap)["consolidate"] == {"model": "openai/small", "api_base": server.url}


@pytest.mark.parametrize(("settings", "model"), [("", "cli/codex/gpt-6-luna"), ('model_provider = "x"', "cli/codex")])
def test_codex_reads_sessions_with_a_current_small_model_of_its_default_provider(nightcap, settings, model):
    listed = [
        {"slug": "gpt-6-astra", "visibility": "list"},
        {"slug": "gpt-5-mini", "visibility": "list", "upgrade": {"model": "gpt-6-luna"}},
        {"slug": "gpt-7-luna", "visibility": "hide"},
        {"slug": "gpt-6-luna", "visibility": "list", "upgrade": None},
    ]
    path = add_program(nightcap, "codex", f"#!/bin/sh\necho '{json.dumps({'models': listed})}'\n")
    (nightcap.user / ".codex").mkdir()
    (nightcap.user / ".codex/config.toml").write_text(settings)
    (nightcap.user / ".codex/auth.json").write_text('{"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"}')
    said = nightcap("init", "--provider", "codex", "--no-check", env={"PATH": f"{path.parent}:/usr/bin:/bin"}).stdout
    assert saved(nightcap) == {"extract": {"model": model, "effort": "low"}, "consolidate": {"model": "cli/codex"}}
    assert ("billed by the token" in said) == (not settings)


def test_a_model_of_unknown_price_is_pointed_out_until_it_has_a_base_model(nightcap):
    init = ("init", "--model", "azure/mine", "--api-key-env", "MY_KEY", "--no-check")
    assert "price is not known" in nightcap(*init).stdout
    assert "price is not known" not in nightcap(*init, "--base-model", "azure/gpt-5.4").stdout
    assert saved(nightcap)["extract"]["base_model"] == "azure/gpt-5.4"


def test_it_points_out_when_there_will_be_no_sessions_to_read(nightcap):
    assert "Sessions may be missed" in nightcap("init", "--provider", "builtin").stdout
    nightcap.configure()
    nightcap.session("one", "hello")
    assert "Sessions may be missed" not in nightcap("init", "--provider", "builtin").stdout
