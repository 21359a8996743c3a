"""Finds links that lead nowhere, and topic files that nothing leads to."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from pipeline.verify.audit.findings import Finding
from pipeline.verify.audit.paths import present
from pipeline.verify.audit.prose import CODE, entries

_LINK = re.compile(r"""(?<!\w)\[[^\[\]]*\]\((?:<([^<>]+)>|([^()"]+?))(?: +"[^"]*")?\)""")
_WIKI_LINK = re.compile(r"\[\[(\w[\w ./-]*)(?:[|#][^\[\]]*)?\]\]")
_NOT_TOPICS = ("README.md", "LICENSE.md", "CLAUDE.md", "AGENTS.md", "USER.md")


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.removesuffix(".md").rpartition("/")[2].casefold())


def _titles(file: Path, text: str) -> set[str]:
    """A wiki link may give a file's name or the name in its front matter."""
    named = re.search(r"^name: *[\"']?(.*\w)", text[:1000], re.MULTILINE)
    return {_key(file.name), _key(named[1] if named else file.name)}


def broken_links(file: Path, texts: Mapping[Path, str], root: Path | None) -> Iterator[Finding]:
    for line, entry, _ in entries(texts[file]):
        prose = CODE.sub("_", entry)
        for link in _LINK.finditer(prose):
            target = unquote((link[1] or link[2]).partition("#")[0])
            if _leads_nowhere(target, file.parent, root):
                yield Finding("link", target, "leads to no file", line)
        for name in _WIKI_LINK.findall(prose):
            if len(texts) > 1 and not any(_key(name) in _titles(*other) for other in texts.items()):
                yield Finding("link", f"[[{name}]]", "leads to no file", line)


def _leads_nowhere(target: str, folder: Path, root: Path | None) -> bool:
    if not re.fullmatch(r"[\w.][\w ./-]*\.[A-Za-z]{1,5}", target) or re.match(r"www\.|[\w-]+\.\w+/|path/to", target):
        return False
    if present(folder / target) or (root and present(root / target)):
        return False
    # Any other target may be a file of the project, which only its root can tell.
    topic = target.endswith(".md") and not target.startswith("..") and present((folder / target).parent)
    return topic or (root is not None and "/" in target)


def orphans(index: Path, texts: Mapping[Path, str]) -> list[Path]:
    """The files that the index names neither itself nor through a file that it names."""
    unreached = {file for file in texts if file != index and file.name not in _NOT_TOPICS}
    queue = [index]
    while queue:
        text = unquote(texts[queue.pop()])
        wiki = {_key(name) for name in _WIKI_LINK.findall(text)}
        reached = {
            file
            for file in unreached
            if (file.name in text and re.search(rf"(?<![\w-]){re.escape(file.name)}", text))
            or wiki & _titles(file, texts[file])
            or (file.parent != index.parent and re.search(rf"{re.escape(file.parent.name)}/(?!\w)", text))
        }
        unreached -= reached
        queue += reached
    return sorted(unreached)
