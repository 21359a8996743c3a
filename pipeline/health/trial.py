"""Tries models on a made-up task, to learn before a night's run whether they can do their phases' work.

The trial runs in a child process with only a timer's environment, since a shell's hides what is lacking. Run as a
module, this is that child.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pipeline.config import BUILTIN, Config
from pipeline.consolidate.staging import TOOLS
from pipeline.errors import NightcapError
from pipeline.extract.asking import Asker
from pipeline.extract.digest import Chunk
from pipeline.health.diagnosis import Diagnosis
from pipeline.home.paths import Home
from pipeline.models import open_model
from pipeline.models.base import Message, ModelError, Phase, Request
from pipeline.models.failures import excerpt
from pipeline.sandbox.launch import open_sandbox
from pipeline.schedule.environment import private_variables, timer_variables, user_variables
from pipeline.schedule.install import installed


def check_model(config: Config, phase: Phase, call: bool, home: Home) -> Iterator[Diagnosis]:
    model = config.extract if phase == "extract" else config.consolidate
    if model.model == BUILTIN:
        yield Diagnosis("model", "ok", f"{phase}: built-in rules (`nightcap init` chooses a real model)")
        return
    if call:
        timer = installed(home)
        try_as_a_timer(home, config, [phase], timer.env if timer else timer_variables(home))
    yield Diagnosis("model", "ok", f"{phase}: {model.model} {'answered' if call else 'was not tried'}")


def check_sandbox(config: Config) -> Iterator[Diagnosis]:
    sandbox = open_sandbox(required=False)
    if sandbox.kind != "none":
        yield Diagnosis("sandbox", "ok", sandbox.kind)
    else:
        detail = f"{sandbox.diagnosis} Command checks do not run, and the model's tools are confined by path only."
        yield Diagnosis("sandbox", "broken" if config.sandbox == "required" else "warning", detail, sandbox.fix)


_SESSION = Chunk("Project folder: shop", ("[user] From now on, indent with tabs.", "[assistant] I will."))
_TURN_TOOLS_ON = (
    "Filing memory needs tool calling: turn it on in the server (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice), "
    "or choose another model for it."
)


class FailedTrial(NightcapError):
    def __init__(self, phase: Phase | None, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.phase = phase


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _try_tools(config: Config) -> None:
    model = open_model(config.consolidate)
    question = Message("user", "Read MEMORY.md with the view tool, then say its first word.")
    room = min(config.consolidate.max_output_tokens, model.window // 4)
    request = Request("consolidate", (question,), room, tools=TOOLS)
    reply = model.complete(request)
    calls = reply.message.tool_calls
    if not calls or not all(_is_object(call.arguments) for call in calls):
        why = f" ({reply.incomplete})" if reply.incomplete else ""
        raise ModelError(f"{model.name} made no usable tool call when asked for one{why}", _TURN_TOOLS_ON)
    # Some servers make a call, then refuse its result.
    results = (Message("tool", "Memory", tool_call_id=call.id) for call in calls)
    last = model.complete(replace(request, messages=(question, reply.message, *results)))
    if incomplete := reply.incomplete or last.incomplete:
        raise ModelError(f"{model.name}: {incomplete}", "Try a lower effort, or another model.")


def try_model(config: Config, phase: Phase) -> None:
    """Sends nothing of the person's, and its one or two small calls are outside the budget."""
    if phase == "extract":
        Asker(open_model(config.extract), config, {}).ask(_SESSION)
    else:
        _try_tools(config)


def try_as_a_timer(
    home: Home,
    config: Config,
    phases: list[Phase],
    timer_variables: dict[str, str],
    unsaved: dict[str, str] | None = None,
) -> None:
    """Raises FailedTrial at the first phase that fails. `unsaved` is about to be added to the home's env file."""
    env = private_variables(home) | (unsaved or {}) | {"HOME": str(Path.home())} | user_variables() | timer_variables
    task = json.dumps({"config": config.model_dump(mode="json", include=set[str](phases)), "phases": phases})
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=task.encode(), env=env, cwd="/", capture_output=True)
    if done.returncode:
        said = excerpt(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        cause = f"Nightcap does not start in a timer's environment ({said})"
        raise FailedTrial(None, cause, "Install it with uv or pipx.")
    # A library may have printed something first.
    if failure := json.loads(done.stdout.splitlines()[-1]):
        note = f"The trial had only a timer's variables: add any others that the model needs to {home.env}."
        fix = f"{failure['fix']} {note}".strip() if failure["setup"] else failure["fix"]
        raise FailedTrial(failure["phase"], failure["cause"], fix)


def _first_failure(config: Config, phases: list[Phase]) -> dict[str, object]:
    for phase in phases:
        try:
            try_model(config, phase)
        except NightcapError as error:
            # A call that cost nothing never reached the model, so the fault may lie in the environment.
            setup = isinstance(error, ModelError) and error.free
            return {"phase": phase, "cause": error.cause, "fix": error.fix, "setup": setup}
    return {}


if __name__ == "__main__":
    given = json.load(sys.stdin)
    print("\n" + json.dumps(_first_failure(Config.model_validate(given["config"]), given["phases"])))
