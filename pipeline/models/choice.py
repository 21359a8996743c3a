"""Turns a choice of provider into the settings of both phases, and the variables that a timer will need."""

import os
import shutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pipeline.agents import agent_variables
from pipeline.config import BUILTIN, ModelConfig
from pipeline.errors import UsageError
from pipeline.models.base import Phase
from pipeline.models.endpoint import is_at_openai, is_cli, is_local
from pipeline.models.program import PATH_VARIABLE, search_path

Settings = dict[str, str | int]
# These describe one model at one server, and must not outlive it in the config.
MODEL_KEYS = ("api_base", "api_key_env", "effort", "context_tokens", "input_usd_per_million", "output_usd_per_million")
_CLAUDE_LOGIN = ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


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

    def _name(self, model: str) -> str:
        prefixes = {"openai": "openai", "local": "openai", "codex": "cli/codex", "claude": "cli/claude"}
        prefix = prefixes.get(self.provider)
        if not prefix or model == BUILTIN or model.startswith((f"{prefix}/", "cli/", "ollama/", "ollama_chat/")):
            return model
        # A local server's own names may hold a slash; elsewhere a slash names the provider.
        return model if "/" in model and self.provider != Provider.LOCAL else f"{prefix}/{model}"

    def settings(self, phase: Phase) -> Settings:
        given = self.consolidate_model or self.model if phase == "consolidate" else self.model
        if self.provider == Provider.BUILTIN and (self.model or self.api_base):
            raise UsageError("builtin takes no --model or --api-base. Leave them out, or choose another --provider.")
        if self.provider == Provider.LOCAL and not self.api_base:
            raise UsageError("A local server needs --api-base, such as http://127.0.0.1:8080/v1.")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise UsageError("--api-key-env takes the name of a variable, such as MY_API_KEY, and not the key itself.")
        low: Settings = {"effort": "low"} if phase == "extract" else {}
        defaults: dict[Provider, Settings] = {
            Provider.OPENAI: {"model": "openai/gpt-5.4-mini" if phase == "extract" else "openai/gpt-5.4", **low},
            Provider.CODEX: {"model": "cli/codex", **low},
            Provider.CLAUDE: {"model": "cli/claude/haiku" if phase == "extract" else "cli/claude/sonnet"},
            Provider.BUILTIN: {"model": BUILTIN},
        }
        chosen: Settings | None = {"model": self._name(given)} if given else defaults.get(self.provider)
        if not chosen:
            raise UsageError(f"--provider {self.provider} needs --model NAME.")
        if chosen["model"] == BUILTIN:
            return chosen
        server = {"api_base": self.api_base, "api_key_env": self.api_key_env, "context_tokens": self.context_tokens}
        return chosen | {name: value for name, value in server.items() if value is not None}


def installed(provider: Provider) -> bool:
    return provider not in (Provider.CODEX, Provider.CLAUDE) or bool(shutil.which(provider, path=search_path()))


def key_variable(config: ModelConfig) -> str | None:
    """The environment variable that holds this model's key, if it needs one."""
    if config.api_key_env or config.model == BUILTIN or is_cli(config):
        return config.api_key_env
    if config.model.startswith("openai/"):
        return "OPENAI_API_KEY" if is_at_openai(config) else None
    from pipeline.models.hosted import provider_key_variable

    return provider_key_variable(config)


def _address_variables(config: ModelConfig) -> list[str]:
    """The variables that are set and send this provider's requests elsewhere."""
    provider = config.model.partition("/")[0].removesuffix("_chat").upper()
    names = [] if config.api_base else [f"{provider}_BASE_URL", f"{provider}_API_BASE"]
    return [name for name in names if os.environ.get(name)]


def destination(config: ModelConfig) -> str | None:
    """Where this model's requests go, in words."""
    if config.model == BUILTIN:
        return None
    if is_cli(config):
        return f"the account that {config.model.split('/')[1]} is logged in to"
    if address := config.api_base or next((os.environ[name] for name in _address_variables(config)), None):
        return address
    if is_local(config):
        return "the server on this machine"
    return "OpenAI" if config.model.startswith("openai/") else "its provider"


def timer_variables(configs: list[ModelConfig]) -> dict[str, str]:
    """What this shell's environment holds that a timer's run must have too."""
    names = [name for config in configs for name in (key_variable(config), *_address_variables(config)) if name]
    programs = [config.model.split("/")[1] for config in configs if is_cli(config)]
    if "claude" in programs:
        names += [*_CLAUDE_LOGIN, *(["ANTHROPIC_API_KEY"] if os.environ.get("ANTHROPIC_BASE_URL") else [])]
    found = {name: os.environ[name].strip() for name in names if os.environ.get(name)}
    found |= agent_variables()
    # Installed by npm, either program may start as a node script.
    paths = filter(None, (shutil.which(name, path=search_path()) for name in (*programs, "node") if programs))
    if folders := dict.fromkeys(str(Path(path).absolute().parent) for path in paths):
        found[PATH_VARIABLE] = os.pathsep.join(folders)
    return found
