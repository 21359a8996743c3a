"""Separates what a person typed from what was pasted, attached or injected into the same message."""

import re
from dataclasses import dataclass, field

from pipeline.transcripts.markup import MEMORY_TAG, Markup, Origin

# Searching on past these would take quadratic time, and no agent writes so many.
_MOST_TAGS, _MOST_WRAPPINGS = 200, 20
_OUR_MARKUP = Markup(tags={MEMORY_TAG: "loaded"}, inline=(MEMORY_TAG,))
_OUR_TAG_ESCAPED = re.compile(rf"(?:&lt;|\\u003[cC]|<)\\?(/?{MEMORY_TAG})(?:&gt;|\\u003[eE]|>)")

Piece = tuple[Origin, str]


@dataclass(slots=True)
class Prompt:
    typed: str = ""
    keyed: str = ""
    """What the typed turn's key is made from. It keeps its wrappings, so that learning of a new one changes no key."""
    pieces: list[Piece] = field(default_factory=list)
    """The rest of the message."""
    automated: bool = False

    def texts(self, origin: Origin) -> list[str]:
        return [text for found, text in self.pieces if found == origin]


def split_prompt(message: str, markup: Markup, *, vouched: bool = False) -> Prompt:
    """`vouched` means that the agent marked the message as typed, which beats its tags and its opening."""
    text, pieces = _take_blocks(_unescaped(message), markup, vouched)
    prompt = Prompt(text, text, pieces)
    if not vouched and message.lstrip().startswith(markup.reports):
        return Prompt(pieces=[*pieces, ("output", text)] if text else pieces)
    for _ in range(_MOST_WRAPPINGS):
        if not _unwrap(prompt, markup):
            break
    prompt.automated = bool(markup.automation.match(text) or markup.automation.match(prompt.typed))
    if not vouched and prompt.typed.startswith(markup.instructions + markup.notices + markup.summaries):
        loaded = prompt.texts("loaded") + [prompt.typed] * prompt.typed.startswith(markup.instructions)
        return Prompt(pieces=[("loaded", text) for text in loaded])
    if not prompt.typed and (arguments := "".join(prompt.texts("arguments")[-1:]).strip()):
        prompt.typed = prompt.keyed = f"{''.join(prompt.texts('command')[-1:])} {arguments}".strip()
    return prompt


def without_memory(text: str) -> str:
    """An agent that prints our summary has neither said nor cited it."""
    return _take_blocks(_unescaped(text), _OUR_MARKUP)[0] if MEMORY_TAG in text else text


def memory_in(text: str) -> list[str]:
    return [body for _, body in _take_blocks(_unescaped(text), _OUR_MARKUP)[1]] if MEMORY_TAG in text else []


def _unescaped(text: str) -> str:
    """Agents store our text as HTML or inside JSON, where its tags are spelled otherwise."""
    return _OUR_TAG_ESCAPED.sub(r"<\1>", text) if MEMORY_TAG in text else text


def _unwrap(prompt: Prompt, markup: Markup) -> bool:
    """Take off the first wrapping that fits, and say whether one did."""
    text = prompt.typed
    for wrapping in markup.wrappings:
        if match := wrapping.compiled.match(text):
            start, end = match.span("typed") if match.groupdict().get("typed") else (match.end(), match.end())
            around = match.groupdict().get("body", text[:start] + text[end : match.end()])
            prompt.pieces.append((wrapping.origin, around))
            prompt.typed = (text[start:end] + text[match.end() :]).strip()
            if wrapping.in_key and prompt.keyed == text:
                prompt.keyed = prompt.typed
            return True
    return False


def _take_blocks(text: str, markup: Markup, vouched: bool = False) -> tuple[str, list[Piece]]:
    """The text outside the tagged blocks, and each block's origin and body."""
    if "<" not in text:
        return text.strip(), []
    outside: list[str] = []
    blocks: list[Piece] = []
    done = 0
    for count, match in enumerate(markup.openings[vouched].finditer(text)):
        if match.start() < done:
            continue
        tag, before = match[1], text[done : match.start()]
        if count >= _MOST_TAGS:
            outside.append(before)
            blocks.append(("pasted", text[match.start() :]))
            done = len(text)
            break
        starts_line, inline = before.rstrip(" \t")[-1:] in ("", "\n", "\r"), tag in markup.inline
        closers = (f"</{tag}{match[2] or ''}>", f"</{tag}>")
        end, closer = next(((at, c) for c in closers if (at := text.find(c, match.end())) >= 0), (len(text), ""))
        if match[0].endswith("/>"):
            end, closer = match.end() - 2, "/>"
        opens_message = not (before.strip() or outside)
        if (starts_line or inline) if closer else (opens_message or (starts_line and inline)):
            outside.append(before)
            blocks.append((markup.tags[tag], text[match.end() : end]))
            done = end + len(closer)
    outside.append(text[done:])
    return "\n".join(filter(None, map(str.strip, outside))), blocks
