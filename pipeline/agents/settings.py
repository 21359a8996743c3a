"""Reads an agent's settings file: JSON, with or without comments, YAML or TOML."""

import json
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.agents.files import read
from pipeline.errors import UsageError

# Every alternative matches to the end when it is left open, which keeps the search linear.
_STRING = r'"(?:[^"\\]|\\.?)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z))", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[]}}])", re.S)
_MEND = "Mend it and try again."


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def without_comments(text: str) -> str:
    """JSON with spaces in place of its comments, so that positions stay as they were."""
    return _blanked(_COMMENT, text)


def _yaml(text: str) -> object:
    # Every run reads JSON settings, and need not wait for this.
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        # The error quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 1}" if mark else str(error)) from error


@dataclass(frozen=True, slots=True)
class Place:
    """A list in a settings file or, when not `listed`, a key that holds one value."""

    keys: tuple[str, ...]
    listed: bool = True


@dataclass(frozen=True)
class Settings:
    path: Path
    text: str
    commented: bool = False
    """Whether the agent accepts comments in this JSON."""

    @classmethod
    def at(cls, path: Path, commented: bool = False) -> "Settings":
        return cls(path, read(path) or "", commented)

    @property
    def is_json(self) -> bool:
        return self.path.suffix in (".json", ".jsonc")

    def _parse(self) -> object:
        text = self.text.removeprefix("\ufeff")
        if not self.is_json:
            return tomllib.loads(text) if self.path.suffix == ".toml" else _yaml(text)
        plain = without_comments(text)
        if plain != text and not self.commented:
            raise UsageError(
                f"{self.path} has comments, but its agent reads it as plain JSON", "Take them out and try again."
            )
        return json.loads((_blanked(_LAST_COMMA, plain) if self.commented else plain).rstrip() or "{}")

    @cached_property
    def _data(self) -> dict[str, Any]:
        try:
            data = self._parse()
        except (ValueError, RecursionError) as error:
            cause = str(error).partition("\n")[0]
            raise UsageError(f"{self.path} cannot be parsed ({cause})", _MEND) from error
        if not isinstance(data, dict | None):
            raise UsageError(f"{self.path} should hold a table of settings", _MEND)
        return data or {}

    def data(self) -> dict[str, Any]:
        return self._data

    def items(self, place: Place) -> list[Any]:
        value: Any = self.data()
        for key in place.keys:
            if not isinstance(value, dict | None):
                raise UsageError(f"In {self.path}, {place.keys[0]} should be a table", _MEND)
            value = (value or {}).get(key)
        if not place.listed:
            return [] if value is None else [value]
        if not isinstance(value, list | None):
            raise UsageError(f"In {self.path}, {'.'.join(place.keys)} should be a list", _MEND)
        return value or []


def settings_in(*path: str) -> dict[str, Any]:
    """For a reader, which goes on without a file that is missing or damaged, as the agent would have to."""
    try:
        return Settings.at(Path(*path), commented=True).data()
    except (UsageError, OSError, ValueError):
        return {}
