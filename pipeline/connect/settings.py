"""Adds one item to a list in a JSON or YAML settings file, and takes it out again, leaving every other byte alone."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pipeline.errors import UsageError


@dataclass(frozen=True, slots=True)
class Patch:
    """The text that an addition put in, and the text that stood there."""

    new: str
    old: str = ""


def _nested(keys: Sequence[str], item: object) -> Any:
    return {keys[0]: _nested(keys[1:], item)} if keys else [item]


def _pruned(value: Any) -> Any:
    """The same settings without empty tables and lists, which mean nothing."""
    if not isinstance(value, dict):
        return value
    inner = {key: _pruned(item) for key, item in value.items()}
    return {key: item for key, item in inner.items() if item not in (None, {}, [])}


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


@dataclass(frozen=True, slots=True)
class Settings:
    path: Path
    text: str

    @property
    def _is_json(self) -> bool:
        return self.path.suffix == ".json"

    def data(self) -> dict[str, Any]:
        try:
            text = self.text.removeprefix("\ufeff")
            data = json.loads(text.strip() or "{}") if self._is_json else yaml.safe_load(text)
        except (ValueError, yaml.YAMLError) as error:
            # A YAML error quotes the line, which may hold a key.
            mark = getattr(error, "problem_mark", None)
            cause = f"line {mark.line + 1}" if mark else str(error).partition("\n")[0]
            raise UsageError(f"{self.path} cannot be parsed ({cause}). Mend it and try again.") from error
        if not isinstance(data, dict | None):
            raise UsageError(f"{self.path} should hold a table of settings. Mend it and try again.")
        return data or {}

    def items(self, keys: Sequence[str]) -> list[Any]:
        value: Any = self.data()
        for key in keys:
            if not isinstance(value, dict | None):
                raise UsageError(f"In {self.path}, {keys[0]} should be a table. Mend it and try again.")
            value = (value or {}).get(key)
        if not isinstance(value, list | None):
            raise UsageError(f"In {self.path}, {'.'.join(keys)} should be a list. Mend it and try again.")
        return value or []

    def _with_items(self, keys: Sequence[str], items: list[Any]) -> Any:
        data = table = self.data()
        for key in keys[:-1]:
            table[key] = dict(table.get(key) or {})
            table = table[key]
        table[keys[-1]] = items
        return _pruned(data)

    def _tree(self) -> yaml.Node | None:
        # JSON is YAML once the characters that only JSON allows are blanked out, and positions stay as they were.
        text = re.sub(r"[^\n -~]", " ", self.text) if self._is_json else self.text
        try:
            tree: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
        except yaml.YAMLError as error:
            raise self._too_odd() from error
        return tree

    def _too_odd(self) -> UsageError:
        return UsageError(f"{self.path} has a layout that Nightcap cannot edit safely. Reformat it and try again.")

    def _means(self, text: str, expected: Any) -> bool:
        try:
            return bool(_pruned(Settings(self.path, text).data()) == expected)
        except UsageError:
            return False

    def _line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def _line_end(self, index: int) -> int:
        """Where the line that holds the character before `index` stops."""
        found = re.compile(r"\r?\n").search(self.text, max(index - 1, 0))
        return found.start() if found else len(self.text)

    def _insertion(self, node: yaml.Node | None, value: Any) -> tuple[int, int, str]:
        """The span to replace, and the text, that put the one member of `value` into `node`."""
        flat = json.dumps(value, ensure_ascii=False)
        block = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10_000).rstrip("\n")
        if node is None:
            body = json.dumps(value, indent=2, ensure_ascii=False) if self._is_json else block
            return len(self.text), len(self.text), "\n" * (self.text[-1:] not in "\n") + body + "\n"
        start, end = node.start_mark.index, _end(node)
        if not isinstance(node, yaml.CollectionNode):
            return start, end, " " * (start == end) + flat
        if not node.flow_style:
            first = _spans(node)[0][0] if isinstance(node, yaml.MappingNode) else start
            margin = re.compile(" *").match(self.text, self._line_start(first))
            at = self._line_end(end)
            return at, at, ("\n" + block).replace("\n", "\n" + (margin[0] if margin else ""))
        if not node.value:
            return start + 1, start + 1, flat[1:-1]
        first, last = _spans(node)[-1]
        margin_text = self.text[self._line_start(first) : first]
        if not margin_text.isspace():
            return last, last, ", " + flat[1:-1]
        member = json.dumps(value, indent=2, ensure_ascii=False)[1:-2]
        return last, last, "," + member.replace("\n  ", "\n" + margin_text)

    def add(self, keys: Sequence[str], item: object) -> tuple["Settings", Patch]:
        """With `item` at the end of the list at `keys`."""
        expected = self._with_items(keys, [*self.items(keys), item])
        node, missing = self._tree(), list(keys)
        while missing and (pair := _child(node, missing[0])):
            node, missing = pair[1], missing[1:]
        start, end, new = self._insertion(node, _nested(missing, item))
        new = new.replace("\n", "\r\n") if "\r\n" in self.text else new
        text = self.text[:start] + new + self.text[end:]
        if not self._means(text, expected):
            raise self._too_odd()
        return Settings(self.path, text), Patch(new, self.text[start:end])

    def _without(self, keys: Sequence[str], index: int) -> str:
        """The text without one item, and without the tables that held nothing else."""
        node = self._tree()
        chain = []
        for key in keys:
            if node is None or (pair := _child(node, key)) is None:
                raise self._too_odd()
            chain.append((node, node.value.index(pair)))
            node = pair[1]
        chain += [(node, index)] if node else []
        holder, index = next((link for link in reversed(chain) if len(link[0].value) > 1), chain[0])
        spans = _spans(holder)
        start, end = spans[index]
        if isinstance(holder, yaml.CollectionNode) and not holder.flow_style:
            start, end = self._line_start(start), self.text.find("\n", end - 1) + 1 or len(self.text)
        elif index:
            start = spans[index - 1][1]
        elif len(spans) > 1:
            end = spans[1][0]
        return self.text[:start] + self.text[end:]

    def remove(self, keys: Sequence[str], is_ours: Callable[[Any], bool], patches: Sequence[Patch] = ()) -> "Settings":
        """Without the matching items. While the text of an addition is intact, the earlier bytes come back."""
        items = self.items(keys)
        index = next((index for index in reversed(range(len(items))) if is_ours(items[index])), None)
        if index is None:
            return self
        expected = self._with_items(keys, items[:index] + items[index + 1 :])
        undone = [self.text.replace(patch.new, patch.old, 1) for patch in patches]
        fitting = [text for text in undone if self._means(text, expected)]
        text = fitting[0] if fitting else self._without(keys, index)
        if not self._means(text, expected):
            raise self._too_odd()
        return Settings(self.path, text).remove(keys, is_ours, patches)
