"""The settings that the rules of memory take."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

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


class SummaryConfig(Table):
    max_tokens: int = Field(default=5000, ge=50)
    include_inferred: bool = False


class DecayConfig(Table):
    days: int = Field(default=30, ge=1, le=36500)
    active_days_only: bool = False
    keep_stated: bool = False
    return_after_break: bool = True


class ReviewConfig(Table):
    everything: bool = False
    expire_days: int = Field(default=30, ge=1, le=36500)


class HabitsConfig(Table):
    sessions: int = Field(default=2, ge=1)


class RecallConfig(Table):
    prompt: bool = True
    failure: bool = True
    subagent: bool = True
