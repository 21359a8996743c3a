"""What `connect` adds to an agent's settings, as data."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from pipeline.agents import agent_named
from pipeline.agents.hook_event import AFTER, AT_WORK, BEFORE, FAILURE, FINISHING, PROMPT, START, SUBAGENT, field
from pipeline.agents.settings import Place, Settings

TIMEOUT_SECONDS = 10
OUR_NAME = "nightcap"
"""What our plugins and our MCP server are called in an agent's settings."""
MCP, READING = "mcp", "reading"
"""What an addition may serve besides a moment: the MCP server, or the agent's reading of `MEMORY.md`."""
RETIRED = "retired"
"""What an earlier release added. It goes on working, and `connect` takes it out."""
HOOK_TITLES = {
    START: "the start hook",
    PROMPT: "the prompt hook",
    FAILURE: "the failed-command hook",
    SUBAGENT: "the subagent hook",
    BEFORE: "the hook before a call",
    AFTER: "the hook after a call",
    FINISHING: "the end-of-turn hook",
}


@dataclass(frozen=True, slots=True)
class Launch:
    """How an agent starts Nightcap. The home is an argument because some agents pass on no environment."""

    program: list[str]
    agent: str
    home: str

    @property
    def hook_words(self) -> list[str]:
        return [*self.program, "context", "--hook", self.agent, "--home", self.home]

    @property
    def hook(self) -> str:
        return shlex.join(self.hook_words)

    @property
    def safe_hook(self) -> str:
        """Where an exit code can stop a call or a prompt, as the shell's would once Nightcap is uninstalled."""
        return f"{self.hook} || true"

    @property
    def tools(self) -> list[str]:
        """Those whose calls a moment may be about."""
        return [*agent_named(self.agent).SHELL_TOOLS, *agent_named(self.agent).EDIT_TOOLS]

    @property
    def server_words(self) -> list[str]:
        return [*self.program, "mcp", "--home", self.home]

    @property
    def server(self) -> dict[str, object]:
        return {"command": self.server_words[0], "args": self.server_words[1:]}


@dataclass(frozen=True, slots=True)
class Addition:
    """A value at a place in a settings file or, with no place, the text of a whole file of ours."""

    title: str
    path: Path
    place: Place | None
    value: Any
    serves: str = START
    """The moment whose memory depends on it, or `MCP`, `READING` or `RETIRED`."""
    commented: bool = False
    """Whether the agent accepts comments in this JSON file."""

    def settings(self) -> Settings:
        return Settings.at(self.path, self.commented)


@dataclass(frozen=True, slots=True)
class Obstacle:
    state: str
    """What the hook is, such as "not approved yet"."""
    fix: str
    grave: bool = True
    """Whether memory fails to arrive where the person has asked for it."""


def grouped_hook(path: Path, event: str, moment: str, matcher: str | None, **handler: object) -> Addition:
    """A hook in the form that several agents share: a group of commands, with an optional matcher."""
    group = ({"matcher": matcher} if matcher else {}) | {"hooks": [{"type": "command", **handler}]}
    return Addition(HOOK_TITLES[moment], path, Place(("hooks", event)), group, moment)


def shared_hooks(path: Path, launch: Launch, events: Mapping[str, str]) -> list[Addition]:
    """The hooks of the agents that share their events' names too. A resumed session has the summary already."""
    tools = "|".join(launch.tools)
    matchers = {
        "SessionStart": "startup|clear|compact",
        "PostToolUseFailure": "Bash",
        "PreToolUse": tools,
        "PostToolUse": tools,
    }
    commands = {moment: launch.safe_hook if moment in AT_WORK else launch.hook for moment in events.values()}
    return [
        grouped_hook(path, event, moment, matchers.get(event), command=commands[moment], timeout=TIMEOUT_SECONDS)
        for event, moment in events.items()
    ]


def mcp_server(path: Path, table: str, value: object) -> Addition:
    return Addition("the MCP server", path, Place((table, OUR_NAME), listed=False), value, MCP)


def plugin_source(package: str, name: str, launch: Launch) -> str:
    """A plugin that lies in an agent's folder, with the command and the tools filled in."""
    source = files(package).joinpath(name).read_text("utf-8").replace('["tools"]', json.dumps(launch.tools), 1)
    return source.replace('["nightcap"]', json.dumps(launch.hook_words, ensure_ascii=False), 1)


def handlers(item: object) -> list[object]:
    """The commands in one item of a list of hooks."""
    return group if isinstance(group := field(item, "hooks"), list) else [item]
