"""What one of `doctor`'s checks found."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pipeline.errors import NightcapError


@dataclass(frozen=True, slots=True)
class Diagnosis:
    check: str
    state: Literal["ok", "warning", "broken"]
    detail: str
    fix: str = ""


def _joined(earlier: Diagnosis, later: Diagnosis) -> Diagnosis | None:
    """Two warnings as one, for people, if one fix serves both. `connect` with no name connects every agent."""
    fixes = {each.fix.replace(f"connect {each.check}`", "connect`") for each in (earlier, later)}
    if len(fixes) > 1 or {earlier.state, later.state} != {"warning"}:
        return None
    check = earlier.check if earlier.check == later.check else "hooks"
    names = [re.fullmatch(r"(.*) (?:is|are) not connected", each.detail) for each in (earlier, later)]
    if names[0] and names[1]:
        detail = f"{names[0][1].replace(' and ', ', ')} and {names[1][1]} are not connected"
        return Diagnosis(check, "warning", detail, *fixes)
    return Diagnosis(check, "warning", f"{earlier.detail}; {later.detail}", *fixes) if check == later.check else None


def together(found: Iterable[Diagnosis]) -> list[Diagnosis]:
    lines: list[Diagnosis] = []
    for each in found:
        if lines and (both := _joined(lines[-1], each)):
            lines[-1] = both
        else:
            lines.append(each)
    return lines


def guarded(check: str, look: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    """One failing check does not hide the others."""
    try:
        yield from look()
    except (NightcapError, OSError) as error:
        cause, fix = (error.cause, error.fix) if isinstance(error, NightcapError) else (str(error), "")
        yield Diagnosis(check, "broken", cause, fix or "Mend that, then run `nightcap doctor` again.")
