"""A table of settings that refuses an unknown key, and names the nearest."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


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
