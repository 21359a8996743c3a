"""A connection made by version 0.1.0, which had only a start hook, is upgraded in place."""

import hashlib
import json

import pytest

from tests.connect.test_connect import write

MINE = {"hooks": [{"type": "command", "command": "mine"}]}


@pytest.fixture
def hooks_file(nightcap):
    """Codex as that version connected it. The person approved the hook, and later added one of their own."""
    path, command = (
        nightcap.user / ".codex/hooks.json",
        f"{nightcap.command[0]} context --hook codex --home {nightcap.home}",
    )
    handler = {"type": "command", "command": command, "timeout": 10}
    group = {"matcher": "startup|clear|compact", "hooks": [handler]}
    write(path, f'{{ "hooks":{{"SessionStart":[{json.dumps(group)}, {json.dumps(MINE)}]}} }}')
    record = {"agent": "codex", "folder": str(path.parent), "home": str(nightcap.home), "command": command}
    record |= {"native": False, "patches": [{"new": f"{json.dumps(group)}, ", "old": ""}], "made": []}
    write(nightcap.home / "connections.json", json.dumps({"version": 1, "state": [record]}))
    approved = group | {"event_name": "session_start", "hooks": [handler | {"async": False}]}
    digest = hashlib.sha256(json.dumps(approved, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    write(
        path.with_name("config.toml"), f'[hooks.state."{path}:session_start:0:0"]\ntrusted_hash = "sha256:{digest}"\n'
    )
    return path


def findings(nightcap):
    checks = nightcap.json("doctor", code=None)["checks"]
    return [(check["state"], check["detail"]) for check in checks if check["check"] == "codex"]


def test_the_start_hook_keeps_its_approval_and_removing_gives_back_the_bytes(nightcap, hooks_file):
    newer = "the prompt hook, the failed-command hook and the subagent hook are"
    assert findings(nightcap) == [("warning", f"{newer} new in this version, and not added yet")]
    nightcap("connect", "--yes")
    assert findings(nightcap) == [("broken", f"{newer} not approved yet")]
    nightcap("connect", "--remove", "--yes")
    assert hooks_file.read_text() == f'{{ "hooks":{{"SessionStart":[{json.dumps(MINE)}]}} }}'


def test_a_kind_of_recall_that_is_off_is_no_fault(nightcap, hooks_file):
    nightcap("connect", "--yes")
    nightcap.configure(recall={"prompt": False, "subagent": False})
    assert findings(nightcap) == [("broken", "the failed-command hook is not approved yet")]
    nightcap.configure(recall={"prompt": False, "subagent": False, "failure": False})
    assert [state for state, _ in findings(nightcap)] == ["ok"]
