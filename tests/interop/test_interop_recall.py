"""Each real agent is given the summary and what is recalled, once, against a scripted model."""

import json
import re
import shutil

import pytest

from pipeline.agents import NAMES, agent_named
from tests.connect import memories
from tests.interop.programs import interop
from tests.interop.terminals import EveryAgent
from tests.interop.test_interop_agents import later, repository
from tests.server import Answer, ScriptedServer

FAILING = f"echo {memories.ERROR}; exit 3"
WORKING = f"echo {memories.ERROR}; env"
TASK = "Survey the invoice totals, child."
FLAGS = {
    "codex": ["--sandbox", "danger-full-access"],
    "claude": ["--allowedTools", "Bash"],
    "hermes": ["--yolo"],
}
RESUME = {"codex": ["resume", "--last"], "gemini": ["--resume", "latest"]}
DESCRIBED = {"description": "Survey", "prompt": TASK}
SPAWN = {"task_name": "look", "message": TASK}
SUBAGENT_CALLS = {
    "codex": ("collaboration.spawn_agent", SPAWN | {"fork_turns": "none"}),
    "codex-forked": ("collaboration.spawn_agent", SPAWN),
    "claude": ("Agent", DESCRIBED | {"subagent_type": "general-purpose"}),
    "hermes": ("delegate_task", {"goal": TASK}),
    "opencode": ("task", DESCRIBED | {"subagent_type": "general"}),
    "opencode2": ("subagent", DESCRIBED | {"agent": "general"}),
    "copilot": ("task", DESCRIBED | {"name": "look", "agent_type": "explore", "mode": "sync"}),
}


def shell_call(name, command):
    described = {"command": command, "description": "Build"}
    return {
        "codex": ("exec_command", {"cmd": command}),
        "claude": ("Bash", described),
        "hermes": ("terminal", {"command": command}),
        "opencode2": ("shell", {"command": command}),
        "pi": ("bash", {"command": command}),
        "gemini": ("run_shell_command", described),
    }.get(name, ("bash", described))


def turns(server):
    """The requests of conversations. The programs also ask for titles."""
    return [seen for seen in server.requests if seen.tools and "task title" not in str(seen.messages[-1])]


def counts(seen):
    """How often a request holds the standing rule, the topic and the lesson."""
    return [json.dumps(seen.body).count(word) for word in ("make zebra", "half-cents", "okapi")]


def calling(*calls):
    """A model that makes these calls, one a request, and then answers."""
    steps = iter(calls)
    return lambda seen: Answer(calls=[step]) if seen.tools and (step := next(steps, None)) else "Done-1."


def connected(nightcap, server, name, *flags):
    shop = repository(nightcap.project)
    memories.fill(nightcap)
    agents = EveryAgent(nightcap.user, server, shop)
    nightcap("connect", name.removesuffix("2"), "--yes", *flags)
    if name == "codex":
        with agents.terminal(name, shop) as terminal:
            terminal.approve_hook()
            terminal.wait_for("for shortcuts")

    def ask(prompt, *more):
        return getattr(agents, name)(prompt, *FLAGS.get(name, ()), *more, cwd=shop)

    return agents, ask


@pytest.mark.parametrize("name", NAMES)
@interop
def test_the_summary_a_topic_and_a_lesson_each_arrive_once_even_after_a_resume(nightcap, name):
    script = calling(*(shell_call(name, command) for command in (WORKING, FAILING, FAILING)))
    with ScriptedServer(script) as server:
        agents, ask = connected(nightcap, server, name, "--mcp")
        # Codex's newer models call tools only from JavaScript.
        agents.configure_codex(model="gpt-5.5")
        ask(memories.PROMPT)
        assert [counts(seen) for seen in turns(server)] == [[1, 1, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]]
        environment = turns(server)[1].tool_results[0]
        assert any(f"{variable}=" in environment for variable in agent_named(name).SHELL_VARIABLES)
        ask("The invoice total is still off by a cent.", *RESUME.get(name, ["--continue"]))
        assert memories.PROMPT in json.dumps(turns(server)[-1].body)
        assert counts(turns(server)[-1]) == [1, 1, 1]
        assert re.search(r"nightcap\W{0,2}_*recall|mcp__nightcap", json.dumps(turns(server)[-1].body))
    checks = nightcap.json("doctor", code=None)["checks"]
    assert [check["state"] for check in checks if check["check"] == name] == ["ok"]


@pytest.mark.parametrize("case", SUBAGENT_CALLS)
@interop
def test_a_subagent_is_given_the_summary_once(nightcap, case):
    name, (tool, arguments) = case.partition("-")[0], SUBAGENT_CALLS[case]
    parent = calling((tool, arguments), *([("collaboration.wait_agent", {})] if name == "codex" else []))

    def is_child(seen):
        """The parent has the task only in its call, as JSON within JSON or beside the subagent's type."""
        return bool(re.search(rf'{TASK}(?!\\"|", "(?:subagent_type|agent))', json.dumps(seen.body)))

    with ScriptedServer(lambda seen: "Surveyed." if is_child(seen) else parent(seen)) as server:
        _, ask = connected(nightcap, server, name)
        ask("Hello.")
    assert counts(next(filter(is_child, turns(server)))) == [1, 0, 0]
    assert counts([seen for seen in turns(server) if not is_child(seen)][-1]) == [1, 0, 0]


@pytest.mark.parametrize("name", ["opencode", "pi", "copilot", "gemini"])
@interop
def test_a_rule_typed_into_a_newer_agent_reaches_another_and_the_other_way_round(nightcap, name):
    shop = repository(nightcap.project)
    with ScriptedServer(lambda seen: "Understood-1.") as server:
        agents = EveryAgent(nightcap.user, server, shop)
        nightcap("connect", "--yes")
        for agent, path in ((name, "vendor/quokka"), ("claude", "vendor/ibex")):
            with agents.terminal(agent, shop) as terminal:
                terminal.ask(f"From now on, never edit the files under {path} in this repo.", "Understood-1.")
        nightcap.run(later(1))
        entries = nightcap.json("list")
        assert [entry["authority"] for entry in entries] == ["stated", "stated"]
        agents.claude("What next?", cwd=shop)
        assert json.dumps(turns(server)[-1].body).count("vendor/quokka") == 1

        (id_,) = [entry["id"] for entry in entries if "ibex" in entry["text"]]
        with agents.terminal(name, shop) as terminal:
            for number, prompt in enumerate(("What next?", "And then?", None, "And now?"), 2):
                server.script = lambda seen, number=number: f"Answer-{number}. [{id_}]"
                if prompt:
                    terminal.ask(prompt, f"Answer-{number}.")
                    assert json.dumps(turns(server)[-1].body).count("vendor/ibex") == 1
                else:
                    terminal.compact(server)
            assert "Answer-2." not in json.dumps(turns(server)[-1].body)
    nightcap.run(later(2))
    assert nightcap.json("show", id_)["citations"]
    assert len(nightcap.json("list", "--all")) == 2


@pytest.mark.parametrize("name", ["hermes", "opencode", "opencode2", "pi", "copilot", "gemini"])
@interop
def test_an_agent_goes_on_working_after_nightcap_is_uninstalled(nightcap, tmp_path, name):
    nightcap.command = [shutil.copy(nightcap.command[0], tmp_path / "nightcap")]
    with ScriptedServer(calling(shell_call(name, FAILING))) as server:
        shop = repository(nightcap.project)
        agents = EveryAgent(nightcap.user, server, shop)
        nightcap("connect", name.removesuffix("2"), "--yes")
        (tmp_path / "nightcap").unlink()
        assert "Done-1." in getattr(agents, name)("Hello.", *FLAGS.get(name, ()), cwd=shop)
    assert memories.ERROR in turns(server)[-1].tool_results[0]
