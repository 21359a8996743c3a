"""Tells the sentences that a person typed from those they pasted or quoted inside the same message."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.text.clean import visible
from pipeline.text.procedures import STEP
from pipeline.text.redact import redact
from pipeline.text.words import sentences
from pipeline.transcripts import introductions

_REPORTS = re.compile(
    rf"(?:{introductions.SAYS})(?: this| that)?\s*+[:,]?\s*+[\"“«„「]"
    r"|\b(?:claiming|claims|saying|says|stating|states|pretends?) that\b"
    r"|(?:^|(?<=[.?!] ))according to [^,.]{1,60}, (?=\w)"
    # A whole sentence in quotation marks is someone else's.
    r"|(?:^|(?<=[.?!] ))[\"“«](?=[^\"“«”» ]++ [^\"“«”»]++(?:(?<=[.!])[\"”»]|[\"”»][.?]?\s*+$))",
    re.I,
)
# Every match of that has one of these, which are far quicker to look for.
_MAY_REPORT = re.compile('["“«„「]|s that|g that|d that|according')
_COLON = re.compile(r":(?=\s+\S)|：(?=.)")
_SENTENCE_GAP = re.compile(r"(?<=[.!?]) ++|(?<=[。！？])(?=.)| (?:[-–—]|<-+) ")
_CLOSING_QUOTE = re.compile('["”»“」]')
_FOREIGN_LINE = re.compile(
    r"\s*+(?:>|\$ |//|\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG)\b"
    r"|\[(?:[\d/.-]{6,10},? )?\d\d?:\d\d[^\]]{0,12}\]|[\d/.]{6,10}, \d\d?:\d\d[^-]{0,4} - "
    r"|[-*] .*\[m:\w{6} [^\]]{0,200}\]\s*+$|<([a-z][\w-]{0,60}+)[^>]*+>.*</\1>\s*+$)"
)
_BULLET = re.compile(r"^\s*+(?:[-*+•#]|\d++[.)])\s+")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(?=\S)")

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
# A name and a time, as a chat program heads a message.
_CHAT_HEADER = re.compile(
    r"[^\W\d][\w.'-]{1,20} (?:[A-Z][\w.'-]{1,20} ){0,2}"
    r"(?: {1,4}\[?|\[|[—–] (?:\w{1,12} at |[\d/.]{6,10},? )?|(?=\S{4,5} [AP]M))"
    r"\d\d?:\d\d(?: [AP]M)?\]?$"
)
_SPEAKER = re.compile(r"\w{2,20}(?: \w{2,20})?: ")
_SIGN_OFF = re.compile(r"(?:(?:many )?thanks|(?:best |kind )?regards|best|cheers|sincerely),\s*+$", re.I)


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
        self.is_dialogue = any(line.startswith(("Me: ", "me: ")) for line in lines)
        self.headings = [index for index, line in enumerate(lines) if _HEADING.match(line)]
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
    index = _disowned_lines(lines)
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
        elif _FOREIGN_LINE.match(line) or (message.is_dialogue and _SPEAKER.match(line)):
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


def _disowned_lines(lines: list[str]) -> int:
    """How many of the first lines a later remark gives to someone else."""
    for index in range(1, len(lines)):
        if introductions.disowns_earlier_text(lines[index]):
            return index
    last = len(lines) - 1
    remarks = introductions.disowns_last_text(lines[last]) or introductions.doubts_last_text(lines[last])
    if last > 1 and _HEADING.match(lines[0]) and not lines[last - 1].strip() and not _BULLET.match(lines[last]):
        remarks = remarks or (lines[last].endswith(("?", "？")) and introductions.introduces_paste(lines[last]))
    # Where a paste is marked, the remark is about that, and the rest is the person's.
    marked = remarks and any(line.lstrip().startswith((*_FENCES, ">")) for line in lines)
    own = lines[0].rstrip().endswith((":", "：")) and introductions.introduces_own(lines[0])
    return last if remarks and not (marked or own) else 0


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
        return _prose_end(lines, start)
    if _CHAT_HEADER.match(line) or (start in message.headings[:1] and _opens_document(message, start, lead)):
        return _prose_end(lines, start)
    if _RULE.match(line) and start < message.last_rule and not introductions.introduces_own(lead):
        return message.last_rule + 1
    if (quote := _QUOTES.get(line[0])) and quote not in line[1:] and not introductions.introduces_own(lead):
        return message.closed_by(quote, start)
    return None


def _opens_document(message: _MessageLines, start: int, lead: str) -> bool:
    """Whether a message's first heading is that of a pasted page. People put headings over their own lists too."""
    if lead and introductions.introduces_paste(lead, set_off=True):
        return True
    marks, _, title = message.lines[start].strip().partition(" ")
    body = next((line for line in message.lines[start:] if line.strip() and not _HEADING.match(line)), "")
    # A comment in a script starts in lower case.
    if not body or _BULLET.match(body) or title[0].islower() or any(map(introductions.introduces_own, (lead, title))):
        return False
    if not lead:
        return marks == "#" and any(message.lines[index].startswith("##") for index in message.headings)
    # A request that is a whole sentence may go on in sections, but has no title in its middle.
    return marks == "#" or not lead.rstrip().endswith((".", "!", ":", "。", "："))


def _diff_end(lines: list[str], start: int) -> int:
    for index in range(start + 1, len(lines)):
        # A diff may have lost the spaces of its empty lines, but a list after one is the person's again.
        is_list = not lines[index - 1] and lines[index].startswith("- ")
        if is_list or (lines[index] and not _DIFF_LINE.match(lines[index])):
            return index
    return len(lines)


def _introduced_end(message: _MessageLines, start: int, lead: str) -> int | None:
    """Where a paste ends that the line before announced. After output, the last paragraph is the person's again."""
    line = message.lines[start]
    if not lead or line.startswith(">") or not introductions.introduces_paste(lead, set_off=bool(_RULE.match(line))):
        return None
    if _is_quoted(line.strip()):
        return start + 1
    if message.last_blank > start and introductions.introduces_output(lead):
        return message.last_blank
    return _prose_end(message.lines, start)


def _is_quoted(line: str) -> bool:
    return len(line) > 2 and line.find(_QUOTES.get(line[0], "\n"), 1) == len(line) - 1


def _prose_end(lines: list[str], start: int) -> int:
    """Pasted prose runs on, until a paragraph leaves its indent, follows its signature, or answers it."""
    indented, signed = lines[start].startswith(("  ", "\t")), False
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if line.strip() and (not lines[index - 1].strip() or _RULE.match(lines[index - 1])):
            after_letter = signed and not _SIGN_OFF.match(lines[index - 2]) and not re.match(r"P\.?S\b|On |>|-", line)
            if (indented and not line[0].isspace()) or after_letter or introductions.answers_paste(line):
                return index
            signed = signed and bool(_SIGN_OFF.match(lines[index - 2]))
        signed = signed or bool(_SIGN_OFF.match(line))
    return len(lines)


def _is_own_command(block: list[str], lead: str) -> bool:
    """As after "Always run this first:" or "2. Build it:", where one fenced line is the rule's command."""
    one_line = len(block) == 3 and block[0].lstrip().startswith(_FENCES) and len(block[1]) <= 120
    in_step = STEP.match(lead) and not introductions.introduces_paste(lead)
    return one_line and lead.rstrip().endswith(":") and bool(in_step or introductions.introduces_own(lead))


def _within_line(line: str) -> Iterator[tuple[str, bool]]:
    """The line, apart from what it quotes or reports."""
    start = stop = len(line)
    if _MAY_REPORT.search(line.lower()) and (reported := _REPORTS.search(line)) and line[reported.end() :].strip():
        closed = None if reported[0][-1].isalpha() else _CLOSING_QUOTE.search(line, reported.end())
        start, stop = reported.start(), closed.end() if closed else len(line)
    start, stop = _announced(line, start) or _disowned(line) or (start, stop)
    yield line[:start], True
    if start < stop:
        yield line[start:stop], False
    if stop < len(line):
        yield line[stop:], True


def _announced(line: str, before: int) -> tuple[int, int] | None:
    """The rest of the line, after words that introduce it."""
    after = 0
    for colon in _COLON.finditer(line, 0, before):
        if introductions.introduces_quotation(line[after : colon.start()]):
            return colon.end(), len(line)
        after = colon.end()
    gap = _SENTENCE_GAP.search(line, 0, before)
    return (gap.end(), len(line)) if gap and introductions.announces_text(line[: gap.start()]) else None


def _disowned(line: str) -> tuple[int, int] | None:
    """The start of the line, before a sentence that says whose it is."""
    for gap in _SENTENCE_GAP.finditer(line, max(0, len(line) - introductions.LONGEST)):
        if introductions.disowns_last_text(line[gap.end() :]):
            return 0, gap.end()
    return None
