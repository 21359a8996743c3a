"""Finds a program on this machine, and chooses the environment that it starts with."""

import os
import shutil
from dataclasses import dataclass

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal
from pipeline.models.programs import PROGRAMS, back_end, program_name

# Where `init` found the programs. A timer's PATH is too bare to hold them.
PATH_VARIABLE = "NIGHTCAP_CLI_PATH"
# Left by an agent whose shell started us; they would tie the call to that session.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CODEX_THREAD_ID", "CODEX_SQLITE_HOME")


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    path: str
    env: dict[str, str]


def search_path() -> str:
    return os.pathsep.join(filter(None, [os.environ.get("PATH", os.defpath), os.environ.get(PATH_VARIABLE)]))


def find_program(config: ModelConfig) -> Program:
    name = program_name(config)
    # A program would bill a key that it finds, in place of the subscription.
    keys = [key for program in (name, *PROGRAMS) for key in back_end(program).billing_keys()]
    withheld = {*keys, *_INHERITED} - {config.api_key_env}
    if config.api_base:
        raise Fatal(f"{name} uses the server in its own settings", "Remove api_base from config.toml.")
    path = shutil.which(name, path=search_path())
    if not path:
        raise Fatal(f"{name} is not on the PATH", "Install it, then run `nightcap init` so that a timer finds it too.")
    env = {variable: value for variable, value in os.environ.items() if variable not in withheld}
    return Program(name, os.path.abspath(path), env | {"PATH": search_path(), "NIGHTCAP_INTERNAL": "1"})
