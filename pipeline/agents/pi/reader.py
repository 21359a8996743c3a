"""Reads pi's sessions, each a tree of entries of which one branch is the conversation."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, TypedDict

import msgspec

from pipeline.agents import agent_folder
from pipeline.agents.settings import settings_in
from pipeline.home.projects import known_folders
from pipeline.text.clean import encodable
from pipeline.transcripts.builder import SUBAGENT, SessionBuilder
from pipeline.transcripts.files import JSONL, File, stem, transcript_of, walk
from pipeline.transcripts.markup import COMMON, Markup, Wrapping, template_markup, templates_at
from pipeline.transcripts.records import Records, first_records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import Record, content_text, main_argument, mapping, part_text, parts, sequence, string

MARKUP = COMMON | Markup(
    # The files named on the command line come first, or right after piped text. A file may hold the closing tag.
    wrappings=(Wrapping(r'(?>.*?(?<![\s>])<file name="(?:/|[A-Za-z]:\\)).*</file>(?=\n|\Z)', "output"),),
    summaries=("The conversation history before this point was compacted", "The following is a summary of a branch"),
)

_VERSION = 3
_SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")
# Extensions keep a subagent's session below a folder named after its parent's, or in the folder of its run.
_OF_SUBAGENT = re.compile(r"/\d{4}-\d\d-\d\dT[\d-]+Z_[^/]+/|/run-\d+/session\.jsonl\Z")
_NPM_NAME = re.compile(r"npm:(@?[^@]+)")
_NOT_AS_TYPED = "nightcap-input"
"""The entry that our extension puts before a message of which only a part, or nothing, was typed."""
_EXIT_CODE = re.compile(r"^Command exited with code (-?\d{1,9})$", re.M)
_SHELLS = ("bash", "powershell")


class _EntryFields(TypedDict, total=False):
    type: Any
    id: Any
    parentId: Any
    timestamp: Any
    version: Any
    cwd: Any
    content: Any
    message: Any
    customType: Any
    data: Any


_FIELDS = msgspec.json.Decoder(_EntryFields)


def discover(home: str) -> list[Transcript]:
    usual = os.path.join(home, "sessions")
    files = {file.path: file for folder in dict.fromkeys((usual, *_moved(home))) for file in walk(folder, JSONL)}
    if not os.path.isdir(usual):
        files |= {file.path: file for file in walk(home, JSONL) if claims_file(file)}
    return transcripts(filter(_is_session, files.values()), home)


def _session_folder(folder: str) -> str:
    return os.path.expanduser(string(settings_in(folder, "settings.json").get("sessionDir")).replace("\0", ""))


def _moved(home: str) -> Iterator[str]:
    """The other folders that it keeps sessions in. A relative one starts at whichever project it is started in."""
    setting, is_its_home = _session_folder(home), home == str(agent_folder("pi"))
    variable = os.path.expanduser(os.environ.get("PI_CODING_AGENT_SESSION_DIR", "")) if is_its_home else ""
    yield from map(os.path.normpath, filter(os.path.isabs, (setting, variable)))
    for project in {*known_folders(), *settings_in(home, "trust.json")} if setting or is_its_home else ():
        for folder in filter(None, (setting, variable, _session_folder(os.path.join(project, ".pi")))):
            # To search all of a project, or of the home folder, would take minutes.
            if not f"{project}/".startswith(os.path.join(path := os.path.abspath(os.path.join(project, folder)), "")):
                yield path


def blind_spot(home: str) -> tuple[str, str] | None:
    if (setting := _session_folder(home)) and not os.path.isabs(setting):
        cause = f"sessionDir in {home}/settings.json is relative, so only the sessions of known projects are found"
        return cause, "Run `nightcap run` once in each new project, or make it absolute."
    return None


def _is_session(file: File) -> bool:
    """Extensions keep their own logs among the sessions."""
    if claims_file(file) or file.stamp == "unreadable":
        return True
    return next(first_records([file.path]), {}).get("type") == "session"


def is_home(folder: str) -> bool:
    sessions = (file.path for file in walk(os.path.join(folder, "sessions"), JSONL) if claims_file(file))
    return any(map(claims_record, first_records(sessions)))


def claims_record(record: Record) -> bool:
    if record.get("type") == "session":
        return "cwd" in record and "id" in record
    return record.get("type") == "message" and "parentId" in record and "message" in record


def claims_file(file: File) -> bool:
    return bool(_SESSION_NAME.match(file.name))


def transcripts(files: Iterable[File], home: str = "") -> list[Transcript]:
    found = []
    for file in files:
        name = encodable(stem(file.name))
        id = named[1] if (named := _SESSION_NAME.match(name)) else name
        found.append(transcript_of("pi", file, id, partial(_read, file, id, home)))
    return found


def _read(file: File, id: str, home: str) -> Session:
    builder = SessionBuilder("pi", id, file.path, MARKUP)
    records = Records(file.path, builder.warn, _FIELDS)
    entries, recognised = [], False
    for record in records:
        recognised |= record.get("type") in ("session", "message")
        if record.get("type") == "session":
            builder.id, builder.cwd = string(record.get("id")) or id, string(record.get("cwd"))
            builder.version(record.get("version"), _VERSION)
        else:
            entries.append(record)
    if _OF_SUBAGENT.search(file.path):
        builder.skip = SUBAGENT
    folders = [home or os.path.dirname(os.path.dirname(os.path.dirname(file.path))), str(agent_folder("pi"))]
    folders += [os.path.join(builder.cwd, ".pi")] if builder.cwd and "\0" not in builder.cwd else []
    builder.markup |= template_markup(templates_at(place for each in set(folders) for place in _template_places(each)))
    for before, entry in pairwise([{}, *_current_branch(entries)]):
        _add(builder, entry, mapping(before.get("data")) if before.get("customType") == _NOT_AS_TYPED else {})
    builder.check(records, recognised)
    return builder.finish()


def _template_places(folder: str) -> Iterator[str]:
    """The files and folders of templates that a settings folder holds or names, and those of its packages."""
    settings = settings_in(folder, "settings.json")
    yield from _matches(folder, ["prompts", *sequence(settings.get("prompts"))])
    sources = [string(mapping(package).get("source") or package) for package in sequence(settings.get("packages"))]
    places = (f"npm/node_modules/{named[1]}" if (named := _NPM_NAME.match(each)) else each for each in sources)
    for package in _matches(folder, [*places, "git/*/*/*"]):
        manifest = mapping(settings_in(package, "package.json").get("pi"))
        yield from _matches(package, sequence(manifest.get("prompts", ["prompts"])))


def _matches(folder: str, patterns: Iterable[object]) -> Iterator[str]:
    for pattern in filter(None, map(string, patterns)):
        pattern = os.path.expanduser(pattern.removeprefix("+").replace("\0", ""))
        yield from glob.glob(os.path.join(glob.escape(folder), pattern), recursive=True)


def _current_branch(entries: list[Record]) -> list[Record]:
    """The entries that lead to the last one. The others were undone."""
    parents: list[int] = []
    positions: dict[str, int] = {}
    for index, entry in enumerate(entries):
        # Where a parent's line is lost, or the format is the first and has no tree, the line before stands in.
        parent = entry.get("parentId", "")
        parents.append(-1 if parent is None else positions.get(string(parent), index - 1))
        if id := string(entry.get("id")):
            positions[id] = index
    branch, index = [], len(entries) - 1
    while index >= 0:
        branch.append(entries[index])
        index = parents[index]
    return branch[::-1]


def _add(builder: SessionBuilder, entry: Record, noted: Record) -> None:
    message = mapping(entry.get("message"))
    role, content = message.get("role"), message.get("content")
    # A fork copies both. The id alone is too short to be unique across sessions.
    id = string(entry.get("id")) and f"{entry['id']}:{string(entry.get('timestamp'))}"
    builder.clock(entry.get("timestamp"))
    if entry.get("type") == "custom_message":
        builder.load(content_text(entry.get("content")))
    elif role == "user" and noted and noted.get("timestamp") == message.get("timestamp"):
        builder.prompt(string(noted.get("typed")), id)
        builder.load(content_text(content).replace(string(noted.get("typed")), "", 1))
    elif role == "user":
        builder.prompt(content_text(content), id)
    elif role == "assistant":
        for part in parts(content):
            if part.get("type") == "toolCall":
                builder.call(part.get("id"), string(part.get("name")), part.get("arguments"))
            else:
                builder.assistant(part_text(part), id)
    elif role == "toolResult":
        _result(builder, message, id)
    elif role == "bashExecution" and not message.get("excludeFromContext"):
        builder.tool(string(message.get("output")), id)
    elif role in ("system", "custom", "hookMessage"):
        for text in (content, *mapping(message.get("sections")).values()):
            builder.load(content_text(text))


def _result(builder: SessionBuilder, message: Record, id: str) -> None:
    # Of the commands in a script, only the outcome and the start of any error are kept.
    for number, call in enumerate(map(mapping, sequence(mapping(message.get("nestedCalls")).get("calls")))):
        if call.get("name") in _SHELLS and call.get("status") in ("ok", "error"):
            ran = (call["name"], main_argument(call.get("arguments")))
            _outcome(builder, id and f"{id}/{number}", *ran, string(call.get("error")), call["status"] == "error")
    name, command, _ = builder.called(message.get("toolCallId"), string(message.get("toolName")))
    _outcome(builder, id, name, command, content_text(message.get("content")), bool(message.get("isError")))


def _outcome(builder: SessionBuilder, id: str, name: str, command: str, text: str, failed: bool) -> None:
    code = None
    if name in _SHELLS and not failed:
        code = 0
    elif name in _SHELLS and (endings := list(_EXIT_CODE.finditer(text))):
        # What follows pi's last line was added by extensions.
        text, code = text[: endings[-1].start()].strip(), int(endings[-1][1])
    builder.tool(text, id, name, command, code, failed)
