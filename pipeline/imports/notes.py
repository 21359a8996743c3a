"""Cuts one of an agent's memory files into notes that can each stand alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from pipeline.imports.blocks import Block, blocks, joined
from pipeline.imports.proposals import LONGEST
from pipeline.memory.entry import Kind

_OURS = re.compile(r"\[m:[0-9a-z]{6}|\bnightcap-[\w-]+\.md\b|\(nightcap [0-9a-f]{4}\)")
_OUR_WRAPPER = re.compile(r"(?s)<nightcap-memory>.*?</nightcap-memory>")
_FRONT_MATTER = re.compile(r"(?s)\A\s*---\n(.*?)\n---[ \t]*(?:\n|\Z)")
_HERMES_BREAK = re.compile(r"(?m)^§[ \t]*$")
_INDEX_LINE = re.compile(r"(?i)(?:see )?(?:\[[^\]]*\]\((?!\w+://)[^)]*\.md\)|\[\[[^\]]*\]\])(?:$|\W|for)")
_WHY, _HOW = re.compile(r"(?i)why: *"), re.compile(r"(?i)how to apply: *")
_REFERS_BACK = re.compile(r"(?:It|They|These|Those|That|This (?:is|means|way|ensures|avoids)|Otherwise|However)\b")
_SAYS_NOTHING = re.compile(r"(?i)(?:.* )?(?:memory|memories|index|notes?|feedback|references?|user|project|general)")
_CODEX_SECTIONS: dict[str, Kind] = {
    "user profile": "preference",
    "user preferences": "preference",
    "general tips": "procedure",
    "reusable knowledge": "fact",
    "failures and how to do differently": "pitfall",
}
_CLAUDE_TYPES: dict[str, Kind] = {"user": "preference", "feedback": "convention"}
_ROOM = 1000
_SHORT_LIST = 500


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    quote: str
    kind: Kind = "fact"
    title: str = ""
    """The name or heading that it stood under."""
    cwd: str | None = None
    everywhere: bool = False


def notes_in(name: str, content: str) -> Iterator[Note]:
    """The format is told from the content, since people copy these files around."""
    content = _OUR_WRAPPER.sub("", content)
    if name.startswith("nightcap-"):
        return
    if _HERMES_BREAK.search(content):
        yield from hermes_notes(name, content)
        return
    content = "\n".join(line for line in content.split("\n") if not _OURS.search(line))
    if front := _FRONT_MATTER.match(content):
        fields = dict(re.findall(r"""(?m)^\s*(\w+): *["']?(.*?)["']?$""", front[1]))
        yield from _topic_file(fields, blocks(content[front.end() :]))
    elif re.search(r"(?mi)^# Task Group\b|^## What's in Memory", content):
        yield from _codex(blocks(content))
    else:
        yield from _outline(blocks(content))


def hermes_notes(name: str, content: str) -> Iterator[Note]:
    for entry in _HERMES_BREAK.split(_OUR_WRAPPER.sub("", content)):
        if not _OURS.search(entry):
            text = joined([block.text for block in blocks(entry)])
            yield Note(text, entry, "preference" if name == "USER.md" else "fact", everywhere=True)


def _topic_file(fields: dict[str, str], body: list[Block]) -> Iterator[Note]:
    """Claude Code keeps one memory in a file, unless the file gives several reasons."""
    type_, name = fields.get("type", ""), fields.get("name", "")
    title = name if " " in name else fields.get("description") or name.replace("_", " ")
    several = sum(bool(_WHY.match(block.text)) for block in body) > 1
    groups: list[list[Block]] = [[]]
    for block in body:
        goes_on = _WHY.match(block.text) or _HOW.match(block.text) or _REFERS_BACK.match(block.text)
        begins = block.form == "heading" or (block.form == "paragraph" and not goes_on)
        if several and begins and any(_WHY.match(earlier.text) for earlier in groups[-1]):
            groups.append([])
        groups[-1].append(block)
    for group in groups:
        # The reason is history, and stays in the quote. Lists and exceptions are part of the rule.
        parts = [_HOW.sub("", b.text) + ":" * (b.form == "heading") for b in group if not _WHY.match(b.text)]
        pieces = _packed(parts) or [fields.get("description", "")]
        titled = len(pieces) > 1 or (type_ not in _CLAUDE_TYPES and not several)
        for piece in pieces:
            quote = piece if len(pieces) > 1 else joined([block.text for block in group]) or piece
            text = f"{title}: {piece}" if titled and title and piece != title else piece
            yield Note(text, quote, _CLAUDE_TYPES.get(type_, "fact"), title, everywhere=type_ == "user")


def _packed(parts: list[str]) -> list[str]:
    if len(whole := joined(parts)) < LONGEST - 200:
        return [whole] * bool(whole)
    pieces: list[str] = []
    for part in parts:
        if pieces and (len(pieces[-1]) + len(part) < _ROOM or pieces[-1].endswith(":")):
            pieces[-1] = joined([pieces[-1], part])
        else:
            pieces.append(part)
    return pieces


def _codex(body: list[Block]) -> Iterator[Note]:
    """Only the consolidated sections. Task lists, keywords and the index are records of past sessions."""
    cwd, section = None, ""
    for block in body:
        if block.form == "heading" and block.level <= 2:
            cwd, section = None if block.level == 1 else cwd, block.text
        elif block.text.startswith("applies_to:"):
            folder = re.search(r"cwd=`?((?:/|~/|[A-Z]:\\).*?)(?:[;,`]| (?:and|or|plus) | \(|$)", block.text)
            cwd = folder[1].rstrip("/*") if folder else None
        elif block.form != "heading" and (kind := _CODEX_SECTIONS.get(section.lower())):
            text = re.sub(r" *\[(?:Task [\d, ]+|ad-hoc note)\]", "", block.text)
            yield Note(
                text[:1].upper() + text[1:] if text.startswith("when ") else text, block.text, kind, "", cwd, not cwd
            )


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
                goes_on = form == "code" or any(start.match(text) for start in (_WHY, _HOW, _REFERS_BACK))
                if goes_on and found and found[-1][0] == heading:
                    found[-1] = heading, joined([found[-1][1], text])
                else:
                    found.append((heading, text))
        lead_in = found[-1][1] if form == "paragraph" and texts and texts[-1].endswith(":") else ""
    for heading, text in found:
        if not text.endswith(":"):
            titled = heading and not _SAYS_NOTHING.fullmatch(heading)
            yield Note(f"{heading.rstrip(':')}: {text}" if titled else text, text, title=heading)
