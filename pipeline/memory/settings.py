"""The settings that the rules of memory take."""

from pydantic import Field

from pipeline.home.table import Table


class SummaryConfig(Table):
    max_tokens: int = Field(default=5000, ge=50)
    include_inferred: bool = False


class DecayConfig(Table):
    days: int = Field(default=30, ge=1, le=36500)
    active_days_only: bool = False
    keep_stated: bool = False


class ReviewConfig(Table):
    everything: bool = False
    expire_days: int = Field(default=30, ge=1, le=36500)


class HabitsConfig(Table):
    sessions: int = Field(default=2, ge=1)


class RecallConfig(Table):
    prompt: bool = True
    failure: bool = True
    subagent: bool = True
