"""Tells the sentences that a person typed from those they pasted or quoted inside the same message."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.text.clean import visible
from pipeline.text.redact import redact
from pipeline.text.words import sentences

_OUTPUT = r"logs?|output|errors?|trace|traceback|results?|response"
_PROSE = r"e-?mail|mail|message|issue|ticket|comment|readme|docs?|page|article|post|snippet|file|thread|report|text"
_THING = f"{_OUTPUT}|{_PROSE}"
_NOT_OURS = r"(?<!\bI )(?<!\bwe )(?<!already )(?<!just )"
_SAYS = rf"{_NOT_OURS}\b(?:says|said|wrote|writes|reads|claims|states|recommends|suggests)|\b(?:\w\w+s|they|people) say"
_INTRODUCES = re.compile(
    rf"(?:(?:\b(?:here|this|these|following|below|got|found|see|read|from|summari[sz]e|pasted?|pasting|forward\w*)\b"
    rf"[^.!?]{{0,30}}|^\W*(?:\w+ )?)\b(?:{_THING})\b(?: (?:from|of|by|on|I|we|below)\b[^.!?]{{0,40}})?"
    rf"|(?:{_SAYS}|{_NOT_OURS}\b(?:sent|pasted|forwarded|prints|printed))\b[^.!?]{{0,20}})[:：]\s*$",
    re.I,
)
_REPORTS = re.compile(
    rf"(?:{_SAYS})(?: this| that)?\s*(?:[:,]?\s*[\"“«]|:)"
    r"|\b(?:claiming|claims|saying|says|stating|states|pretends?) that\b"
    rf"|\bhere(?:'s| is) (?:the|an?|their|what) [^.:]{{0,30}}\b(?:{_THING}|said|wrote|sent)\b[^.:]{{0,30}}:"
    # A whole sentence in quotation marks is someone else's.
    r"|(?:^|(?<=[.?!] ))[\"“«](?=[^\"”»]+ [^\"”»]+(?:[.!][\"”»]|[\"”»][.?]?\s*$))",
    re.I,
)
_OWN_LIST = re.compile(r"\b(?:rules?|conventions?|preferences?|always|never|don't|remember|from now on)\b", re.I)
_OPENS = re.compile(r"\s*(?:(```|~~~|\"\"\")(?!.*\1)|<([a-z][\w-]*)(?:\s[^>]*)?>(?!.*</\2>))")
_FOREIGN_LINE = re.compile(
    r"\s*(?:>|\$ |//|\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG)\b"
    r"|[-*] .*\[m:\w{6} [^\]]*\]\s*$|<([a-z][\w-]*)[^>]*>.*</\1>\s*$)"
)
_BULLET = re.compile(r"^\s*(?:[-*+•#]|\d+[.)])\s+")


class MessageSentence(NamedTuple):
    text: str
    typed: bool
    lead: str = ""
    """The line, ending in a colon, that this one is listed under."""


def _end_of_paste(lines: list[str], start: int, introduction: str) -> int:
    """Nothing marks the end of pasted prose, so it runs on. After output, the last paragraph is the person's again."""
    breaks = [i for i in range(start, len(lines)) if not lines[i].strip()]
    return breaks[-1] if breaks and re.search(rf"\b(?:{_OUTPUT})\b", introduction, re.I) else len(lines)


def _blocks(lines: list[str]) -> Iterator[tuple[str, bool]]:
    index, before = 0, ""
    while index < len(lines):
        line, end = lines[index], index + 1
        introduced = _INTRODUCES.search(before) and not _OWN_LIST.search(before)
        opens = _OPENS.match(line)
        closer = opens and (opens[1] or f"</{opens[2]}>")
        closing = next((i for i in range(end, len(lines)) if closer in lines[i]), None) if closer else None
        if closing is not None or (opens and opens[1]):
            end = len(lines) if closing is None else closing + 1
            # "Always run this first:" and one fenced line is a rule with its command, not a paste.
            command = opens and opens[1] and end == index + 3 and len(lines[index + 1]) <= 120
            own = command and before.endswith(":") and _OWN_LIST.search(before)
            yield (lines[index + 1], True) if own else ("\n".join(lines[index:end]), False)
        elif introduced and line.strip():
            end = _end_of_paste(lines, index, before)
            yield "\n".join(lines[index:end]), False
        elif (reported := _REPORTS.search(line)) and line[reported.end() :].strip():
            closed = re.search('["”»]', line[reported.end() :]) if reported[0][-1] in '"“«' else None
            stop = reported.end() + closed.end() if closed else len(line)
            yield from ((line[: reported.start()], True), (line[reported.start() : stop], False), (line[stop:], True))
        else:
            # In a message of one line, "#" is Claude Code's shortcut for "remember this", not a comment.
            yield line, not (_FOREIGN_LINE.match(line) or (line.lstrip().startswith("#") and len(lines) > 1))
        index, before = end, lines[end - 1].strip()[-200:] or before


def split(message: str) -> list[MessageSentence]:
    """The message's sentences, without secrets."""
    found: list[MessageSentence] = []
    lead = ""
    for block, typed in _blocks(redact(visible(message)).strip().split("\n")):
        if not block.strip() and found and found[-1].text != lead:
            lead = ""
        found += (MessageSentence(text, typed, lead) for text in sentences(_BULLET.sub("", block)))
        if typed and block.rstrip().endswith((":", "：")) and found:
            lead = found[-1].text
    return found
