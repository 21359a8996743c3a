"""Finds the files and folders that a sentence names and that are not there."""

import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from pipeline.home.checkout import names_in
from pipeline.verify.audit.prose import CODE, Sentence

_BARE = re.compile(r"""\]\([^)]*\)|`[^`]*`|(?<![^\s("'*])(?P<path>[\w.~/][^\s`"',;)]*)""")
_PATH = re.compile(r"(?:~/)?[\w./@+-]+")
_FILE = re.compile(
    r"\w\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|cc|cpp|h|hpp|cs|php|exs?|lua|sh|zsh|sql|mdx?|rst|txt|jsonl?|ya?ml"
    r"|toml|ini|cfg|conf|env|xml|html|s?css|vue|svelte|tf|proto|prisma|csv|pem|ipynb|gradle|nix|service|pdf)$"
    r"|/(?:Makefile|Dockerfile)$"
)
_SERVED = re.compile(
    r"\.(?:json|ya?ml|xml|html|css|js|txt|php|csv|md|pdf)$|^/(?:api|v\d|app|workspaces?|src|code|work)/"
)
_PLACEHOLDER = re.compile(
    r"\.\.\.|(?i:path/to|(?:^|/)(?:foo|bar|baz|xxx*|your[\w-]*|some[_-]\w+|example|username)(?:[./]|$))"
    r"|YYYY|NNN|XXX|(?:^|/)(?:[A-Z]+_)*(?:NAME|USER|ID|PROJECT|DIR|SLUG|VERSION|DATE|[NX])(?:[./]|$)|[-_]$"
)
_MADE = re.compile(
    r"(?:^|/)(?:node_modules|dist|build|target|out|coverage|htmlcov|__pycache__|\.?venv|\.next|\.?cache|\.git"
    r"|\.?worktrees|generated)(?:/|$)|\.(?:log|pid|sock|lock|tmp)$|^(?:\./)?(?:tmp|logs)/"
)
_TRANSIENT = re.compile(r"/(?:proc|sys|dev|run|var/run|mnt|media|Volumes|usr/src)/|(?:/var)?/tmp/[^/]*/?$")
_TOP = ("etc", "usr", "opt", "var", "srv", "home", "root", "tmp", "bin", "sbin", "Users")
_MAC = re.compile(r"~?/(?:Library|Applications|System|private|opt/homebrew)/")
_ROUTE = re.compile(r"\b(?:GET|POST|PUT|PATCH|DELETE|(?i:routes?|endpoints?|urls?|served|serves|redirects?))\b")
_NOT_OURS = re.compile(
    r"(?i)\b(?:branch(?:es)?|imports?|imported|alias|upstream|bucket|prefix|(?:each|every|any) (?:repo|project|package)"
    r"|(?:in|from|of) (?:the )?(?!this\b|the\b|our\b)[\w.-]+ (?:repo|repository|package|library))\b"
)
_RUNS_A_FILE = ("python", "python3", "bash", "sh", "zsh", "node", "ruby", "source", ".")
_MOST_FOLDERS = 5000


def present(path: Path, *, unknown: bool = True) -> bool:
    """A path that we may not look at is not known to be dead."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError):
        return unknown
    return True


def dead_paths(sentence: Sentence, root: Path | None) -> Iterator[str]:
    for path, quoted, span in _mentions(sentence.text):
        path = re.sub(r"(?::\d+(?:[-:]\d+)?|::[\w:]+|#[\w-]+)$", "", path)
        if "/" not in path or not _PATH.fullmatch(path.replace(" ", "_")) or _PLACEHOLDER.search(path):
            continue
        if _MADE.search(path) or not sentence.vouches_for(*span):
            continue
        if path.startswith(("/", "~/")):
            if _absolute_is_dead(path, sentence, root):
                yield path
        elif root and _relative_is_dead(path, quoted, sentence, root):
            yield path


def _mentions(text: str) -> Iterator[tuple[str, bool, tuple[int, int]]]:
    for code in CODE.finditer(text):
        first, *rest = code[1].removeprefix("$ ").split() or [""]
        if first in _RUNS_A_FILE and rest:
            yield rest[0], True, code.span()
        elif not rest or _FILE.search(first) or rest[0].startswith("--") or re.match(r"\./|.*/bin/", first):
            yield first, True, code.span()
        elif first.startswith(("/", "~/")) and "/" in rest[-1] and not any(word[0] in "-/~." for word in rest):
            yield code[1], True, code.span()
    for word in _BARE.finditer(text):
        if word["path"]:
            yield (
                word["path"].rstrip(".:!?").removesuffix("**" if "**" in text[: word.start()] else ""),
                False,
                word.span(),
            )


def _absolute_is_dead(path: str, sentence: Sentence, root: Path | None) -> bool:
    top, _, rest = path[1:].strip("/").partition("/")
    if sentence.elsewhere or _TRANSIENT.match(path) or (_MAC.match(path) and sys.platform != "darwin"):
        return False
    if path.startswith("/"):
        if not rest or path.startswith("//") or (top == "home" and "/" not in rest):
            return False
        on_disk = top in _TOP or present(Path("/", top, rest.partition("/")[0]), unknown=False)
        if not on_disk and (not _FILE.search(path) or _SERVED.search(path) or _ROUTE.search(sentence.text)):
            return False
        # People also write a path from the project's root with a slash in front.
        if root and present(root / path.lstrip("/")):
            return False
    full = Path(os.path.expanduser(path))
    # A path that is not there may only have been cut at a space.
    return not present(full) and not any(name.startswith(f"{full.name} ") for name in names_in(str(full.parent)))


def _relative_is_dead(path: str, quoted: bool, sentence: Sentence, root: Path) -> bool:
    inside = path.removeprefix("./").rstrip("/")
    top = inside.partition("/")[0]
    anchored = "/" in inside and present(root / top)
    if not (_FILE.search(path) or (quoted and (anchored or path.endswith("/")))):
        return False
    # A dot in the first part makes it a host, a parent folder or a pair such as Node.js/Next.js.
    if not anchored and (top.startswith("@") or ("/" in inside and "." in top[1:])):
        return False
    if top == ".." or _NOT_OURS.search(sentence.prose) or (not anchored and _ROUTE.search(sentence.prose)):
        return False
    if any(present(folder / inside) for folder in (root, root / "node_modules", root.parent)):
        return False
    return not _ignored(inside, root) and not _may_be_below(inside, root, anchored)


def _ignored(path: str, root: Path) -> bool:
    """What git ignores is made on demand, so a checkout may lack it."""
    try:
        patterns = [line.strip().strip("/") for line in (root / ".gitignore").read_text("utf-8", "replace").split("\n")]
    except OSError:
        return False
    return any(fnmatch(f"/{path}/", f"*/{pattern.removeprefix('**/')}/*") for pattern in patterns if pattern)


def _may_be_below(path: str, root: Path, anchored: bool) -> bool:
    """The path may start from a subfolder, or lack its extension as an import does."""
    parent, _, name = f"/{path}".rpartition("/")
    for count, (folder, folders, files) in enumerate(os.walk(root)):
        if count > _MOST_FOLDERS:
            return not anchored
        if folder.endswith(parent) and any(name in (found, found.rpartition(".")[0]) for found in folders + files):
            return True
        folders[:] = [found for found in folders if not _MADE.search(found)]
    return False
