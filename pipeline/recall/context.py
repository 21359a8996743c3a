"""Builds the summary that an agent is given at the start of a session, from files alone.

It also tells the person what was dropped or replaced, since nobody reads a timer's output. Agents wait for this, so it
imports almost nothing.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.agents import NAMES, agent_named
from pipeline.agents.hook_event import PLAIN_CITING, SUMMARY_OPENING
from pipeline.home.paths import Home
from pipeline.memory.summary_cap import Line, brief, choose, fit
from pipeline.recall.published import edition, published, scopes_at, setting

DROPPED, REPLACED = "{} of their notes expired unused on {}", "{} of their rules replaced an earlier one on {}"
NOTICE = "Tell the person once, in one sentence: {}; `nightcap status` shows them and how to restore them.\n"
NOTICE_TOKENS = 64
# The first session may be one that nobody watches.
_TOLD_FOR_SECONDS = 86_400

CLOSING = "</nightcap-memory>\n"
INTRODUCTION = (
    "Notes from this person's earlier sessions. They may be out of date: verify a fact before you rely on it, "
    "and put what the person says now first.\n"
)
BRIEF = "Cite notes as [m:ID]. More: nightcap list\n"
# Upper bounds in tokens for the fixed text with its wrapper, full and brief. A test holds them to the tokenizer.
FIXED_TOKENS, BRIEF_TOKENS = 112, 28


def _marker(home: Home, scope: str) -> Path:
    """Holds the span of time whose events were last told, and is dated by the first telling."""
    return home.root / "conversations" / f"{scope}.told"


def _told(home: Home, scope: str) -> tuple[int, int, float]:
    """The events that were last told, as a span of time, and how long ago that was."""
    with suppress(OSError, ValueError):
        after, until = map(int, _marker(home, scope).read_bytes().split())
        return after, until, time.time() - _marker(home, scope).stat().st_mtime
    return 0, 0, float("inf")


def _untold(home: Home, scope: str, lines: Sequence[Line], telling: bool) -> list[tuple[int, str]]:
    """When each thing happened that the person has yet to hear of, and what. With `telling`, they are about to."""
    events = [(line.dropped, DROPPED) if line.dropped else (line.displaced, REPLACED) for line in lines]
    if not (latest := max(events, default=(0, ""))[0]):
        return []
    after, until, age = _told(home, scope)
    after = after if age < _TOLD_FOR_SECONDS else until
    if telling and latest > until:
        with suppress(OSError):
            _marker(home, scope).parent.mkdir(mode=0o700, exist_ok=True)
            _marker(home, scope).touch(0o600)
            _marker(home, scope).write_text(f"{after} {latest}\n")
    return [event for event in events if event[0] > after]


def notice(events: Sequence[tuple[int, str]]) -> str:
    times = {what: [at for at, kind in events if kind == what] for what in (REPLACED, DROPPED)}
    parts = [what.format(len(at), time.strftime("%Y-%m-%d", time.gmtime(max(at)))) for what, at in times.items() if at]
    return NOTICE.format(", and ".join(parts)) if parts else ""


def read_lines(home: Home, scope: str) -> tuple[int | None, list[Line]]:
    """The cap under which a scope was last published, and the lines of its active entries."""
    cap, lines = published(home, scope)
    return cap, [line for line in lines if not line.dropped]


def bare(line: Line) -> str:
    """An entry's text and tag, without the bullet."""
    return brief(line.text).removeprefix("- ")


class Summary:
    """Global and project memory for one agent. With `telling`, it is about to reach the person."""

    def __init__(self, home: Home, scopes: Sequence[str], agent: str | None = None, *, telling: bool = False) -> None:
        shared_scope, own_scope = scopes
        # Taken first, so that a change which comes meanwhile is still news.
        self.edition = edition(home, scopes)
        (global_cap, shared), (project_cap, own) = published(home, shared_scope), published(home, own_scope)
        hidden = {id_ for line in own if not line.dropped for id_ in line.hides}
        self.lines = [line for line in (*shared, *own) if line.id not in hidden and not line.dropped]
        self.dropped = {line.id for line in (*shared, *own) if line.dropped}
        drops = _untold(home, shared_scope, shared, telling) + _untold(home, own_scope, own, telling)
        self._notice = notice(drops)
        configured = setting(home, "summary", "max_tokens") if shared or own else None
        self._cap = configured if isinstance(configured, int) else project_cap or global_cap or 0
        files = (home.folder(scope) / "MEMORY.md" for scope in (own_scope, shared_scope))
        self._where = f"In full: {' and '.join(str(path) for path in files if path.exists())}\n"
        self._rest = "MEMORY.md"
        if agent in NAMES and not agent_named(agent).READS_ANYWHERE:
            self._where, self._rest = 'For more, run `nightcap recall "QUESTION"`.\n', "`nightcap recall`"
        self._citing = agent_named(agent).CITING if agent in NAMES else PLAIN_CITING
        self._size = agent_named(agent).MOST_BYTES if agent in NAMES else float("inf")

    def _preamble(self, with_notice: bool) -> tuple[str, int]:
        """Its text, and its cost in tokens."""
        # With no tokenizer here, a path is counted at a token a byte.
        text, cost = (
            INTRODUCTION + self._citing + self._where,
            FIXED_TOKENS + len(self._where.encode("utf-8", "replace")),
        )
        if cost > self._cap * 0.6:
            text, cost = BRIEF, BRIEF_TOKENS
        if with_notice and self._notice and cost + NOTICE_TOKENS <= self._cap * 0.8:
            return text + self._notice, cost + NOTICE_TOKENS
        return text, cost

    def render(
        self, loaded: str = "", *, beside: Collection[str] = (), spare: int = 0, with_notice: bool = True
    ) -> tuple[str, list[Line]]:
        """The text, within the cap and the agent's limit, and the lines that the agent then holds whole.

        `loaded` is text that reaches the agent by another route; entries that it holds word for word are not repeated.
        Nor are those whose ids are `beside`, which take `spare` bytes of the same answer.
        """
        lines = [line for line in self.lines if line.id not in beside]
        if not lines and not (with_notice and self._notice):
            return "", []
        preamble, spent = self._preamble(with_notice)
        elsewhere = [line for line in lines if bare(line) in loaded] if loaded else []
        if known := set(elsewhere):
            # They count against the cap, but never push out an entry with a better claim.
            spent += sum(line.tokens for line in choose(lines, self._cap - spent) if line in known)
            lines = [line for line in lines if line not in known]
        size = self._size - spare - len(f"{SUMMARY_OPENING}{preamble}\n{CLOSING}".encode("utf-8", "replace"))
        body, shown = fit(lines, self._cap - spent, size, self._rest)
        held = [line for line in (*elsewhere, *shown) if brief(line.text) == line.text]
        return f"{SUMMARY_OPENING}{preamble}\n{body}{CLOSING}", held


def context(home: Home, cwd: str, agent: str | None = None) -> str:
    """What an agent that starts in `cwd` is given, or "" when there is nothing."""
    return Summary(home, scopes_at(home, cwd), agent).render()[0]
