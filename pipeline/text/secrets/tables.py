"""Finds the values in a table's column whose heading is a credential word."""

import re
from collections.abc import Iterable, Iterator

from pipeline.text.secrets import Span
from pipeline.text.secrets.labels import Announces, SecretLabel
from pipeline.text.secrets.nearby import fits

_LONGEST_HEADING_ROW = 400
_DIVIDERS = [re.compile(divider) for divider in (r"[|│]", r"\t", ",", ";", r"(?<=\S) {2,}")]
_RULE = re.compile(r"[\s|:+=─┼├┤-]+")


def in_columns(text: str, labels: Iterable[SecretLabel]) -> Iterator[Span]:
    # A column is read once, though many of its cells may look like headings.
    read_to: dict[tuple[str, int], int] = {}
    for label in labels:
        start, end = label.start, label.end
        if label.announces not in (Announces.PASSWORD, Announces.KEY):
            continue
        row_end = text.find("\n", end, end + _LONGEST_HEADING_ROW)
        if row_end < 0:
            continue
        heading_row = label.line_before + text[start:row_end]
        if divider := next((divider for divider in _DIVIDERS if divider.search(heading_row)), None):
            cells, column = divider.split(heading_row), len(divider.findall(label.line_before + "x"))
            if re.fullmatch(r"[\w\s\"*`-]{1,40}", cells[column]) and start >= read_to.get((divider.pattern, column), 0):
                for row_start, row in _rows(text, row_end + 1, divider, len(cells)):
                    read_to[divider.pattern, column] = row_start + len(row)
                    yield from _cell(row, row_start, divider, column, label)


def _rows(text: str, start: int, divider: re.Pattern[str], width: int) -> Iterator[tuple[int, str]]:
    while start < len(text):
        row = text[start : start + 5 * _LONGEST_HEADING_ROW].partition("\n")[0]
        if len(divider.split(row)) == width:
            yield start, row
        elif not (_RULE.fullmatch(row) and row.strip()):
            return
        start += len(row) + 1


def _cell(row: str, row_start: int, divider: re.Pattern[str], column: int, label: SecretLabel) -> Iterator[Span]:
    value = divider.split(row)[column].strip(" \r\"'`*")
    if " " not in value and fits(value, label):
        edges = [0, *(match.end() for match in divider.finditer(row))]
        start = row_start + row.index(value, edges[column])
        yield start, start + len(value)
