"""A connection made by an earlier release is described as it is, and upgraded in place."""

import hashlib
import json

import pytest

from tests.agents.test_stores import opencode_2
from tests.connect.test_connect import write

MINE = {"hooks": [{"type": "command", "command": "mine"}]}


def approve(path, event, group):
    approved = group | {"event_name": event, "hooks": [group["hooks"][0] | {"async": False}]}
    digest = hashlib.sha256(json.dumps(approved, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    with path.with_name("config.toml").open("a") as config:
        config.write(f'[hooks.state."{path}:{event}:0:0"]\ntrusted_hash = "sha256:{digest}"\n')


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
    approve(path, "session_start", group)
    return path


def findings(nightcap, agent="codex"):
    checks = nightcap.json("doctor", code=None)["checks"]
    return [(check["state"], check["detail"]) for check in checks if check["check"] == agent]


def test_the_start_hook_keeps_its_approval_and_removing_gives_back_the_bytes(nightcap, hooks_file):
    newer = "the prompt hook, the failed-command hook, the subagent hook, "
    newer += "the hook before a call and the end-of-turn hook are"
    assert findings(nightcap) == [("warning", f"{newer} new in this version, and not added yet")]
    nightcap("connect", "--yes")
    assert findings(nightcap) == [("broken", f"{newer} not approved yet")]
    nightcap("connect", "--remove", "--yes")
    assert hooks_file.read_text() == f'{{ "hooks":{{"SessionStart":[{json.dumps(MINE)}]}} }}'


def test_a_kind_of_recall_that_is_off_is_no_fault(nightcap, hooks_file):
    nightcap("connect", "--yes")
    for name, event in (("PreToolUse", "pre_tool_use"), ("Stop", "stop")):
        approve(hooks_file, event, json.loads(hooks_file.read_text())["hooks"][name][0])
    nightcap.configure(recall={"prompt": False, "subagent": False})
    assert findings(nightcap) == [("broken", "the failed-command hook is not approved yet")]
    nightcap.configure(recall={"prompt": False, "subagent": False, "failure": False})
    assert [state for state, _ in findings(nightcap)] == ["ok"]


@pytest.mark.parametrize("in_use", ["default", "work"])
def test_hermes_s_shell_hook_is_said_to_miss_the_tui_and_gives_way_to_the_plugin(nightcap, in_use):
    folder, mine = nightcap.user / ".hermes", "model: x  # mine\n"
    command = f"{nightcap.command[0]} context --hook hermes --home {nightcap.home}"
    added = f"hooks:\n  pre_llm_call:\n  - command: {command}\n    timeout: 10\n"
    config = write(folder / "config.yaml", mine + added)
    record = {"agent": "hermes", "folder": str(folder), "home": str(nightcap.home), "command": command}
    state = [record | {"patches": [{"new": added, "old": ""}]}]
    write(nightcap.home / "connections.json", json.dumps({"version": 1, "state": state}))
    assert findings(nightcap, "hermes") == [("broken", "the hook is from an earlier version, and not approved")]
    approval = {"event": "pre_llm_call", "command": command}
    write(folder / "shell-hooks-allowlist.json", json.dumps({"approvals": [approval]}))
    ((state, detail),) = findings(nightcap, "hermes")
    assert state == "warning" and "`hermes --tui`" in detail

    (folder / "profiles/work").mkdir(parents=True)
    write(folder / "active_profile", f"{in_use}\n")
    assert ("profiles/work, which it uses now" in str(findings(nightcap, "hermes"))) == (in_use == "work")
    nightcap("connect", "hermes", "--yes")
    assert [state for state, _ in findings(nightcap, "hermes")] == ["ok"] * (1 + (in_use == "work"))
    assert "pre_llm_call" not in config.read_text()
    nightcap("connect", "--remove", "--yes")
    assert config.read_text() == mine


def test_an_earlier_opencode_plugin_is_broken_once_opencode_2_is_in_use(nightcap):
    nightcap("connect", "opencode", "--yes")
    plugin = nightcap.user / ".config/opencode/plugins/nightcap.js"
    plugin.write_text(plugin.read_text().partition("export default")[0])
    assert [state for state, _ in findings(nightcap, "opencode")] == ["warning"]
    opencode_2(nightcap.user / ".local/share/opencode", nightcap.project)
    ((state, detail),) = findings(nightcap, "opencode")
    assert state == "broken" and "OpenCode 2 does not load" in detail
    nightcap("connect", "opencode", "--yes")
    assert [state for state, _ in findings(nightcap, "opencode")] == ["ok"]
