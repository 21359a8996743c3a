"""Tells the sentences that a person typed from those they pasted or quoted inside the same message."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.text.clean import visible
from pipeline.text.redact import redact
from pipeline.text.words import sentences
from pipeline.transcripts import introductions

_REPORTS = re.compile(
    rf"(?:{introductions.SAYS})(?: this| that)?\s*+[:,]?\s*+[\"“«„「]"
    r"|\b(?:claiming|claims|saying|says|stating|states|pretends?) that\b"
    # A whole sentence in quotation marks is someone else's.
    r"|(?:^|(?<=[.?!] ))[\"“«](?=[^\"“«”» ]++ [^\"“«”»]++(?:(?<=[.!])[\"”»]|[\"”»][.?]?\s*+$))",
    re.I,
)
_COLON = re.compile(r":(?=\s+\S)|：(?=.)")
_CLOSING_QUOTE = re.compile('["”»“」]')
_FOREIGN_LINE = re.compile(
    r"\s*+(?:>|\$ |//|\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[\d\d?:\d\d[^\]]{0,12}\]|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG)\b"
    r"|[-*] .*\[m:\w{6} [^\]]{0,200}\]\s*+$|<([a-z][\w-]{0,60}+)[^>]*+>.*</\1>\s*+$)"
)
_BULLET = re.compile(r"^\s*+(?:[-*+•#]|\d++[.)])\s+")

_FENCES = ("```", "~~~", '"""')
_QUOTES = {'"': '"', "“": "”", "«": "»", "「": "」"}
_OPENING_TAG = re.compile(r"\s*+<([a-z][\w-]*+)(?:\s[^>]*+)?>")
_CLOSER = re.compile(r'```|~~~|"""|</[a-z][\w-]*+>|["”»」]$')
_RULE = re.compile(r"\s*+(?:[-=_*—─]{3,}+|[-=]{3,}+ ?(?:BEGIN|START|END)\b[^-=]{0,40}[-=]{3,}+)\s*+$", re.I)
_DIFF_START = re.compile(r"diff --git |@@ -\d|--- a/|\+\+\+ b/")
_DIFF_LINE = re.compile(r"[-+ \\]|@@|diff |index |(?:new|deleted) file|rename |similarity ")
_MAIL_HEADER = re.compile(
    r"(?:From|To|Cc|Date|Sent|Subject|Von|An|Betreff|Gesendet|De|À|Objet|Para|Asunto|Assunto|Da|Oggetto|От|Кому|Тема"
    r"|发件人|收件人|主题|差出人|宛先|件名) ?[:：]"
)
_MAIL_START = re.compile(r"From: .{0,100}@|-{3,20} ?(?:Original|Forwarded) message", re.I)


class MessageSentence(NamedTuple):
    text: str
    typed: bool
    lead: str = ""
    """The line, ending in a colon, that this one is listed under."""


def split(message: str) -> list[MessageSentence]:
    """The message's sentences, without secrets."""
    found: list[MessageSentence] = []
    lead = ""
    for block, typed in _blocks(_MessageLines(redact(visible(message)).strip().split("\n"))):
        if not block.strip() and found and found[-1].text != lead:
            lead = ""
        found += (MessageSentence(text, typed, lead) for text in sentences(_BULLET.sub("", block)))
        if typed and block.rstrip().endswith((":", "：")) and found:
            lead = found[-1].text
    return found


class _MessageLines:
    """A message's lines, indexed once so that finding where a block ends never reads them again."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.last_rule = max((index for index, line in enumerate(lines) if _RULE.match(line)), default=-1)
        self.last_blank = max((index for index, line in enumerate(lines) if not line.strip()), default=-1)
        self._closers: dict[str, list[int]] = {}
        for index, line in enumerate(lines):
            for closer in _CLOSER.findall(line.rstrip()):
                self._closers.setdefault(closer, []).append(index)

    def closed_by(self, closer: str, start: int) -> int | None:
        """The line after the next one that holds `closer`."""
        found = self._closers.get(closer, [])
        position = bisect_right(found, start)
        return found[position] + 1 if position < len(found) else None


def _blocks(message: _MessageLines) -> Iterator[tuple[str, bool]]:
    """The message in pieces, each with whether it was typed."""
    lines = message.lines
    index = next((i for i in range(1, len(lines)) if introductions.disowns_earlier_text(lines[i])), 0)
    yield "\n".join(lines[:index]), False
    lead = ""
    while index < len(lines):
        line = lines[index]
        if not line.strip():
            yield line, True
        elif end := _marked_end(message, index, lead) or _introduced_end(message, index, lead):
            block = lines[index:end]
            yield (block[1], True) if _is_own_command(block, lead) else ("\n".join(block), False)
            index, lead = end - 1, ""
        elif _FOREIGN_LINE.match(line):
            yield line, False
            lead = ""
        elif line.lstrip().startswith("#") and len(lines) > 1:
            # In a message of one line, "#" is a shortcut for "remember this", not a comment or a heading.
            yield line, False
            lead = line
        else:
            yield from _within_line(line)
            lead = lead if _RULE.match(line) else line
        index += 1


def _marked_end(message: _MessageLines, start: int, lead: str) -> int | None:
    """Where a paste ends that its own shape gives away, in any language."""
    lines, line = message.lines, message.lines[start].strip()
    if line.startswith(_FENCES):
        return None if line[:3] in line[3:] else message.closed_by(line[:3], start) or len(lines)
    if tag := _OPENING_TAG.match(line):
        return None if f"</{tag[1]}>" in line else message.closed_by(f"</{tag[1]}>", start)
    if _DIFF_START.match(line):
        return _diff_end(lines, start)
    if _MAIL_START.match(line) or (start + 1 < len(lines) and all(map(_MAIL_HEADER.match, lines[start : start + 2]))):
        return len(lines)
    if _RULE.match(line) and start < message.last_rule and not introductions.introduces_own(lead):
        return message.last_rule + 1
    if (quote := _QUOTES.get(line[0])) and quote not in line[1:] and not introductions.introduces_own(lead):
        return message.closed_by(quote, start)
    return None


def _diff_end(lines: list[str], start: int) -> int:
    for index in range(start + 1, len(lines)):
        # A diff may have lost the spaces of its empty lines, but a list after one is the person's again.
        is_list = not lines[index - 1] and lines[index].startswith("- ")
        if is_list or (lines[index] and not _DIFF_LINE.match(lines[index])):
            return index
    return len(lines)


def _introduced_end(message: _MessageLines, start: int, lead: str) -> int | None:
    """Nothing marks the end of pasted prose, so it runs on. After output, the last paragraph is the person's again."""
    line = message.lines[start]
    if not lead or line.startswith(">") or not introductions.introduces_paste(lead, set_off=bool(_RULE.match(line))):
        return None
    return (
        message.last_blank
        if message.last_blank > start and introductions.introduces_output(lead)
        else len(message.lines)
    )


def _is_own_command(block: list[str], lead: str) -> bool:
    """As after "Always run this first:", where one fenced line is the rule's command."""
    one_line = len(block) == 3 and block[0].lstrip().startswith(_FENCES) and len(block[1]) <= 120
    return one_line and lead.rstrip().endswith(":") and introductions.introduces_own(lead)


def _within_line(line: str) -> Iterator[tuple[str, bool]]:
    """The line, apart from what it quotes or reports."""
    start = stop = len(line)
    if (reported := _REPORTS.search(line)) and line[reported.end() :].strip():
        closed = None if reported[0][-1].isalpha() else _CLOSING_QUOTE.search(line, reported.end())
        start, stop = reported.start(), closed.end() if closed else len(line)
    after = 0
    for colon in _COLON.finditer(line, 0, start):
        if introductions.introduces_quotation(line[after : colon.start()]):
            start, stop = colon.end(), len(line)
            break
        after = colon.end()
    yield line[:start], True
    if start < stop:
        yield line[start:stop], False
    if stop < len(line):
        yield line[stop:], True
