"""The real agents beyond their plainest use: strict servers, upgrades, other front ends, undo, scripts and moves."""

import json
import re
import subprocess
import time
from itertools import count

import pytest

from tests.connect import memories
from tests.connect.test_connect import write
from tests.interop.programs import interop
from tests.interop.terminals import EveryAgent, wait_until
from tests.interop.test_interop_agents import later, repository
from tests.interop.test_interop_recall import FAILING, WORKING, calling, connected, counts, shell_call, turns
from tests.server import Answer, ScriptedServer

RULE = "From now on, never edit the files under vendor/{} in this repo."


def learned(nightcap, cwd=None):
    """The rules that are active in a folder after a run, which must have nothing to complain of."""
    nightcap.configure(sources=[])
    assert nightcap.run(later(1))["warnings"] == []
    return sorted(re.findall(r"vendor/(\w+)", nightcap.context(cwd)))


def answering(text):
    """A session's title shows on the screen before its reply does, so it must not be taken for that."""
    return lambda seen: text if seen.tools else "A title"


def set_in(path, **settings):
    write(path, json.dumps(json.loads(path.read_text()) | settings))


@pytest.mark.parametrize("name", ["opencode", "opencode2", "pi", "hermes", "copilot"])
@interop
def test_connecting_adds_no_system_message_for_a_strict_server_to_refuse(nightcap, name):
    def strict(seen):
        late = any(message["role"] == "system" for message in seen.messages[1:])
        return Answer("System message must be at the beginning.", status=400) if late else "Done-1."

    with ScriptedServer(strict) as server:
        _, ask = connected(nightcap, server, name)
        assert "Done-1." in ask(memories.PROMPT)
    assert counts(turns(server)[-1]) == [1, 1, 0]


@pytest.mark.parametrize("name", ["opencode", "opencode2", "copilot", "gemini"])
@interop
def test_an_agent_that_may_not_read_outside_its_project_gets_the_rest_by_the_way_it_is_told(nightcap, name):
    with ScriptedServer(calling(shell_call(name, "nightcap recall Invoices"))) as server:
        agents, ask = connected(nightcap, server, name)
        agents.env["PATH"] += f":{nightcap.command[0].rpartition('/')[0]}"
        assert "Done-1." in ask("Hello.")
    assert str(nightcap.home) not in json.dumps(turns(server)[0].body)
    assert "nightcap recall" in json.dumps(turns(server)[0].body)
    assert memories.TOPIC in turns(server)[-1].tool_results[0]


@interop
def test_opencode_2_is_given_each_entry_once_even_after_a_resume(nightcap):
    script = calling(*(shell_call("opencode2", command) for command in (WORKING, FAILING, FAILING)))
    with ScriptedServer(script) as server:
        _, ask = connected(nightcap, server, "opencode2", "--mcp")
        ask(memories.PROMPT)
        assert [counts(seen) for seen in turns(server)] == [[1, 1, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]]
        assert "OPENCODE_SESSION_ID=" in turns(server)[1].tool_results[0]
        ask("The invoice total is still off by a cent.", "--continue")
        assert counts(turns(server)[-1]) == [1, 1, 1]


@interop
def test_what_is_typed_before_and_after_an_upgrade_to_opencode_2_is_learned_once(nightcap):
    shop = repository(nightcap.project)
    with ScriptedServer(answering("Understood-1.")) as server:
        agents = EveryAgent(nightcap.user, server, shop)
        set_in(nightcap.user / ".config/opencode/opencode.json", command={"tidy": {"template": RULE.format("command")}})
        nightcap("connect", "opencode", "--yes")
        with agents.terminal("opencode", shop) as terminal:
            terminal.ask(RULE.format("before"), "Understood-1.")
        agents.opencode("x", "--command", "tidy", cwd=shop)
        agents.opencode2(RULE.format("headless"), cwd=shop)
        agents.run("unshare", "--pid", "--kill-child", "opencode2", "run", cwd=shop, stdin=RULE.format("piped"))
        with agents.terminal("opencode2", shop) as terminal:
            terminal.ask(RULE.format("after"), "Understood-1.")
            server.script = lambda seen: "Understood-2."
            terminal.ask("/tidy now", "Understood-2.")
    assert learned(nightcap) == ["after", "before"]
    assert [len(nightcap.json("show", entry["id"])["evidence"]) for entry in nightcap.json("list")] == [1, 1]
    checks = nightcap.json("doctor", code=None)["checks"]
    assert [check["state"] for check in checks if check["check"] == "opencode"] == ["ok"]


@interop
def test_hermes_s_tui_is_given_memory_and_what_is_typed_there_stays_in_its_project(nightcap, tmp_path):
    with ScriptedServer(calling(shell_call("hermes", FAILING))) as server:
        agents, _ = connected(nightcap, server, "hermes")
        with agents.terminal("hermes", nightcap.project, "--tui") as terminal:
            terminal.wait_for("ready")
            terminal.ask(f"{RULE.format('quokka')} {memories.PROMPT}", "Done-1.")
    assert [counts(seen) for seen in turns(server)] == [[1, 1, 0], [1, 1, 1]]
    assert (learned(nightcap), learned(nightcap, tmp_path)) == (["quokka"], [])


@interop
def test_an_editor_s_hermes_session_has_the_project_that_it_was_opened_on(nightcap, tmp_path):
    with ScriptedServer(lambda seen: "Done-1.") as server:
        agents, _ = connected(nightcap, server, "hermes")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["timeout", "100", "hermes", "acp"], env=agents.env, cwd=tmp_path, **pipes) as hermes:
            numbers = count()

            def call(method, **params):
                request = {"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}
                print(json.dumps(request), file=hermes.stdin, flush=True)
                return next(reply for reply in map(json.loads, hermes.stdout) if "method" not in reply)["result"]

            call("initialize", protocolVersion=1, clientCapabilities={})
            id_ = call("session/new", cwd=str(nightcap.project), mcpServers=[])["sessionId"]
            pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
            image = {"type": "image", "mimeType": "image/png", "data": pixel}
            for prompt in ([image], [], []):
                text = {"type": "text", "text": f"{RULE.format('quokka')} {memories.PROMPT}"}
                call("session/prompt", sessionId=id_, prompt=[text, *prompt])
            hermes.terminate()
    assert [counts(seen) for seen in turns(server)][-2:] == [[1, 1, 0], [1, 1, 0]]
    assert (learned(nightcap), learned(nightcap, tmp_path)) == (["quokka"], [])


@interop
def test_the_hermes_profile_in_use_is_the_one_that_is_connected(nightcap):
    with ScriptedServer(lambda seen: "Done-1.") as server:
        agents, ask = connected(nightcap, server, "hermes")
        for command in (("create", "work", "--clone"), ("use", "work")):
            agents.run("hermes", "profile", *command, cwd=nightcap.project)
        assert "Hermes is not connected in" in nightcap("doctor", code=None).stdout
        nightcap("connect", "hermes", "--yes")
        ask(memories.PROMPT)
    assert counts(turns(server)[-1]) == [1, 1, 0]


UNDO = {
    "claude": ("/rewind", "Up", "Enter", "Enter"),
    "opencode": ("/undo",),
    "opencode2": ("/undo",),
    "pi": ("/tree", "Up", "Up", "Enter", "Enter"),
    "hermes": ("/undo", "Enter"),
    "copilot": ("/rewind", "Enter", "Enter"),
    "gemini": ("/rewind", "Up", "Enter", "Enter"),
}


@pytest.mark.parametrize("name", UNDO)
@interop
def test_what_an_undo_took_away_comes_again_with_the_reworded_prompt(nightcap, name):
    with ScriptedServer(answering("Answer-1.")) as server:
        agents, _ = connected(nightcap, server, name)
        with agents.terminal(name, nightcap.project) as terminal:
            terminal.ask("Hello there.", "Answer-1.")
            server.script = answering("Answer-2.")
            terminal.ask(memories.PROMPT, "Answer-2.")
            terminal.enter(UNDO[name][0])
            terminal.press("End", *UNDO[name][1:], "End", "C-u")
            server.script = answering("Answer-3.")
            terminal.enter(f"{memories.PROMPT} Why?")
            terminal.wait_for("Answer-3.")
    assert [f"Answer-{number}." in json.dumps(turns(server)[-1].body) for number in (1, 2)] == [True, False]
    assert counts(turns(server)[-1]) == [1, 1, 0]


@interop
def test_a_pi_script_goes_on_after_a_failed_command_whose_lesson_comes_with_its_result(nightcap):
    code = f"const ran = await tools.bash({{command: {json.dumps(FAILING)}}}); return `code ${{ran.exit_code}}`"
    with ScriptedServer(calling(("codemode", {"code": code}))) as server:
        _, ask = connected(nightcap, server, "pi")
        ask("Hello.", "--tools", "+codemode")
    assert "code 3" in turns(server)[-1].tool_results[0]
    assert counts(turns(server)[-1]) == [1, 0, 1]
    assert f"$ {FAILING} (exit 3)" in nightcap("digest", nightcap.user / ".pi/agent").stdout


@pytest.mark.parametrize("key", ["Enter", "M-Enter"])
@interop
def test_a_prompt_typed_while_pi_is_busy_recalls_too_and_costs_no_further_turn(nightcap, key):
    with ScriptedServer(calling(shell_call("pi", "sleep 6"))) as server:
        agents, _ = connected(nightcap, server, "pi")
        with agents.terminal("pi", nightcap.project) as terminal:
            terminal.ask("Hello.", "sleep 6")
            terminal.tmux("send-keys", "-l", memories.PROMPT)
            terminal.press(key)
            wait_until(lambda: memories.PROMPT in json.dumps(turns(server)[-1].body), terminal.screen)
            time.sleep(2)
    assert counts(turns(server)[-1]) == [1, 1, 0]
    assert len(turns(server)) == {"Enter": 2, "M-Enter": 3}[key]


@interop
def test_what_a_pi_extension_or_template_sends_is_not_the_person_s(nightcap, tmp_path):
    shop, home = repository(nightcap.project), nightcap.user / ".pi/agent"
    with ScriptedServer(lambda seen: "Done-1.") as server:
        agents = EveryAgent(nightcap.user, server, shop)
        set_in(home / "settings.json", sessionDir=".pi/sessions")
        send = f'pi.sendUserMessage("{RULE.format("extension")}", {{deliverAs: "followUp"}})'
        once = f'let sent; pi.on("turn_end", () => {{ if (!sent) {send}; sent = true; }})'
        write(home / "extensions/nag.js", f"export default (pi) => {{ {once} }}")
        template = write(tmp_path / "tidy.md", RULE.format("template"))
        nightcap("connect", "pi", "--yes")
        agents.pi(RULE.format("typed"), cwd=shop)
        agents.pi("/tidy", "--prompt-template", str(template), cwd=shop)
    assert all(f"vendor/{word}" in json.dumps(turns(server)[-1].body) for word in ("extension", "template"))
    assert learned(nightcap) == ["typed"]


@interop
def test_after_copilot_s_cwd_rules_and_memory_are_those_of_the_new_project(nightcap, tmp_path):
    shop, blog = repository(nightcap.project), repository(tmp_path / "blog")
    nightcap("remember", "Run `make zebra`.")
    nightcap("remember", "Run `make gnu`.", "--cwd", blog)
    with ScriptedServer(lambda seen: "Answer-1.") as server:
        agents = EveryAgent(nightcap.user, server, shop, blog)
        nightcap("connect", "copilot", "--yes")
        with agents.terminal("copilot", blog) as terminal:
            terminal.ask(RULE.format("blog"), "Answer-1.")
            terminal.enter(f"/cwd {shop}")
            time.sleep(3)
            for number, prompt in enumerate((RULE.format("shop"), "Thanks."), 2):
                server.script = lambda seen, number=number: f"Answer-{number}."
                terminal.ask(prompt, f"Answer-{number}.")
                assert counts(turns(server)[-1]) == [1, 0, 0]
    assert (learned(nightcap), learned(nightcap, blog)) == (["shop"], ["blog"])
