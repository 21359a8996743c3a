"""What a timer's run is given, and trying models with only that."""

import plistlib
import sys

import pytest
from dotenv import dotenv_values

from pipeline.__main__ import main
from pipeline.config import Config
from pipeline.health.trial import check_sandbox
from tests.models.test_programs import answering, failing
from tests.schedule.test_schedule import add_program, add_schedulers

NETWORK = {
    "HTTPS_PROXY": "http://ana:made-up@127.0.0.1:1",
    "no_proxy": "localhost",
    "SSL_CERT_FILE": "/somewhere/ca.pem",
    "NODE_EXTRA_CA_CERTS": "/somewhere/ca.pem",
    "GIT_SSH_COMMAND": "ssh -i 'my key'",
}


@pytest.fixture(autouse=True)
def schedulers(nightcap):
    add_schedulers(nightcap)


def launchd_job(nightcap, **env):
    (text,) = nightcap.json("schedule", "launchd", env=env)["files"].values()
    return plistlib.loads(text.encode())


@pytest.mark.parametrize("command", ["init --provider openai --no-check", "schedule cron"])
def test_proxies_and_certificates_are_saved_in_the_private_file_alone(nightcap, command):
    done = nightcap(*command.split(), env=NETWORK)
    assert dotenv_values(nightcap.home / "env") == NETWORK
    assert (nightcap.home / "env").stat().st_mode & 0o777 == 0o600
    assert [path.name for path in nightcap.user.rglob("*") if path.is_file() and b"made-up" in path.read_bytes()] == [
        "env"
    ]
    assert "made-up" not in done.stdout + done.stderr


def test_a_launchd_job_knows_its_user_and_is_not_throttled(nightcap):
    job = launchd_job(nightcap, USER="ana")
    assert job["EnvironmentVariables"].items() >= {"USER": "ana", "LOGNAME": "ana"}.items()
    assert "ProcessType" not in job


@pytest.mark.parametrize(
    ("socket", "kept"),
    [
        ("/run/user/1000/keyring/ssh", True),
        ("/tmp/ssh-XXXXabc/agent.123", False),
        ("/private/tmp/com.apple.launchd.abc/Listeners", False),
    ],
)
def test_the_ssh_agent_is_passed_on_only_if_it_outlives_this_login(nightcap, socket, kept):
    assert ("SSH_AUTH_SOCK" in launchd_job(nightcap, SSH_AUTH_SOCK=socket)["EnvironmentVariables"]) == kept


def test_a_model_that_works_only_in_the_shell_fails_its_trial(nightcap):
    refusing, answer = failing("claude", "Not logged in"), answering("claude", '{"memories": []}')
    add_program(nightcap, "claude", f'#!/bin/sh\nif [ -z "$MY_LOGIN" ]; then\n{refusing}\nfi\n{answer}\n')
    shell = {"MY_LOGIN": "1"}
    init = ("init", "--provider", "claude", "--consolidate-model", "builtin")
    said = nightcap(*init, env=shell, code=1).stderr
    assert "not logged in" in said
    assert str(nightcap.home / "env") in said

    def doctor():
        return [c["state"] for c in nightcap.json("doctor", env=shell, code=None)["checks"] if c["check"] == "model"]

    nightcap(*init, "--no-check")
    assert doctor() == ["broken", "ok"]
    (nightcap.home / "env").write_text("MY_LOGIN=1\n")
    assert doctor() == ["ok", "ok"]


def test_on_macos_doctor_says_that_command_checks_do_not_run(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    (found,) = check_sandbox(Config())
    assert "no sandbox for macOS. Command checks do not run" in found.detail
    assert "bubblewrap" not in found.detail + found.fix


def test_on_windows_the_command_says_to_use_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="WSL"):
        main()
