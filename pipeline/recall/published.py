"""Reads the lines that each scope has published for agents. The hooks import this module, and wait for it."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.home.checkout import text_of
from pipeline.home.paths import GLOBAL, Home
from pipeline.home.project import project_root
from pipeline.home.projects import Projects
from pipeline.memory.summary_cap import Line

LINES = "summary.jsonl"


def scopes_at(home: Home, cwd: str) -> tuple[str, str]:
    """The scopes that an agent working in `cwd` is given: the global one, then its project's."""
    home.check_format()
    return GLOBAL, Projects(home).scope_of(project_root(str(Path(cwd).expanduser().absolute())))


def published(home: Home, scope: str) -> tuple[int | None, list[Line]]:
    """The cap under which a scope was last published, and its lines, dropped ones included."""
    path = home.folder(scope) / LINES
    try:
        header, *lines = json.loads(b"[" + b",".join(path.read_bytes().splitlines()) + b"]")
        return header["max_tokens"], [Line(**line) for line in lines]
    except FileNotFoundError:
        return None, []
    except (ValueError, KeyError, TypeError) as error:
        raise NightcapError(f"{path} is damaged", "Delete it, and `nightcap run` writes it again.") from error


def with_moments(home: Home, cwd: str) -> list[Line]:
    """The lines that have a moment in force in a folder. Every tool call waits for this, so no other is parsed."""
    texts = (text_of(str(home.folder(scope)), LINES) for scope in scopes_at(home, cwd))
    rows = (row for text in texts for row in text.split("\n") if '"moments":' in row or '"hides":' in row)
    lines = [line for row in rows if not (line := Line(**json.loads(row))).dropped]
    hidden = {id_ for line in lines for id_ in line.hides}
    return [line for line in lines if line.moments and line.id not in hidden]


def first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline()
    except FileNotFoundError:
        return b""


def header(home: Home, scope: str) -> bytes:
    """The first line, which changes with any of the others. Empty for a scope that has published nothing."""
    return first_line(home.folder(scope) / LINES).strip()


def edition(home: Home, scopes: Iterable[str]) -> list[int]:
    """A number for what each scope has published, which is 0 for nothing."""
    return [zlib.crc32(header(home, scope)) for scope in scopes]


def setting(home: Home, table: str, key: str) -> object:
    """None when it is not set. So too when the config is broken, which every other command reports."""
    data = home.config.read_bytes() if home.config.exists() else b""
    # Most configs never name it, and need no parser. UTF-16 has a zero beside each letter.
    if not all(name.encode() in data.replace(b"\0", b"") for name in (table, key)):
        return None
    import tomllib

    from pipeline.text.clean import decode

    try:
        return tomllib.loads(decode(data))[table][key]
    except (ValueError, KeyError, TypeError):
        return None
