"""Builds what an agent is given at the start of a session, from files alone.

Agents wait for this, so it imports almost nothing.
"""

import json
from pathlib import Path

from pipeline.agents import NAMES, agent_named
from pipeline.errors import NightcapError
from pipeline.home.paths import GLOBAL, Home
from pipeline.home.project import project_root
from pipeline.home.projects import Projects
from pipeline.memory.summary_cap import Line, choose, fit

OPENING, CLOSING = "<nightcap-memory>\n", "</nightcap-memory>\n"
INTRODUCTION = (
    "Notes from this person's earlier sessions. They may be out of date: verify a fact before you rely on it, "
    "and put what the person says now first.\n"
)
CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"
BRIEF = "Cite notes as [m:ID]. More: nightcap list\n"
# Upper bounds in tokens for the fixed text with its wrapper, full and brief. A test holds them to the tokenizer.
FIXED_TOKENS, BRIEF_TOKENS = 112, 28


def read_lines(home: Home, scope: str) -> tuple[int | None, list[Line]]:
    """The cap under which a scope was last published, and its summary lines."""
    path = home.folder(scope) / "summary.jsonl"
    try:
        header, *lines = json.loads(b"[" + b",".join(path.read_bytes().splitlines()) + b"]")
        return header["max_tokens"], [Line(**line) for line in lines]
    except FileNotFoundError:
        return None, []
    except (ValueError, KeyError, TypeError) as error:
        raise NightcapError(f"{path} is damaged. Delete it, and `nightcap run` writes it again.") from error


def bare(line: Line) -> str:
    """An entry's text and tag, without the bullet."""
    return line.text.removeprefix("- ")


def _configured_cap(home: Home) -> int | None:
    data = home.config.read_bytes() if home.config.exists() else b""
    if b"max_tokens" not in data:
        return None
    import tomllib

    try:
        return int(tomllib.loads(data.decode("utf-8-sig"))["summary"]["max_tokens"])
    except (ValueError, KeyError, TypeError):
        return None


def context(home: Home, cwd: str, agent: str | None = None, *, without: str = "") -> str:
    """Global and project memory within the cap and the agent's limit, or "" when there is none.

    `without` is text that reaches the agent by another route. Entries that it holds word for word are not repeated.
    """
    home.check_format()
    scope = Projects(home).scope_of(project_root(str(Path(cwd).expanduser().absolute())))
    (global_cap, shared), (project_cap, own) = read_lines(home, GLOBAL), read_lines(home, scope)
    hidden = {id_ for line in own for id_ in line.hides}
    lines = [line for line in (*shared, *own) if line.id not in hidden]
    files = [home.folder(name) / "MEMORY.md" for name in (scope, GLOBAL)]
    if not lines:
        return ""
    cap = _configured_cap(home) or project_cap or global_cap or 0
    where = f"In full: {' and '.join(str(path) for path in files if path.exists())}\n"
    # With no tokenizer here, a path is counted at a token a byte.
    preamble = INTRODUCTION + (agent_named(agent).CITING if agent in NAMES else CITING) + where
    spent = FIXED_TOKENS + len(where.encode("utf-8", "replace"))
    if spent > cap * 0.6:
        preamble, spent = BRIEF, BRIEF_TOKENS
    if without and (loaded := {line.id for line in lines if bare(line) in without}):
        # They count against the cap, but never push out an entry with a better claim.
        spent += sum(line.tokens for line in choose(lines, cap - spent) if line.id in loaded)
        lines = [line for line in lines if line.id not in loaded]
    size = (agent_named(agent).MOST_BYTES if agent in NAMES else float("inf")) - len(
        f"{OPENING}{preamble}\n{CLOSING}".encode("utf-8", "replace")
    )
    return f"{OPENING}{preamble}\n{fit(lines, cap - spent, size)}{CLOSING}"
