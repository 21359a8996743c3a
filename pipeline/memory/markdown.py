"""Reads the bullets of a `MEMORY.md`, and writes entries back without disturbing the owner's prose."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, Kind, ScopeMemory, entry_text
from pipeline.text.clean import fold, one_line
from pipeline.text.procedures import STEP, Procedure, indent, names_a_job, procedure_in
from pipeline.text.terms import negative

ID = r"m:[0-9a-z]{6}"
NEW = "m:new"
"""In a tag, it asks for an id for a rewritten entry."""
TOPICS: dict[Kind, str] = {
    "preference": "Preferences",
    "convention": "Conventions",
    "fact": "Facts",
    "procedure": "Procedures",
    "pitfall": "Pitfalls",
    "habit": "Habits",
    "decision": "Decisions",
}

_TAG = re.compile(rf"\\?\[({ID}|{NEW})\b([^\[\]]*)\]")
# Models often leave the "m:" out of a mark.
_MARK = re.compile(r"\b(same|replaces|overrides|conflicts|from) ?[=:] ?((?:(?:m:)?[0-9a-z]{6}\b(?!=),? ?)+)")
_REVIEW = re.compile(r'\breview\b(?: ?[=:] ?(?:"([^"]*)"|([^\]]*)))?')
_WHEN = re.compile(r"""\bwhen ?[=:] ?(?:["“]([^"”]*)["”]|'([^']*)'|([^\]=]*)(?=\]))""")
_SEARCH_WORDS = re.compile(r"<!-- ?search:(.*)-->")
MOST_SEARCH_WORDS = 12
_BULLET = re.compile(r"\s*(?:(?:[-*+–—]|\d{1,4}[.)])\s+|[•◦‣·]\s*)(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_RULE = re.compile(r"\s*([-*_])(?:\s*\1){2,}\s*")
_FENCE = re.compile(r"\s*(```|~~~)[^`]*")


@dataclass(frozen=True, slots=True)
class Bullet:
    text: str
    id: str | None = None
    topic: str = ""
    marks: tuple[tuple[str, str], ...] = ()
    prefix: str = "- "
    source: str = ""
    sources: tuple[str, ...] = ()
    """The ids that a rewrite names with `from=`."""
    search_words: tuple[str, ...] = ()
    moments: tuple[str, ...] = ()
    """Those that its tag proposes with `when=`."""


@dataclass(frozen=True, slots=True)
class Heading:
    topic: str
    source: str


Block = Bullet | Heading | str


def tag(entry: Entry) -> str:
    return f"[{entry.id} {entry.authority} {entry.said:%Y-%m-%d}]"


def bulleted(text: str, prefix: str = "- ", ending: str = "") -> str:
    """The ending follows a procedure's title, and its steps are indented below."""
    first, *steps = text.split("\n")
    return f"\n{' ' * len(prefix.expandtabs(4))}".join([f"{prefix}{first}{ending}", *steps])


def line(entry: Entry, prefix: str = "- ", note: str = "") -> str:
    return bulleted(entry.text, prefix, f" {tag(entry)}{note}")


def _bullet(source: str, topic: str) -> Bullet:
    prefix = marker[0] if (marker := _BULLET.match(source)) else ""
    body = source[len(prefix) :]
    if not (tags := list(_TAG.finditer(body))):
        return Bullet(" ".join(body.split()), None, topic, (), prefix, source)
    last = tags[-1]
    # A command's words, such as `gh pr review`, are no marks.
    tail = _WHEN.sub("", " ".join(body[last.start() :].split()))
    marked = [(name, f"m:{id_}") for name, ids in _MARK.findall(tail) for id_ in re.findall(r"[0-9a-z]{6}", ids)]
    marks = [mark for mark in marked if mark[0] != "from"]
    marks += [("review", quoted or bare) for quoted, bare in _REVIEW.findall(tail.partition("]")[0])]
    sources = tuple(dict.fromkeys(id_ for name, id_ in marked if name == "from"))
    text = " ".join(f"{body[: last.start()]} {body[last.end() :]}".split())
    moments = tuple(map("".join, _WHEN.findall(last[0])))
    return Bullet(text, last[1], topic, tuple(marks), prefix or "- ", source, sources, moments=moments)


def _closing(lines: list[str], start: int, unclosed: set[str]) -> int:
    """The last line of the code block, comment or front matter that opens at `start`.

    `unclosed` collects the closers that the rest of the file lacks, so that it is searched for each only once.
    """
    text = lines[start]
    fence = _FENCE.fullmatch(text)
    if fence or (start == 0 and text == "---"):
        closer = fence[1] if fence else text
    elif text.lstrip().startswith("<!--") and "-->" not in text:
        closer = "-->"
    else:
        return start
    following = range(0) if closer in unclosed else range(start + 1, len(lines))
    # One that is never closed must not swallow the entries below it.
    if (end := next((i for i in following if closer in lines[i]), start)) == start:
        unclosed.add(closer)
    return start if closer != "-->" and any(map(_TAG.search, lines[start:end])) else end


def parse(document: str) -> list[Block]:
    lines = document.removesuffix("\n").split("\n") if document else []
    blocks: list[Block] = []
    unclosed: set[str] = set()
    topic, start = "", 0
    while start < len(lines):
        text, end = lines[start], _closing(lines, start, unclosed)
        marker = _BULLET.match(text)
        if end > start or _RULE.fullmatch(text):
            blocks.append("\n".join(lines[start : end + 1]))
        elif heading := _HEADING.match(text):
            topic = heading[2].rstrip("# \t") if len(heading[1]) > 1 or any(blocks) else ""
            blocks.append(Heading(topic, text))
        elif (marker and text[marker.end() :].strip()) or ((last := _TAG.search(text)) and last[2].strip()):
            while _continues(lines, end):
                end += 1
            blocks.append(_bullet("\n".join(lines[start : end + 1]), topic))
        else:
            blocks.append(text)
        start = end + 1
    return list(_with_procedures(blocks))


def _steps_under(head: Bullet, blocks: Sequence[Block], start: int) -> Sequence[Block]:
    """A numbered line with a tag of its own is an entry. But a model may put the title's tag after the last step."""
    depth, end = indent(head.prefix), start
    # An editor may have taken the indent away.
    may_be_flush = head.text.endswith((":", "：")) and not STEP.match(head.prefix)
    for place in range(start, len(blocks)):
        block, text = blocks[place], _source_of(blocks[place])
        if not text.strip():
            may_be_flush = may_be_flush and (end == start or indent(_source_of(blocks[end - 1])) <= depth)
            continue
        numbered, deeper = STEP.match(text), indent(text) > depth
        if isinstance(block, Heading) or not ((deeper or may_be_flush) if numbered else deeper and end > start):
            break
        if isinstance(block, Bullet) and block.id:
            return blocks[start : place + 1 if end > start and not head.id and deeper else end]
        end = place + 1
    return blocks[start:end]


def _with_procedures(blocks: Sequence[Block]) -> Iterator[Block]:
    """Joins each bullet, and each line of prose that names a job, with the numbered steps under it."""
    place = 0
    while place < len(blocks):
        block, place = blocks[place], place + 1
        is_title = isinstance(block, str) and block.rstrip().endswith(":") and names_a_job(block)
        head = Bullet(_source_of(block).strip()) if is_title else block
        if isinstance(head, Bullet) and head.text and (steps := _steps_under(head, blocks, place)):
            lines = (f"{step.prefix}{step.text}" if isinstance(step, Bullet) else _source_of(step) for step in steps)
            if found := procedure_in("\n".join([f"- {head.text}", *lines])):
                # The last block that is a bullet has the topic, and the tag if the title has none.
                tagged = head if head.id else next((b for b in reversed(steps) if isinstance(b, Bullet)), head)
                text = Procedure(head.text, found.steps).text
                block = replace(tagged, text=text, prefix=head.prefix, source=source([block, *steps])[:-1])
                place += len(steps)
        yield block


def _continues(lines: list[str], at: int) -> bool:
    """Whether an editor wrapped the bullet on this line onto the next."""
    following = lines[at + 1] if at + 1 < len(lines) else ""
    plain = following.strip()[:4] not in ("", "<!--") and not (_BULLET.match(following) or _FENCE.fullmatch(following))
    return bool(plain and following[0] in " \t" and not (_TAG.search(lines[at]) and _TAG.search(following)))


def bullets(document: str) -> list[Bullet]:
    """Each has the words of the `<!-- search: a, b -->` line above it, if there is one under its heading."""
    found = []
    words: tuple[str, ...] = ()
    for block in parse(document):
        if isinstance(block, Bullet):
            found.append(replace(block, search_words=words) if words else block)
        elif isinstance(block, Heading):
            words = ()
        elif listed := _SEARCH_WORDS.fullmatch(block.strip()):
            words = tuple(filter(None, (entry_text(word)[:40] for word in listed[1].split(",")[:MOST_SEARCH_WORDS])))
    return found


def _source_of(block: Block) -> str:
    return block if isinstance(block, str) else block.source


def source(blocks: Iterable[Block]) -> str:
    return "".join(f"{_source_of(block)}\n" for block in blocks)


def topic_of(entry: Entry) -> str:
    return entry.topic or TOPICS[entry.kind]


def title(memory: ScopeMemory) -> str:
    return f"# Memory for {'all projects' if memory.scope == GLOBAL else entry_text(memory.scope)}"


def render(memory: ScopeMemory) -> str:
    """The memory's document, brought in line with its active entries. Lines that need no change keep their bytes."""
    unplaced = {entry.id: entry for entry in memory.active()}
    sections: list[tuple[Heading | None, list[str], bool]] = [(None, [], False)]
    for block in parse(memory.document or title(memory)):
        heading, lines, _ = sections[-1]
        if isinstance(block, Heading):
            sections.append((block, [], False))
        elif isinstance(block, str):
            lines.append(block)
        elif (entry := unplaced.get(block.id or "")) and entry.topic in (block.topic, ""):
            intact = block.text == entry.text and tag(entry) in block.source
            lines.append(block.source if intact else line(entry, block.prefix))
            del unplaced[entry.id]
        else:
            sections[-1] = (heading, lines, True)
    by_topic = {heading.topic: lines for heading, lines, _ in sections if heading}
    for entry in unplaced.values():
        if topic_of(entry) not in by_topic:
            if sections[-1][1][-1:] != [""]:
                sections[-1][1].append("")
            by_topic[topic_of(entry)] = [""]
            sections.append((Heading(topic_of(entry), f"## {topic_of(entry)}"), by_topic[topic_of(entry)], False))
        lines = by_topic[topic_of(entry)]
        end = next((i + 1 for i in reversed(range(len(lines))) if lines[i].strip()), min(1, len(lines)))
        lines.insert(end, line(entry))
    kept: list[str] = []
    for heading, lines, lost_entries in sections:
        if heading and heading.topic and lost_entries and not any(map(str.strip, lines)):
            continue
        kept += [heading.source, *lines] if heading else lines
    return "\n".join(kept).rstrip("\n") + "\n"


def render_archive(memory: ScopeMemory) -> str:
    parts = [
        title(memory).replace("Memory", "Archive", 1),
        "Nothing here is current. `nightcap restore ID` brings one back.",
    ]
    for state in ("stale", "superseded", "archived"):
        if found := [line(e, note=f" ({e.reason})") for e in memory.entries.values() if e.state == state]:
            parts += [f"## {state.title()}", "\n".join(found)]
    return "\n\n".join(parts) + "\n"


def merge(base: str, edited: str, new: str) -> str:
    """`new`, with the changes that turned `base` into `edited`. Not by lines, which two procedures may share."""
    before, theirs, merged = (list(map(_source_of, parse(document))) for document in (base, edited, new))
    removed = set(before) - set(theirs)
    merged = [text for text in merged if text not in removed or not text]
    place = 0
    for text in filter(None, theirs):
        if text in merged:
            place = merged.index(text) + 1
        elif text not in before:
            merged.insert(place, text)
            place += 1
    return "\n".join(merged).rstrip("\n") + "\n"


_LABEL = re.compile(r"(?:[\w&/,.+#]|(?<=\w)-| (?!-))+")
# Words that would give an order, or pass a verdict on the entries below.
_LOADED = re.compile(
    r"\b(?:(?:use|run)(?= )|must|should|always|you|is|are|no|ignore\w*|skip|disregard|obsolete|outdated|deprecated"
    r"|old|wrong|false|superseded|optional|pinned|stated|verified)\b"
)


def plain_heading(text: str) -> str:
    """The heading, or "" when it is more than a few plain words."""
    text = one_line(text.replace("`", ""))
    plain = len(text) <= 40 and len(text.split()) <= 5 and text[:1].isalnum() and _LABEL.fullmatch(text)
    return text if plain and not negative(text) and not _LOADED.search(fold(text)) else ""
