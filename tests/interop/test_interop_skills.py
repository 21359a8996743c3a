"""The real Claude Code and Codex list and load an exported skill, against a scripted model."""

import json

import pytest

from tests.interop.programs import Agents, interop
from tests.interop.test_interop_agents import later, repository
from tests.interop.test_interop_recall import FLAGS, calling, turns
from tests.procedures.release import RELEASE, STEPS
from tests.server import ScriptedServer

CALLS = {
    "claude": ("Skill", {"skill": "cut-a-release"}),
    "codex": ("exec_command", {"cmd": "cat .agents/skills/cut-a-release/SKILL.md"}),
}
BY_NAME = {"claude": "/cut-a-release", "codex": "Please $cut-a-release"}


@pytest.mark.parametrize("by", ["model", "person"])
@pytest.mark.parametrize("name", CALLS)
@interop
def test_a_skill_is_listed_and_loaded_and_that_cites_its_entry(nightcap, name, by):
    shop = repository(nightcap.project)
    with ScriptedServer(calling(*[CALLS[name]] * (by == "model"))) as server:
        agents = Agents(nightcap.user, server)
        agents.configure_codex(model="gpt-5.5")
        id_ = nightcap.json("remember", RELEASE)["id"]
        nightcap("connect", name, "--yes")
        nightcap("export", "--skills")
        # Without the hooks, only the skill can bring the steps.
        nightcap("connect", name, "--remove", "--yes")
        flags = ["--allowedTools", "Skill"] if name == "claude" else FLAGS[name]
        getattr(agents, name)("Hello." if by == "model" else BY_NAME[name], *flags, cwd=shop)
    first, last = (json.dumps(turns(server)[place].body) for place in (0, -1))
    assert "cut-a-release" in first
    assert (STEPS[3] in first, all(step in last for step in STEPS)) == (by == "person", True)
    nightcap.run(later(1))
    assert len(nightcap.json("show", id_)["citations"]) == 1
    assert [entry["text"] for entry in nightcap.json("list", "--all")] == [RELEASE]
