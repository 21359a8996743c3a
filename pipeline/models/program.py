"""What the Codex and Claude Code back ends share: finding the program, its environment, and its complaints."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal, ModelError, Transient
from pipeline.models.failures import excerpt, refusal
from pipeline.models.process import Finished

# Where `init` found the programs. A timer's PATH is too bare to hold them.
PATH_VARIABLE = "NIGHTCAP_CLI_PATH"
LOGINS = {"codex": "Run `codex login`", "claude": "Run `claude` and type /login"}
# Left by an agent whose shell started us; they would tie the call to that session.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CODEX_THREAD_ID", "CODEX_SQLITE_HOME")
_LOGGED_OUT = re.compile(r"(?i)not logged in|/login|codex login|(?:sign|log) in again|unauthorized|to authenticate")
_TOO_OLD = re.compile(r"(?i)unknown option|unexpected argument|unrecognized subcommand")
_BUSY = re.compile(r"(?i)high demand|overloaded|at capacity|disconnected|connect|timed out|rate limit")


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    path: str
    model: str
    """Empty for the program's own default."""
    env: dict[str, str]

    def complaint(self, said: str, status: int | None = None) -> ModelError:
        """The error for what the program said when it failed."""
        if not status and (found := re.search(r"(?:status:?|API Error:) ([45]\d\d)\b", said)):
            status = int(found[1])
        if status == 401 or _LOGGED_OUT.search(said):
            return Fatal(f"{self.name} is not logged in ({excerpt(said)}). {LOGINS[self.name]}.")
        if _TOO_OLD.search(said):
            return Fatal(f"this {self.name} is too old to run with its tools off ({excerpt(said)}). Upgrade it.")
        error = refusal(status, said)
        if type(error) is ModelError and not status:
            return (Transient if _BUSY.search(said) else ModelError)(f"{self.name} failed: {excerpt(said)}")
        return error


def search_path() -> str:
    return os.pathsep.join(filter(None, [os.environ.get("PATH", os.defpath), os.environ.get(PATH_VARIABLE)]))


def find_program(config: ModelConfig) -> Program:
    name, _, model = config.model.removeprefix("cli/").partition("/")
    if name not in LOGINS:
        raise Fatal("there is no such back end. Use cli/codex or cli/claude, with /MODEL after it if you like.")
    if config.api_base:
        raise Fatal(f"{name} uses the server in its own settings. Remove api_base from config.toml.")
    path = shutil.which(name, path=search_path())
    if not path:
        raise Fatal(f"{name} is not on the PATH. Install it, then run `nightcap init` so that a timer finds it too.")
    # Either program would bill a key that it finds, in place of the subscription and outside the dollar budget.
    keys = {"CODEX_API_KEY"} | (set() if os.environ.get("ANTHROPIC_BASE_URL") else {"ANTHROPIC_API_KEY"})
    withheld = keys - {config.api_key_env} | set(_INHERITED)
    env = {variable: value for variable, value in os.environ.items() if variable not in withheld}
    return Program(name, os.path.abspath(path), model, env | {"PATH": search_path(), "NIGHTCAP_INTERNAL": "1"})


def json_lines(text: str) -> list[dict[str, Any]]:
    found = []
    for line in text.split("\n"):
        with suppress(ValueError):
            value = json.loads(line)
            found += [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    return found


def last_words(done: Finished) -> str:
    lines = [line for line in f"{done.out}\n{done.err}".splitlines() if line and not line.startswith(("{", "WARNING"))]
    return " ".join(lines[-8:]) or f"exit status {done.code} and no answer"
