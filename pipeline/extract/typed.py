"""Tells the sentences that a person typed from those they pasted or quoted inside the same message."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.memory.words import sentences
from pipeline.redact import redact
from pipeline.text import visible

_THING = (
    r"log|logs|output|error|trace|traceback|e-?mail|mail|message|issue|ticket|comment|readme|docs?|page|article|post"
    r"|response|result|snippet|file|thread|review|report|text|paste"
)
_REPORTING = r"says?|said|wrote|writes|reads|claims?|sent(?: me| us)?|pasted|forwarded|found|printed|prints|got"
_INTRODUCES = re.compile(rf"\b(?:{_THING}|{_REPORTING})\b[^.!?\n]{{0,40}}[:：]\s*$", re.I)
_REPORTS = re.compile(
    rf"(?<!\bI )(?<!\bwe )\b(?:says|said|wrote|writes|reads|claims)(?: this| that)?\s*[:,]?\s*[\"“«]"
    rf"|(?<!\bI )(?<!\bwe )\b(?:says|said|wrote|writes|reads|claims)\s*:"
    rf"|\bhere(?:'s| is) (?:the|an?|their|what) [^.:\n]{{0,30}}\b(?:{_THING}|{_REPORTING})\b[^.:\n]{{0,30}}:",
    re.I,
)
_OWN_LIST = re.compile(r"\b(?:rules?|conventions?|preferences?|always|never|remember|from now on|I said)\b", re.I)
_OPENS = re.compile(r"\s*(?:(```|~~~|\"\"\")(?!.*\1)|<([a-z][\w-]*)(?:\s[^>]*)?>(?!.*</\2>))")
_FOREIGN_LINE = re.compile(
    r"\s*(?:>|\$ |#|//|\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG)\b|[-*] .*\[m:\w{6} [^\]]*\]\s*$"
    r"|<([a-z][\w-]*)[^>]*>.*</\1>\s*$)"
)


class Sentence(NamedTuple):
    text: str
    typed: bool


def _blocks(lines: list[str]) -> Iterator[tuple[str, bool]]:
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        introduced = index and _INTRODUCES.search(before := "".join(lines[max(0, index - 2) : index])[-200:])
        opens = _OPENS.match(line)
        closer = opens and (opens[1] or f"</{opens[2]}>")
        closing = next((i for i in range(end, len(lines)) if closer in lines[i]), None) if closer else None
        if closing is not None or (opens and opens[1]):
            end = len(lines) if closing is None else closing + 1
            # "Always run this first:" and one fenced line is a rule with its command, not a paste.
            command = opens and opens[1] and end == index + 3 and len(lines[index + 1]) <= 120
            own = command and not introduced and _OWN_LIST.search("".join(lines[max(0, index - 2) : index]))
            yield (lines[index + 1], True) if own else ("\n".join(lines[index:end]), False)
        elif introduced and line.strip() and not _OWN_LIST.search(before):
            end = next((i for i in range(end, len(lines)) if not lines[i].strip()), len(lines))
            yield "\n".join(lines[index:end]), False
        elif reported := _REPORTS.search(line):
            closed = re.search('["”»]', line[reported.end() :]) if reported[0][-1] in '"“«' else None
            stop = reported.end() + closed.end() if closed else len(line)
            yield from ((line[: reported.start()], True), (line[reported.start() : stop], False), (line[stop:], True))
        else:
            yield line, not _FOREIGN_LINE.match(line)
        index = end


def split(message: str) -> list[Sentence]:
    """The message's sentences, without secrets."""
    blocks = _blocks(redact(visible(message)).split("\n"))
    return [Sentence(sentence, typed) for block, typed in blocks for sentence in sentences(block)]
