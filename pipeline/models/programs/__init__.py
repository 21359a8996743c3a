"""Uses an installed agent program as a model, for people with a subscription and no key."""

import os
import shutil
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal, Reply

if TYPE_CHECKING:
    from pipeline.models.programs.model import Task
    from pipeline.models.programs.process import Workplace

PROGRAMS = ("codex", "claude")
# Installed by npm, they start as scripts for this.
RUNTIME = "node"
# Where `init` found the programs. A timer's PATH is too bare to hold them.
PATH_VARIABLE = "NIGHTCAP_CLI_PATH"
# Left by an agent whose shell started us; they would tie the call to that session.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CODEX_THREAD_ID", "CODEX_SQLITE_HOME")


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    path: str
    env: dict[str, str]


class BackEnd(Protocol):
    """The module for one program."""

    LOGIN: str
    """How to log in."""

    def ask(self, program: Program, place: "Workplace", task: "Task", config: ModelConfig) -> Reply: ...

    def billing_keys(self) -> list[str]:
        """The variables by which it would pay for each token, in place of using the subscription."""

    def login_variables(self) -> list[str]:
        """The variables that it may need in order to reach the person's account."""

    def billed_as(self, config: ModelConfig) -> str | None:
        """The hosted model at whose prices its calls are billed, or None under a subscription."""


def program_name(config: ModelConfig) -> str:
    return config.model.split("/")[1]


def program_model(config: ModelConfig) -> str:
    """Empty for the program's own default."""
    return "/".join(config.model.split("/")[2:])


def back_end(name: str) -> BackEnd:
    if name not in PROGRAMS:
        known = " or ".join(f"cli/{program}" for program in PROGRAMS)
        raise Fatal("there is no such back end", f"Use {known}, with /MODEL after it if you like.")
    return import_module(f"{__name__}.{name}")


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
