"""Recognises a slash command's expansion, where the agent stores it as if it were typed, by the command's own file."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pipeline.text.clean import decode
from pipeline.transcripts.files import walk
from pipeline.transcripts.markup import Markup, Wrapping

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS|\$@|\$\d+|\$\{[^{}]*\}|!`[^`]*`")
_LONGEST_FILE = 100_000
# A person might well type anything shorter.
_SHORTEST_PASSAGE = 24


def templates_at(places: Iterable[str]) -> Iterator[str]:
    """The text of each of these Markdown files, and of those in these folders."""
    for place in places:
        for path in [place] if os.path.isfile(place) else (file.path for file in walk(place, (".md",))):
            with suppress(OSError), open(path, "rb") as opened:
                yield _FRONT_MATTER.sub("", decode(opened.read(_LONGEST_FILE)).replace("\r\n", "\n"))


def template_markup(templates: Iterable[str]) -> Markup:
    """The expansions of these commands count as instructions, with their arguments."""
    wrappings = []
    for body in templates:
        passage = max(map(str.strip, _PLACEHOLDER.split(body)), key=len)[:200]
        if len(passage) >= _SHORTEST_PASSAGE:
            before = "" if body.lstrip().startswith(passage) else ".*?"
            wrappings.append(Wrapping(f"{before}{re.escape(passage)}.*", "loaded"))
    return Markup(wrappings=tuple(wrappings))
