"""Works out what a given file or folder holds."""

import os
from itertools import islice

from pipeline.agents.claude import reader as claude
from pipeline.agents.codex import reader as codex
from pipeline.agents.hermes import reader as hermes
from pipeline.errors import NightcapError
from pipeline.transcripts import messages
from pipeline.transcripts.files import ANY_JSON, JSONL, File, file_at, is_hidden, is_loop, walk
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Transcript
from pipeline.transcripts.values import Record, mapping, sequence

_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def open_file(path: str) -> list[Transcript]:
    if not os.path.isfile(path):
        raise NightcapError(f"{path} is not a regular file. Save the transcript to a file first.")
    file = file_at(path)
    if _is_sqlite(path):
        return hermes.transcripts(path)
    if _format(file) is None:
        raise NightcapError(
            f"{path} is not a transcript. Give a Codex or Claude Code session file, a Hermes state.db, "
            'or JSON lines such as {"role": "user", "content": "..."}.'
        )
    return _by_format([file], os.path.dirname(path))


def open_folder(root: str) -> list[Transcript]:
    found: list[Transcript] = []
    loose: list[File] = []
    folders: list[tuple[str, tuple[str, ...]]] = [(root, ())]
    for folder, above in folders:
        if (in_home := _home(folder)) is not None:
            found += in_home
            continue
        try:
            names = sorted(name for name in os.listdir(folder) if not is_hidden(name))
        except OSError:
            loose.append(File(folder, os.path.basename(folder), "unreadable"))
            continue
        present = set(names)
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                if not is_loop(path, above):
                    folders.append((path, (*above, os.path.realpath(folder))))
            elif not os.path.isfile(path) or (name.endswith(".zst") and name[:-4] in present):
                continue
            elif name == "state.db":
                found += hermes.transcripts(path)
            elif name.lower().endswith(ANY_JSON) and not name.endswith(".meta.json"):
                loose.append(file_at(path))
    return found + _by_format(loose, root)


def _home(folder: str) -> list[Transcript] | None:
    """An agent's home holds much else that is JSON, so only its own layout is followed."""
    is_codex = any(file.name.startswith("rollout-") for file in codex.rollouts(folder))
    projects = islice(walk(os.path.join(folder, "projects"), JSONL), 20)
    is_claude = any(_format(file, quietly=True) == "claude" for file in projects)
    is_hermes = os.path.isfile(os.path.join(folder, "state.db")) and any(
        os.path.exists(os.path.join(folder, name)) for name in ("config.yaml", "memories", "sessions", "profiles")
    )
    homes = [reader for reader, is_it in ((codex, is_codex), (claude, is_claude), (hermes, is_hermes)) if is_it]
    return [transcript for reader in homes for transcript in reader.discover(folder)] if homes else None


def _by_format(files: list[File], root: str) -> list[Transcript]:
    formats = [(file, _format(file, quietly=True)) for file in files]
    found = claude.transcripts(file for file, agent in formats if agent == "claude")
    # What is not recognised goes to the plainest reader, which says what is wrong with it.
    found += messages.transcripts((file for file, agent in formats if agent in ("messages", None)), root)
    homes: dict[str, list[File]] = {}
    for file in (file for file, agent in formats if agent == "codex"):
        homes.setdefault(codex.home_of(file.path) or os.path.dirname(file.path), []).append(file)
    for home, given in homes.items():
        # A thread's other files, which say what was undone, may lie in another day's folder or beside it.
        threads = {codex.ids(file)[0] for file in given}
        beside = [] if codex.home_of(given[0].path) else _files_in(home)
        others = [file for file in (*codex.rollouts(home), *beside) if codex.ids(file)[0] in threads]
        found += codex.transcripts(given + others, home)
    return found


def _files_in(folder: str) -> list[File]:
    paths = (os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(JSONL))
    return [file_at(path) for path in paths if os.path.isfile(path)]


def _is_sqlite(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _format(file: File, quietly: bool = False) -> str | None:
    records = Records(file.path, lambda _: None)
    try:
        found = next(filter(None, map(_record_format, islice(records, 1000))), None)
    except NightcapError:
        if not quietly:
            raise
        found = None
    if file.name.startswith("rollout-") and (records.blank or (found is None and records.damaged)):
        return "codex"
    return found or ("messages" if records.blank else None)


def _record_format(record: Record) -> str | None:
    kind = record.get("type")
    if "payload" in record and (kind in _CODEX_TYPES or "timestamp" in record) and "role" not in record:
        return "codex"
    if "record_type" in record or {"id", "timestamp", "instructions"} <= record.keys():
        return "codex"
    listed = record.get("messages")
    if messages.role_of(record) or listed == [] or any(messages.role_of(mapping(m)) for m in sequence(listed)):
        return "messages"
    if kind in claude.BOOKKEEPING and record.keys() & {"leafUuid", "messageId"}:
        return "claude"
    if (kind and "sessionId" in record) or (kind in ("user", "assistant") and "message" in record):
        return "claude"
    return None
