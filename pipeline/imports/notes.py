"""Cuts one of an agent's memory files into notes that can each stand alone."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from pipeline.agents import note_formats
from pipeline.agents.notes import Note, goes_on, without_our_lines
from pipeline.text.blocks import Block, blocks, joined

_OUR_WRAPPER = re.compile(r"(?s)<nightcap-memory>(?:(?!</?nightcap-memory>).)*+</nightcap-memory>")
_INDEX_LINE = re.compile(r"(?i)(?:see )?(?:\[[^\]]*\]\((?!\w+://)[^)]*\.md\)|\[\[[^\]]*\]\])(?:$|\W|for)")
_SAYS_NOTHING = re.compile(r"(?i)(?:.* )?(?:memory|memories|index|notes?|feedback|references?|user|project|general)")
_ROOM = 1000
_SHORT_LIST = 500


def notes_in(file: Path, content: str) -> Iterator[Note]:
    """Each agent's format is tried, wherever the file lies, since people copy these files around."""
    if file.name.startswith("nightcap-"):
        return iter(())
    content = _OUR_WRAPPER.sub("", content)
    for known in note_formats():
        if (notes := known.notes_in(file, content)) is not None:
            return notes
    return _outline(blocks(without_our_lines(content)))


def _outline(body: list[Block]) -> Iterator[Note]:
    """Free-form Markdown: each bullet or paragraph, with the heading and lead-in that give it its sense."""
    heading, lead_in = "", ""
    found: list[tuple[str, str]] = []
    for form, run in groupby(body, lambda block: block.form):
        texts = [block.text for block in run if not _INDEX_LINE.match(block.text)]
        if form == "step" and len(texts) > 1 and len(joined(texts)) < _ROOM:
            texts = [joined([f"({number}) {text}" for number, text in enumerate(texts, 1)])]
        if lead_in and form in ("item", "step", "code") and texts:
            whole = joined(texts)
            found[-1:] = [(heading, f"{lead_in} {text}") for text in ([whole] if len(whole) < _SHORT_LIST else texts)]
        elif form == "heading":
            heading = texts[-1] if texts else ""
        else:
            for text in texts:
                if (form == "code" or goes_on(text)) and found and found[-1][0] == heading:
                    found[-1] = heading, joined([found[-1][1], text])
                else:
                    found.append((heading, text))
        lead_in = found[-1][1] if form == "paragraph" and texts and texts[-1].endswith(":") else ""
    for heading, text in found:
        if not text.endswith(":"):
            titled = heading and not _SAYS_NOTHING.fullmatch(heading)
            yield Note(f"{heading.rstrip(':')}: {text}" if titled else text, text, title=heading)
