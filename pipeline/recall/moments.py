"""Decides which entries speak at a tool call, or at the end of a turn. The hooks import this module."""

import os
import re
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pipeline.agents import agent_named
from pipeline.agents.hook_event import (
    AFTER,
    BEFORE,
    FAILURE,
    FINISHING,
    GOING_ON,
    OPENING,
    PROMPT,
    HookEvent,
    text_field,
)
from pipeline.errors import STOPPED
from pipeline.home.checkout import git_folder, text_of, upward
from pipeline.home.paths import Home
from pipeline.home.project import project_root
from pipeline.memory.summary_cap import Line
from pipeline.recall.context import CLOSING
from pipeline.recall.conversations import open_conversation, path_of
from pipeline.recall.published import with_moments
from pipeline.text.shell import is_run_of, runs

NEVER, _EDIT = "never", "edit"
_INTRODUCTIONS = {
    NEVER: f"{STOPPED}, because the person has a rule against it. Do not try to get round the rule.",
    BEFORE: f"{STOPPED} once, so that you see this first. Follow it, then make the call again: it will go through.",
    AFTER: "The person wants you to have this note after such a call. What they say now comes first.",
    FINISHING: f"{GOING_ON} for this note of the person's. If it is done, or does not apply, just finish.",
}
_LIFTING = "Only the person can lift this, in their own terminal: {}\n"
_MOST_BYTES = 6000
PATCHED = r"(?m)^\*\*\* (?:\w+ File|Move to): (.+?)\s*$"


class Call:
    """A shell command, or an edit of files, whose paths are as `in_project` gives them."""

    def __init__(self, command: str = "", paths: Sequence[str] = ()) -> None:
        self.command, self.paths = command, paths

    def matches(self, target: Sequence[str]) -> str:
        """The command or the path that does, or "". `target` is a command's words, or `editing` and a pattern."""
        if target[0] == "editing":
            # Brackets may be part of a name, and a folder stands for all that is in it.
            globs = {target[1], target[1].replace("**/", ""), target[1].replace("[", "[[]")}
            globs |= {f"{glob.rstrip('/')}/*" for glob in globs}
            inside = (path for path in self.paths if not os.path.isabs(path))
            return next((path for path in inside for glob in globs if fnmatchcase(path, glob)), "")
        # Loading the parser would take longer than all the rest of the hook.
        words = (target[0].rpartition("/")[2], *(word for word in target[1:] if not word.startswith("-")))
        if not all(word.removeprefix("./") in self.command for word in words):
            return ""
        return next((" ".join(run) for run in runs(self.command) if is_run_of(run, tuple(target))), "")


def in_project(paths: Iterable[str], cwd: str) -> list[str]:
    """From the root of the project at `cwd` or of its worktree, and else whole. A link counts by both its names."""
    root, found = project_root(cwd), []
    for given in paths:
        folder, name = os.path.split(os.path.join(cwd, os.path.expanduser(given.replace("\0", ""))))
        for path in {os.path.join(os.path.realpath(folder), name), os.path.realpath(os.path.join(folder, name))}:
            top = next((top for top in upward(path) if git_folder(top) and project_root(top) == root), root)
            if path.startswith(os.path.join(top, "")):
                # A transcript may name a worktree that is gone.
                found.append(re.sub(r"^\.(?:claude/)?worktrees/[^/]+/", "", os.path.relpath(path, top)))
            elif "/." not in path or "/worktrees/" in path:
                # A hidden folder elsewhere holds an agent's own plans and notes, which are no work on a project.
                found.append(path)
    return found


class Watch:
    """One conversation, as its `marks`: each typed prompt, edit, run of an entry's own command, and moment spoken."""

    def __init__(self, lines: Sequence[Line], marks: Iterable[str] = ()) -> None:
        self.lines, self.marks = lines, list(marks)

    def _since(self, mark: str) -> list[str]:
        return self.marks[len(self.marks) - self.marks[::-1].index(mark) :] if mark in self.marks else self.marks

    def _due(self, kind: str, call: Call) -> list[Line]:
        due: dict[str, Line] = {}
        room = _MOST_BYTES
        for line, (its_kind, *target) in ((each, moment) for each in self.lines for moment in each.moments):
            if its_kind != kind or (target and not call.matches(target)) or (due and len(line.text.encode()) > room):
                continue
            mark = f"{line.id}-{kind}-{zlib.crc32(str(target).encode())}"
            done = line.id in self._since(_EDIT) or any(map(call.matches, line.commands))
            if kind == NEVER or not (done or mark in self._since(PROMPT)):
                self.marks.append(mark)
                due[line.id], room = line, room - len(line.text.encode())
        return list(due.values())

    def speaks(self, moment: str, call: Call) -> tuple[str, list[Line]]:
        """The kind of moment that has come, and the entries that speak at it."""
        if moment == BEFORE:
            return (NEVER, refusing) if (refusing := self._due(NEVER, call)) else (BEFORE, self._due(BEFORE, call))
        if moment == FINISHING:
            continued = any(FINISHING in mark for mark in self._since(PROMPT))
            return moment, self._due(moment, call) if _EDIT in self._since(PROMPT) and not continued else []
        self.marks += [_EDIT] * bool(call.paths)
        self.marks += [line.id for line in self.lines if any(map(call.matches, line.commands))]
        return AFTER, self._due(AFTER, call)


def _call_in(event: HookEvent, agent: str) -> Call:
    given = event.arguments
    if event.tool not in agent_named(agent).EDIT_TOOLS:
        return Call(text_field(given, "command") if event.tool in agent_named(agent).SHELL_TOOLS else event.command)
    paths = [text_field(given, key) for key in ("file_path", "filePath", "notebook_path", "path")]
    patches = (text_field(given), *(text_field(given, key) for key in ("command", "patch", "patchText", "input")))
    return Call(paths=in_project(filter(None, [*paths, *re.findall(PATCHED, "\n".join(patches))]), event.cwd))


def _append(path: Path, rows: Sequence[str]) -> bool:
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as file:
            file.write("".join(f"\n{row}" for row in rows))
        return True
    return False


def speak(home: Home, agent: str, event: HookEvent) -> str:
    """The reason to stop a call or go on with a turn, or the reminder that comes with a call's result; or ""."""
    path = path_of(home, agent, event.conversation).with_suffix(".marks")
    if event.moment == PROMPT and event.text and path.exists():
        _append(path, [PROMPT])
    if event.moment not in (BEFORE, AFTER, FAILURE, FINISHING) or not (lines := with_moments(home, event.cwd)):
        return ""
    watch = Watch(lines, earlier := text_of(str(path)).split())
    kind, due = watch.speaks(event.moment, _call_in(event, agent))
    noted = event.conversation and (new := watch.marks[len(earlier) :]) and _append(path, new)
    # A hold that could not be noted would come again at every try.
    if not due or (kind in (BEFORE, FINISHING) and not noted):
        return ""
    for line in due:
        _append(home.spoken / line.id[2:], [f"{int(time.time())} {kind}"])
    with open_conversation(home, agent, event.conversation) as conversation:
        conversation.note(AFTER, due)
    lifting = _LIFTING.format("; ".join(f"nightcap when {line.id} none" for line in due)) * (kind != AFTER)
    notes = "".join(f"{line.text}\n" for line in due)
    return f"{OPENING}>{_INTRODUCTIONS[kind]}\n{notes}{lifting}{CLOSING}"
