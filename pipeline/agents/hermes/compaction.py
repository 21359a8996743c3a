"""Tells which of a Hermes session's rows are copies made by compaction."""

from collections.abc import Sequence
from dataclasses import dataclass

# Compaction writes the first few rows, a summary and the last rows again, all at once, with new ids and times.
_MOST_HEAD, _MOST_TAIL, _SAME_WRITE_SECONDS = 20, 2000, 2


@dataclass(frozen=True, slots=True)
class Mark:
    """What is known of a row without keeping its text."""

    content: int
    """A hash that a copy shares."""
    at: float
    summary: bool
    compacted: bool


def copies(rows: Sequence[Mark]) -> set[int]:
    """Indexes of the summaries and the copies. Position decides, so words really typed again are not among them."""
    content = [row.content for row in rows]
    first_seen = {value: index for index, value in reversed(list(enumerate(content)))}
    found: set[int] = set()

    def written_with(index: int, step: int) -> int:
        """How many rows in a run beside this one repeat earlier rows and share its time."""
        near = index + step
        while (
            0 <= near < len(rows)
            and first_seen[content[near]] < min(near, index)
            and abs(rows[near].at - rows[index].at) <= _SAME_WRITE_SECONDS
        ):
            near += step
        return abs(near - index) - 1

    start = 0
    for index in (index for index, row in enumerate(rows) if row.summary):
        sizes = range(min(_MOST_HEAD, (index - start) // 2), 0, -1)
        head = next((n for n in sizes if content[index - n : index] == content[start : start + n]), 0)
        end = index - head
        sizes = range(min(_MOST_TAIL, end - start - head, len(rows) - index - 1), 0, -1)
        tail = next((n for n in sizes if content[index + 1 : index + 1 + n] == content[end - n : end]), 0)
        found.update(range(end, index + 1 + (tail or written_with(index, 1))))
        start = end
    # The flags show where the latest rewrite begins, even if its first rows were changed or it has no summary.
    index = begins = max((index + 1 for index, row in enumerate(rows) if row.compacted), default=0)
    summary = next((i for i in range(begins, min(len(rows), begins + _MOST_HEAD)) if rows[i].summary), None)
    if summary is not None:
        return found | {i for i in range(begins, summary) if first_seen[content[i]] < begins}
    earlier = iter(content[start:begins])
    while index < len(rows) and content[index] in earlier:
        found.add(index)
        index += 1
    return found
