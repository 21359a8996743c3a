"""Recognises a slash command's expansion, where the agent stores it as if it were typed, by the command's own file."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pipeline.text.clean import decode
from pipeline.transcripts.files import walk
from pipeline.transcripts.markup import Markup, Wrapping

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS|\$@|\$\d+|\$\{[^{}]*\}|!`[^`]*`")
_LONGEST_FILE = 100_000
# A person might well type anything shorter.
_SHORTEST_PASSAGE = 24


def template_markup(folders: Iterable[str]) -> Markup:
    """The expansions of the Markdown commands in these folders count as instructions, with their arguments."""
    wrappings = []
    for file in (file for folder in folders for file in walk(folder, (".md",))):
        with suppress(OSError), open(file.path, "rb") as opened:
            body = _FRONT_MATTER.sub("", decode(opened.read(_LONGEST_FILE)).replace("\r\n", "\n"))
            passage = max(map(str.strip, _PLACEHOLDER.split(body)), key=len)[:200]
            if len(passage) >= _SHORTEST_PASSAGE:
                before = "" if body.lstrip().startswith(passage) else ".*?"
                wrappings.append(Wrapping(f"{before}{re.escape(passage)}.*", "loaded"))
    return Markup(wrappings=tuple(wrappings))
