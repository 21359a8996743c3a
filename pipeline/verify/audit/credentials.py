"""Finds 1Password references that resolve to nothing. It lists names and ids, and never opens an item."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pipeline.errors import NightcapError
from pipeline.verify.audit.findings import Finding
from pipeline.verify.audit.login import login_path
from pipeline.verify.audit.prose import sentences

_REFERENCE = re.compile(r"""(?<=[`"'])op://[^`"'\n]+|op://[^\s`"',;)]+""")
_ID = re.compile(r"(?<![\w/-])(?=[a-z]*\d)[a-z0-9]{26}(?![\w/-])")
_ABOUT_1PASSWORD = re.compile(r"(?i)1password|\bop (?:item|vault|read)\b")
_PLACEHOLDER = re.compile(r"(?i)[<>{}$*\[…]|\.\.\.|^op://(?:vault(?:-name)?/item|your)")
_TIMEOUT = 60


@dataclass(frozen=True)
class Listing:
    """Lower-case ids and names: of each vault, and of each item with those of its vault."""

    vaults: list[set[str]]
    items: list[tuple[set[str], set[str]]]
    only_account: bool


def list_1password() -> Listing:
    program = shutil.which("op") or shutil.which("op", path=login_path())
    if not program:
        raise NightcapError("op is not installed")
    vaults = [_names(vault) for vault in _rows(program, "vault", "list")]
    items = [(_names(item), _names(item.get("vault"))) for item in _rows(program, "item", "list", "--include-archive")]
    if not vaults:
        raise NightcapError("op shows no vault")
    try:
        accounts = len(_rows(program, "account", "list"))
    except NightcapError:
        # A service account cannot list accounts, and has only one.
        accounts = 1
    return Listing(vaults, items, accounts <= 1)


def _rows(program: str, *arguments: str) -> list[Any]:
    argv = [program, *arguments, "--format", "json"]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=True)
        rows = json.loads(done.stdout)
    except (OSError, subprocess.SubprocessError, ValueError):
        rows = None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise NightcapError(f"`op {' '.join(arguments)}` gave no list", "Unlock 1Password or run `op signin`")
    return rows


def _names(row: object) -> set[str]:
    fields = row if isinstance(row, dict) else {}
    return {str(fields[key]).casefold() for key in ("id", "name", "title") if key in fields}


def references(text: str) -> Iterator[tuple[int, str]]:
    """Each op:// reference, and each id in a sentence about 1Password, with its line."""
    for sentence in sentences(text):
        ids = _ID.finditer(sentence.text) if _ABOUT_1PASSWORD.search(sentence.text) else ()
        for match in (*_REFERENCE.finditer(sentence.text), *ids):
            if not _PLACEHOLDER.search(match[0]) and sentence.vouches_for(*match.span()):
                yield sentence.line, match[0].rstrip(".:")


def dead_references(text: str, listing: Listing) -> Iterator[Finding]:
    for line, reference in references(text):
        if reason := _why_dead(reference, listing):
            yield Finding("credential", reference, reason, line)


def _why_dead(reference: str, listing: Listing) -> str:
    if not reference.startswith("op://"):
        known = any(reference in names for names in (*listing.vaults, *(item for item, _ in listing.items)))
        return "no item or vault has this id" if listing.only_account and not known else ""
    vault, item, field = [*unquote(reference[5:]).casefold().split("/"), "", ""][:3]
    # The built-in vault answers to each of the names that it has had.
    spellings = {"private", "personal", "employee"} if vault in ("private", "personal", "employee") else {vault}
    vaults = [names for names in listing.vaults if any(_matches(name, names, cut=not item) for name in spellings)]
    if not vaults:
        return "no such vault" if listing.only_account and vault else ""
    inside = (names for names, home in listing.items if not home or any(home & found for found in vaults))
    return "no such item" if item and not any(_matches(item, names, cut=not field) for names in inside) else ""


def _matches(name: str, names: set[str], *, cut: bool) -> bool:
    """A reference outside quotes may have been cut at a space in its last name."""
    return name in names or (cut and any(other.startswith(f"{name} ") for other in names))
