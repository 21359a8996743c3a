"""Uses an installed agent program as a model, for people with a subscription and no key."""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal, Reply

if TYPE_CHECKING:
    from pipeline.models.programs.installed import Program
    from pipeline.models.programs.task import Task
    from pipeline.models.programs.workplace import Workplace

PROGRAMS = ("codex", "claude")
# Installed by npm, they start as scripts for this.
RUNTIME = "node"


class BackEnd(Protocol):
    """The module for one program."""

    LOGIN: str
    """How to log in."""

    def ask(self, program: "Program", place: "Workplace", task: "Task", config: ModelConfig) -> Reply: ...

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
