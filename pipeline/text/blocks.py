"""Reads Markdown as a flat list of blocks, each on one line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["lheading", "inline", "text_join"])
_COMMENT = re.compile(r"(?s)(?<!`)<!--(?:(?!<!--).){0,5000}?-->")
_LABELLED_LINE = re.compile(r"\n(?=\*\*[^*\n]{1,40}(?::\*\*|\*\*:)|(?:Why|How to apply|scope|applies_to):)")
_BOLD = re.compile(r"(`[^`]*`)|(?<![\w/*])\*\*(?=[^\s/*])((?:`[^`]*`|[^*`])+)\*\*")


@dataclass(frozen=True, slots=True)
class Block:
    form: Literal["heading", "paragraph", "item", "step", "code", "quote"]
    text: str
    level: int = 0


def blocks(markdown: str) -> list[Block]:
    tree = SyntaxTreeNode(_PARSER.parse(_COMMENT.sub("", markdown)))
    found = (replace(block, text=_plain(block.text)) for node in tree.children for block in _blocks(node))
    return [block for block in found if block.text]


def _plain(text: str) -> str:
    return " ".join(_BOLD.sub(lambda match: match[1] or match[2], text).split())


def _blocks(node: SyntaxTreeNode) -> Iterator[Block]:
    if node.type == "heading":
        yield Block("heading", _text(node), int(node.tag[1]))
    elif node.type.endswith("_list"):
        yield from (Block("step" if node.type == "ordered_list" else "item", _text(item)) for item in node.children)
    elif node.type == "table":
        names, *rows = ([_text(cell) for cell in row.children] for part in node.children for row in part.children)
        for row in rows:
            yield Block("item", ", ".join(f"{name}: {cell}" for name, cell in zip(names, row, strict=False) if cell))
    elif node.type == "paragraph":
        yield from (Block("paragraph", part) for part in _LABELLED_LINE.split(_text(node)))
    else:
        yield Block("quote" if node.type == "blockquote" else "code", _text(node))


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("fence", "code_block"):
        return " ".join(f"`{line.strip()}`" for line in node.content.replace("\\\n", "").split("\n") if line.strip())
    return node.content if node.type == "inline" else joined([_text(child) for child in node.children])


def joined(parts: list[str]) -> str:
    """One text, with a stop wherever a part had none."""
    parts = [part for part in parts if part]
    ended = [part if part.rstrip("*\"')”").endswith(tuple(".:;,!?。")) else f"{part};" for part in parts[:-1]]
    return " ".join(ended + parts[-1:])
