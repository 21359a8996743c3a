"""Reads and checks `config.toml`."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo

from pipeline.agents import NAMES, agent_folder
from pipeline.errors import UsageError
from pipeline.home.paths import Home, bundled
from pipeline.memory.settings import DecayConfig, HabitsConfig, RecallConfig, ReviewConfig, SummaryConfig, Table
from pipeline.text.clean import decode

BUILTIN = "builtin"


def _from_home(path: Path, info: ValidationInfo) -> Path:
    # A timer starts in another folder than the person's shell, so relative paths start at the config file.
    return Path(info.context or ".", path.expanduser())


ConfigPath = Annotated[Path, AfterValidator(_from_home)]


def _known_type(name: str) -> str:
    if name not in (known := (*NAMES, "messages")):
        raise ValueError(f"should be one of {', '.join(known)}")
    return name


class Source(Table):
    type: Annotated[str, AfterValidator(_known_type)]
    path: ConfigPath


class ModelConfig(Table):
    model: str = Field(default=BUILTIN, min_length=1)
    api_base: str | None = Field(default=None, pattern=r"^https?://")
    api_key_env: str | None = None
    base_model: str | None = None
    effort: str | None = None
    timeout_seconds: float = Field(default=120, gt=0)
    attempts: int = Field(default=3, ge=1)
    prompt: ConfigPath | None = None
    context_tokens: int | None = Field(default=None, ge=2000)
    max_output_tokens: int = Field(default=4000, ge=100)
    input_usd_per_million: float | None = Field(default=None, ge=0)
    output_usd_per_million: float | None = Field(default=None, ge=0)


class ExtractConfig(ModelConfig):
    concurrency: int = Field(default=8, ge=1, le=64)


class ConsolidateConfig(ModelConfig):
    max_output_tokens: int = Field(default=8000, ge=100)
    max_steps: int = Field(default=30, ge=1)
    max_seconds: float = Field(default=900, gt=0)
    max_retirements: int = Field(default=5, ge=1)


class BudgetConfig(Table):
    daily_usd: float = Field(default=2.0, ge=0)
    daily_tokens: int = Field(default=2_000_000, ge=0)
    consolidate_share: float = Field(default=0.25, ge=0, lt=1)


class ExcludeConfig(Table):
    projects: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()


class VerifyConfig(Table):
    deep: bool = False
    timeout_seconds: float = Field(default=30, gt=0)


class Config(Table):
    idle_hours: float = Field(default=0.5, ge=0)
    max_age_days: float = Field(default=90, gt=0)
    sandbox: Literal["auto", "required"] = "auto"
    trust_headless: bool | tuple[str, ...] = False
    read_opted_out: bool = False
    sources: tuple[Source, ...] = ()
    exclude: ExcludeConfig = Field(default_factory=ExcludeConfig.model_construct)
    extract: ExtractConfig = Field(default_factory=ExtractConfig.model_construct)
    consolidate: ConsolidateConfig = Field(default_factory=ConsolidateConfig.model_construct)
    summary: SummaryConfig = Field(default_factory=SummaryConfig.model_construct)
    decay: DecayConfig = Field(default_factory=DecayConfig.model_construct)
    budget: BudgetConfig = Field(default_factory=BudgetConfig.model_construct)
    review: ReviewConfig = Field(default_factory=ReviewConfig.model_construct)
    verify: VerifyConfig = Field(default_factory=VerifyConfig.model_construct)
    habits: HabitsConfig = Field(default_factory=HabitsConfig.model_construct)
    recall: RecallConfig = Field(default_factory=RecallConfig.model_construct)

    @property
    def models(self) -> dict[Literal["extract", "consolidate"], ModelConfig]:
        return {"extract": self.extract, "consolidate": self.consolidate}

    def transcript_sources(self) -> tuple[Source, ...]:
        """Those that are listed, else the agents' homes that exist on this machine."""
        homes = (Source(type=name, path=agent_folder(name)) for name in NAMES)
        return self.sources or tuple(home for home in homes if home.path.is_dir())

    def trusts(self, front_end: str) -> bool:
        """Whether a headless prompt that came through this front end counts as typed."""
        return self.trust_headless if isinstance(self.trust_headless, bool) else front_end in self.trust_headless


def load_config(home: Home) -> Config:
    """The home's settings; the defaults when it has no config file."""
    home.check_format()
    if not home.config.exists():
        return Config()
    try:
        return Config.model_validate(tomllib.loads(decode(home.config.read_bytes())), context=home.root)
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise UsageError(f"{home.config} cannot be read as TOML: {error}") from error
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
            for problem in error.errors()
        )
        raise UsageError(f"{home.config}: {'; '.join(problems)}") from error


def load_keys(home: Home) -> None:
    """Add the home's private env file to the environment, since a timer has none of the person's variables."""
    if home.env.exists():
        from dotenv import load_dotenv

        home.env.chmod(0o600)
        load_dotenv(home.env, interpolate=False, encoding="utf-8-sig")


def load_prompt(config: ModelConfig, phase: str) -> str:
    path = config.prompt or bundled("prompts", f"{phase}.md")
    try:
        prompt = decode(path.read_bytes()).strip()
    except OSError as error:
        raise UsageError(f"The {phase} prompt {path} cannot be read: {error.strerror}.") from error
    if not prompt:
        raise UsageError(f"The {phase} prompt {path} is empty.")
    return prompt
