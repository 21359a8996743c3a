"""Turns a choice of provider into the settings of both phases, and the variables that those models need."""

import os
import shutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import get_args

import tomlkit
from pydantic import ValidationError

from pipeline.config import BUILTIN, Config, ModelConfig
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.models.base import Phase
from pipeline.models.endpoint import is_at_openai, is_cli, is_local
from pipeline.models.programs import PATH_VARIABLE, PROGRAMS, RUNTIME, back_end, program_name, search_path
from pipeline.text.clean import decode

Settings = dict[str, str | int]
# These describe one model at one server, and must not outlive it in the config.
MODEL_KEYS = (
    *("api_base", "api_key_env", "base_model", "effort"),
    *("context_tokens", "input_usd_per_million", "output_usd_per_million"),
)


class Provider(StrEnum):
    OPENAI = "openai"
    LOCAL = "local"
    LITELLM = "litellm"
    CODEX = "codex"
    CLAUDE = "claude"
    BUILTIN = "builtin"


@dataclass(frozen=True, slots=True)
class Choice:
    provider: Provider
    model: str | None = None
    consolidate_model: str | None = None
    api_base: str | None = None
    api_key_env: str | None = None
    context_tokens: int | None = None
    base_model: str | None = None

    def _name(self, model: str) -> str:
        prefixes = {"openai": "openai", "local": "openai"} | {name: f"cli/{name}" for name in PROGRAMS}
        prefix = prefixes.get(self.provider)
        if not prefix or model == BUILTIN or model.startswith((f"{prefix}/", "cli/", "ollama/", "ollama_chat/")):
            return model
        # A local server's own names may hold a slash; elsewhere a slash names the provider.
        return model if "/" in model and self.provider != Provider.LOCAL else f"{prefix}/{model}"

    def settings(self, phase: Phase) -> Settings:
        given = self.consolidate_model or self.model if phase == "consolidate" else self.model
        if self.provider == Provider.BUILTIN and (self.model or self.api_base):
            raise UsageError("builtin takes no --model or --api-base", "Leave them out, or choose another --provider.")
        if self.provider == Provider.LOCAL and not self.api_base:
            raise UsageError("A local server needs an address", "Add --api-base, such as http://127.0.0.1:8080/v1.")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise UsageError("--api-key-env takes the name of a variable, and not the key itself", "Export it first.")
        low: Settings = {"effort": "low"} if phase == "extract" else {}
        defaults: dict[Provider, Settings] = {
            Provider.OPENAI: {"model": "openai/gpt-5.4-mini" if phase == "extract" else "openai/gpt-5.4", **low},
            Provider.CODEX: {"model": "cli/codex", **low},
            Provider.CLAUDE: {"model": "cli/claude/haiku" if phase == "extract" else "cli/claude/sonnet"},
            Provider.BUILTIN: {"model": BUILTIN},
        }
        chosen: Settings | None = {"model": self._name(given)} if given else defaults.get(self.provider)
        if not chosen:
            raise UsageError(f"--provider {self.provider} has no default model", "Add --model NAME.")
        if chosen["model"] == BUILTIN:
            return chosen
        if self.provider == Provider.CODEX and phase == "extract" and not given:
            from pipeline.models.programs.codex import small_model

            chosen["model"] = "/".join(filter(None, ("cli/codex", small_model())))
        if self.base_model and given == self.model:
            chosen["base_model"] = self.base_model
        server = {"api_base": self.api_base, "api_key_env": self.api_key_env, "context_tokens": self.context_tokens}
        return chosen | {name: value for name, value in server.items() if value is not None}

    def applied(self, home: Home) -> tuple[str, Config]:
        """The config file's new text and what it means. Comments and other settings stay."""
        document = tomlkit.parse(decode(home.config.read_bytes()) if home.config.exists() else "")
        for phase in get_args(Phase):
            table, settings = document.setdefault(phase, tomlkit.table()), self.settings(phase)
            if any(table.get(key) != settings.get(key) for key in ("model", "api_base")):
                for key in MODEL_KEYS:
                    table.pop(key, None)
            table.update(settings)
        try:
            return tomlkit.dumps(document), Config.model_validate(document.unwrap(), context=home.root)
        except ValidationError as error:
            problem = error.errors()[0]
            option = str(problem["loc"][-1]).replace("_", "-")
            raise UsageError(f"--{option}: {problem['msg']}", "Give another value.") from None


def installed(provider: Provider) -> bool:
    return provider not in PROGRAMS or bool(shutil.which(provider, path=search_path()))


def key_variable(config: ModelConfig) -> str | None:
    """The environment variable that holds this model's key, if it needs one."""
    if config.api_key_env or config.model == BUILTIN or is_cli(config):
        return config.api_key_env
    if config.model.startswith("openai/"):
        return "OPENAI_API_KEY" if is_at_openai(config) else None
    from pipeline.models.hosted import provider_key_variable

    return provider_key_variable(config)


def _prefix(config: ModelConfig) -> str:
    return config.model.partition("/")[0].removesuffix("_chat").upper()


def _address_variables(config: ModelConfig) -> list[str]:
    """The variables that are set and send this provider's requests elsewhere."""
    names = [] if config.api_base else [f"{_prefix(config)}_BASE_URL", f"{_prefix(config)}_API_BASE"]
    return [name for name in names if os.environ.get(name)]


def destination(config: ModelConfig) -> str | None:
    """Where this model's requests go, in words."""
    if config.model == BUILTIN:
        return None
    if is_cli(config):
        return f"the account that {program_name(config)} is logged in to"
    if address := config.api_base or next((os.environ[name] for name in _address_variables(config)), None):
        return address
    if is_local(config):
        return "the server on this machine"
    return "OpenAI" if config.model.startswith("openai/") else "its provider"


def model_variables(configs: list[ModelConfig]) -> dict[str, str]:
    """What this shell's environment holds that these models need."""
    names = [name for config in configs for name in (key_variable(config), *_address_variables(config)) if name]
    names += [f"{_prefix(config)}_API_VERSION" for config in configs]
    programs = list(dict.fromkeys(program_name(config) for config in configs if is_cli(config)))
    names += [name for program in programs for name in back_end(program).login_variables()]
    found = {name: os.environ[name].strip() for name in names if os.environ.get(name)}
    paths = filter(None, (shutil.which(name, path=search_path()) for name in (*programs, RUNTIME) if programs))
    if folders := dict.fromkeys(str(Path(path).absolute().parent) for path in paths):
        found[PATH_VARIABLE] = os.pathsep.join(folders)
    return found
