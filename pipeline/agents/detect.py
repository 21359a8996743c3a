"""Works out what a given file or folder holds, by asking each agent's reader."""

import os
from itertools import islice

from pipeline.agents import NAMES, messages, reader_of
from pipeline.errors import NightcapError
from pipeline.transcripts.files import ANY_JSON, File, file_at, is_hidden, is_loop
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Transcript

_DATABASE = ".db"


def open_file(path: str) -> list[Transcript]:
    if not os.path.isfile(path):
        raise NightcapError(f"{path} is not a regular file", "Save the transcript to a file first.")
    file = file_at(path)
    if (found := _format(file)) is None:
        raise NightcapError(
            f"{path} is not a transcript",
            f"Give a session file or database of one of {', '.join(NAMES)}, "
            'or JSON lines such as {"role": "user", "content": "..."}.',
        )
    return _transcripts({found: [file]}, os.path.dirname(path))


def open_folder(root: str) -> list[Transcript]:
    found: list[Transcript] = []
    loose: dict[str, list[File]] = {}
    folders: list[tuple[str, tuple[str, ...]]] = [(root, ())]
    for folder, above in folders:
        # An agent's home holds much else that is JSON, so only its own layout is followed.
        if readers := [reader for reader in map(reader_of, NAMES) if reader.is_home(folder)]:
            found += (transcript for reader in readers for transcript in reader.discover(folder))
            continue
        try:
            names = sorted(name for name in os.listdir(folder) if not is_hidden(name))
        except OSError:
            loose.setdefault(messages.NAME, []).append(File(folder, os.path.basename(folder), "unreadable"))
            continue
        present = set(names)
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                if not is_loop(path, above):
                    folders.append((path, (*above, os.path.realpath(folder))))
            elif _may_be_transcript(name, present) and os.path.isfile(path):
                file = file_at(path)
                if format_ := _loose_format(file):
                    loose.setdefault(format_, []).append(file)
    return found + _transcripts(loose, root)


def _may_be_transcript(name: str, beside: set[str]) -> bool:
    has_plain_twin = name.endswith(".zst") and name[:-4] in beside
    return name.lower().endswith((*ANY_JSON, _DATABASE)) and not (has_plain_twin or name.endswith(".meta.json"))


def _transcripts(formats: dict[str, list[File]], root: str) -> list[Transcript]:
    found = [
        transcript for name in NAMES if name in formats for transcript in reader_of(name).transcripts(formats[name])
    ]
    return found + messages.transcripts(formats.get(messages.NAME, []), root)


def _loose_format(file: File) -> str | None:
    """JSON that is not recognised goes to the plainest reader, which says what is wrong with it."""
    if file.name.lower().endswith(_DATABASE):
        return _claimant(file)
    try:
        return _format(file) or messages.NAME
    except NightcapError:
        return messages.NAME


def _format(file: File) -> str | None:
    if _is_database(file):
        return _claimant(file)
    records = Records(file.path, lambda _: None)
    for record in islice(records, 1000):
        if name := next((name for name in NAMES if reader_of(name).claims_record(record)), None):
            return name
        if messages.claims_record(record):
            return messages.NAME
    claimant = _claimant(file) if records.blank or records.damaged else None
    return claimant or (messages.NAME if records.blank else None)


def _claimant(file: File) -> str | None:
    return next((name for name in NAMES if reader_of(name).claims_file(file)), None)


def _is_database(file: File) -> bool:
    try:
        with open(file.path, "rb") as opened:
            return opened.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise NightcapError(f"cannot read {file.path}: {error.strerror}", "Check the file's permissions.") from error
