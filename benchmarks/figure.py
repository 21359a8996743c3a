"""A measured figure, and the settings that every benchmark is given."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: float
    baseline: float
    unit: str
    most: float
    """The target for the ratio."""

    @property
    def ratio(self) -> float:
        return self.value / self.baseline

    @property
    def met(self) -> bool:
        return self.ratio <= self.most


@dataclass(frozen=True, slots=True)
class Settings:
    folder: Path
    """Empty, and deleted afterwards."""
    scale: float
    repeats: int
    sessions: Path | None
    against: Path | None
    """Another `nightcap` executable, such as an earlier release's."""

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))


class Invalid(Exception):
    """The work that was to be measured did not happen, so its time would mean nothing."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Invalid(otherwise)
