"""Adds a value to a settings file, and takes it out again, leaving every other byte alone.

Each edit is made in the text, then checked: the result must mean what the same edit of the parsed settings means.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import tomlkit
import yaml

from pipeline.agents.settings import Place, Settings, without_comments
from pipeline.errors import UsageError

Claim = tuple[Place, Callable[[Any], bool]]
"""A place, and the test of which values there are ours."""


@dataclass(frozen=True, slots=True)
class Patch:
    """The text that an addition put in, and the text that stood there."""

    new: str
    old: str = ""
    file: str = ""
    """Empty in a record from when each agent had only one file."""


def _nested(keys: Sequence[str], value: object) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _pruned(value: Any) -> Any:
    """The same settings without empty tables and lists, which mean nothing."""
    if not isinstance(value, dict):
        return value
    inner = {key: _pruned(item) for key, item in value.items()}
    return {key: item for key, item in inner.items() if item not in (None, {}, [])}


def _with_items(data: dict[str, Any], place: Place, items: list[Any]) -> Any:
    data = table = dict(data)
    for key in place.keys[:-1]:
        table[key] = dict(table.get(key) or {})
        table = table[key]
    table[place.keys[-1]] = items if place.listed else next(iter(items), None)
    return _pruned(data)


def _theirs(settings: Settings, claims: Sequence[Claim]) -> Any:
    """What the settings mean without our values, or None when they cannot be read."""
    try:
        data = _pruned(settings.data())
        for place, _ in claims:
            tests = [is_ours for at, is_ours in claims if at == place]
            data = _with_items(data, place, [item for item in settings.items(place) if not any(t(item) for t in tests)])
    except UsageError:
        return None
    return data


def _too_odd(settings: Settings) -> UsageError:
    return UsageError(f"{settings.path} has a layout that Nightcap cannot edit safely", "Reformat it and try again.")


def _checked(settings: Settings, text: str, place: Place, items: list[Any]) -> Settings:
    edited = replace(settings, text=text)
    if _theirs(edited, ()) != _with_items(settings.data(), place, items):
        raise _too_odd(settings)
    return edited


def _tree(settings: Settings) -> yaml.Node | None:
    # JSON is YAML once its comments, and the characters that only JSON allows, are blanked out in place.
    text = re.sub(r"[^\n -~]", " ", without_comments(settings.text)) if settings.is_json else settings.text
    try:
        tree: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise _too_odd(settings) from error
    return tree


def _child(node: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.Node] | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), None)


def _end(node: yaml.Node) -> int:
    """Where a node's own text stops. A block's end mark lies beyond the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _spans(node: yaml.Node) -> list[tuple[int, int]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else [(item, item) for item in node.value]
    return [(first.start_mark.index, _end(last)) for first, last in pairs]


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _line_end(text: str, index: int) -> int:
    """Where the line that holds the character before `index` stops."""
    found = re.compile(r"\r?\n").search(text, max(index - 1, 0))
    return found.start() if found else len(text)


def _appended(text: str, body: str) -> tuple[int, int, str]:
    return len(text), len(text), "\n" * (text[-1:] not in "\n") + body + "\n"


def _insertion(settings: Settings, node: yaml.Node | None, value: Any) -> tuple[int, int, str]:
    """The span to replace, and the text, that put the one member of `value` into `node`."""
    text = settings.text
    flat, indented = (json.dumps(value, indent=indent, ensure_ascii=False) for indent in (None, 2))
    block = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10_000).rstrip("\n")
    if node is None:
        return _appended(text, indented if settings.is_json else block)
    start, end = node.start_mark.index, _end(node)
    if not isinstance(node, yaml.CollectionNode):
        return start, end, " " * (start == end) + flat
    if not node.flow_style:
        first = _spans(node)[0][0] if isinstance(node, yaml.MappingNode) else start
        margin = re.compile(" *").match(text, _line_start(text, first))
        at = _line_end(text, end)
        return at, at, ("\n" + block).replace("\n", "\n" + (margin[0] if margin else ""))
    if not node.value:
        return start + 1, start + 1, flat[1:-1]
    first, last = _spans(node)[-1]
    margin_text = text[_line_start(text, first) : first]
    if not margin_text.isspace():
        return last, last, ", " + flat[1:-1]
    member = indented[1:-2].replace("\n  ", "\n" + margin_text)
    # A comment after the last setting stays with that setting.
    if isinstance(node, yaml.MappingNode) and text[last : _line_end(text, last)].lstrip(", \t").startswith("/"):
        return start + 1, start + 1, member + ","
    return last, last, "," + member


def add(settings: Settings, place: Place, item: object) -> tuple[Settings, Patch]:
    """With `item` at `place`, at the end if that is a list."""
    items, value = settings.items(place), [item] if place.listed else item
    if items and not place.listed:
        raise UsageError(f"{settings.path} has a {'.'.join(place.keys)} of its own", "Remove that and try again.")
    if settings.path.suffix == ".toml":
        table = tomlkit.dumps(_nested(place.keys, value)).strip()
        start, end, new = _appended(settings.text, "\n" * bool(settings.text) + table)
    else:
        node, missing = _tree(settings), list(place.keys)
        while missing and (pair := _child(node, missing[0])):
            node, missing = pair[1], missing[1:]
        start, end, new = _insertion(settings, node, _nested(missing, value))
    new = new.replace("\n", "\r\n") if "\r\n" in settings.text else new
    edited = _checked(settings, settings.text[:start] + new + settings.text[end:], place, [*items, item])
    return edited, Patch(new, settings.text[start:end], str(settings.path))


def _without_in_toml(text: str, place: Place) -> str:
    document: Any = tomlkit.parse(text)
    table = document
    for key in place.keys[:-1]:
        table = table[key]
    del table[place.keys[-1]]
    return tomlkit.dumps(document)


def _holds_more(settings: Settings, node: yaml.Node) -> bool:
    """Than one member: another, or a comment."""
    text = settings.text[node.start_mark.index : _end(node)]
    return len(node.value) > 1 or (settings.is_json and without_comments(text) != text)


def _without(settings: Settings, place: Place, index: int) -> str:
    """The text without one value, and without the tables that held nothing else."""
    text = settings.text
    if settings.path.suffix == ".toml":
        return _without_in_toml(text, place)
    node, chain = _tree(settings), []
    for key in place.keys:
        if node is None or (pair := _child(node, key)) is None:
            raise _too_odd(settings)
        chain.append((node, node.value.index(pair)))
        node = pair[1]
    chain += [(node, index)] if node and place.listed else []
    holder, index = next((link for link in reversed(chain) if _holds_more(settings, link[0])), chain[0])
    spans = _spans(holder)
    start, end = spans[index]
    if isinstance(holder, yaml.CollectionNode) and not holder.flow_style:
        return text[: _line_start(text, start)] + text[text.find("\n", end - 1) + 1 or len(text) :]
    if index:
        return text[: spans[index - 1][1]] + _comments_in(text[spans[index - 1][1] : start]) + text[end:]
    following = spans[1][0] if len(spans) > 1 else _end(holder) - 1
    return text[:start] + _comments_in(text[end:following]) + text[following:]


def _comments_in(gap: str) -> str:
    """What is worth keeping of the text between two members."""
    plain = without_comments(gap)
    before, comma, _ = plain.partition(",")
    return "" if plain == gap else gap[: len(before)] + gap[len(before + comma) :]


def remove(settings: Settings, claims: Sequence[Claim], patches: Sequence[Patch] = ()) -> Settings:
    """Without our values. While the text of the additions is intact, the earlier bytes come back."""
    settings.data()
    theirs = _theirs(settings, claims)
    for patch in reversed(patches):
        undone = replace(settings, text=settings.text.replace(patch.new, patch.old, 1))
        if theirs is not None and _theirs(undone, claims) == theirs and undone.data() != settings.data():
            settings = undone
    for place, is_ours in claims:
        while ours := [index for index, item in enumerate(settings.items(place)) if is_ours(item)]:
            others = [item for index, item in enumerate(settings.items(place)) if index != ours[-1]]
            settings = _checked(settings, _without(settings, place, ours[-1]), place, others)
    return settings
