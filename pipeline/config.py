"""Reads and checks `config.toml`."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from pipeline.errors import UsageError
from pipeline.home import Home
from pipeline.session import Agent
from pipeline.text import decode

BUILTIN = "builtin"


def _from_home(path: Path, info: ValidationInfo) -> Path:
    # A timer starts in another folder than the person's shell, so relative paths start at the config file.
    return Path(info.context or ".", path.expanduser())


ConfigPath = Annotated[Path, AfterValidator(_from_home)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key, cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest[0]}'?")
            if key == "sources" and isinstance(data[key], dict):
                raise ValueError("write [[sources]], with double brackets, once for each source")
        return data


class Source(Table):
    type: Agent
    path: ConfigPath


class ModelConfig(Table):
    model: str = Field(default=BUILTIN, min_length=1)
    api_base: str | None = Field(default=None, pattern=r"^https?://")
    api_key_env: str | None = None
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


class SummaryConfig(Table):
    max_tokens: int = Field(default=5000, ge=50)
    include_inferred: bool = False


class DecayConfig(Table):
    days: int = Field(default=30, ge=1, le=36500)
    active_days_only: bool = False
    keep_stated: bool = False


class BudgetConfig(Table):
    daily_usd: float = Field(default=2.0, ge=0)
    daily_tokens: int = Field(default=2_000_000, ge=0)
    consolidate_share: float = Field(default=0.25, ge=0, lt=1)


class ExcludeConfig(Table):
    projects: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()


class ReviewConfig(Table):
    everything: bool = False
    expire_days: int = Field(default=30, ge=1, le=36500)


class VerifyConfig(Table):
    deep: bool = False
    timeout_seconds: float = Field(default=30, gt=0)


class Config(Table):
    idle_hours: float = Field(default=6, ge=0)
    max_age_days: float = Field(default=90, gt=0)
    sandbox: Literal["auto", "required"] = "auto"
    trust_headless: bool = False
    sources: tuple[Source, ...] = ()
    exclude: ExcludeConfig = ExcludeConfig()
    extract: ExtractConfig = ExtractConfig()
    consolidate: ConsolidateConfig = ConsolidateConfig()
    summary: SummaryConfig = SummaryConfig()
    decay: DecayConfig = DecayConfig()
    budget: BudgetConfig = BudgetConfig()
    review: ReviewConfig = ReviewConfig()
    verify: VerifyConfig = VerifyConfig()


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
