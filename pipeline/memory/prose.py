"""The owner's own paragraphs in a `MEMORY.md`, as things that can be put into another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from pipeline.memory import markdown
from pipeline.memory.entry import ScopeMemory
from pipeline.memory.markdown import Block, Heading
from pipeline.text.redact import redact

Paragraph = tuple[str, str]
"""The topic that it stands under, and its text without secrets."""


def _parts(document: str) -> Iterator[tuple[Paragraph | None, list[Block]]]:
    topic = ""
    for is_prose, run in groupby(
        markdown.parse(document), lambda block: isinstance(block, str) and bool(block.strip())
    ):
        blocks = list(run)
        if is_prose:
            yield (topic, redact(markdown.source(blocks).removesuffix("\n"))), blocks
            continue
        for block in blocks:
            topic = block.topic if isinstance(block, Heading) else topic
            yield None, [block]


def paragraphs(document: str) -> list[Paragraph]:
    return list(dict.fromkeys(paragraph for paragraph, _ in _parts(document) if paragraph))


def with_paragraphs(memory: ScopeMemory, wanted: Iterable[Paragraph]) -> ScopeMemory:
    """With just these paragraphs. A new one follows the one before it, or else its heading."""
    # Text that would read as a bullet would pass for an entry that the owner typed.
    wanted = [p for p in dict.fromkeys(wanted) if not markdown.bullets(f"## {p[0]}\n\n{p[1]}")]
    if set(wanted) == set(paragraphs(memory.document)):
        return memory
    parts = []
    for paragraph, blocks in _parts(markdown.render(memory)):
        if paragraph is None or paragraph in wanted:
            parts.append((paragraph, blocks))
        elif parts and parts[-1][1] == [""]:
            parts.pop()
    last: dict[str, Paragraph] = {}
    for topic, text in wanted:
        present = [paragraph for paragraph, _ in parts]
        if (topic, text) not in present:
            if topic in last:
                at = present.index(last[topic]) + 1
            else:
                headings = [blocks[0].topic if isinstance(blocks[0], Heading) else None for _, blocks in parts]
                if topic and topic not in headings:
                    parts += [(None, [""]), (None, [Heading(topic, f"## {topic}")])]
                at = headings.index(topic) + 1 if topic in headings else len(parts) * bool(topic)
            parts[at:at] = [(None, [""]), ((topic, text), [text])]
            if parts[at + 2 : at + 3] not in ([], [(None, [""])]):
                parts.insert(at + 2, (None, [""]))
        last[topic] = topic, text
    return replace(memory, document=markdown.source(block for _, blocks in parts for block in blocks).lstrip("\n"))
