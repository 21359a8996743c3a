"""What one of `doctor`'s checks found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from pipeline.errors import NightcapError


@dataclass(frozen=True, slots=True)
class Diagnosis:
    check: str
    state: Literal["ok", "warning", "broken"]
    detail: str
    fix: str = ""


def guarded(check: str, look: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    """One failing check does not hide the others."""
    try:
        yield from look()
    except (NightcapError, OSError) as error:
        cause, fix = (error.cause, error.fix) if isinstance(error, NightcapError) else (str(error), "")
        yield Diagnosis(check, "broken", cause, fix or "Mend that, then run `nightcap doctor` again.")
