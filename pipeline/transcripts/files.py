"""Finds transcript files without opening them."""

import os
from collections.abc import Callable, Iterator

import msgspec

from pipeline.text.clean import encodable
from pipeline.transcripts.session import Session, Transcript

JSONL = (".jsonl", ".jsonl.zst")
ANY_JSON = (*JSONL, ".ndjson", ".json", ".json.zst")


class File(msgspec.Struct, frozen=True, gc=False):
    path: str
    name: str
    stamp: str


def file_at(path: str) -> File:
    return File(path, os.path.basename(path), _stamp(os.stat(path)))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "node_modules"


def walk(folder: str, suffixes: tuple[str, ...], above: tuple[str, ...] = ()) -> Iterator[File]:
    """The files under a folder, by name. A plain file hides its compressed twin."""
    try:
        with os.scandir(folder) as scan:
            entries = {entry.name: entry for entry in scan}
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        # Reading it fails in the same way, so the person hears of it and the other files still count.
        yield File(folder, os.path.basename(folder), "unreadable")
        return
    for name in sorted(entries):
        entry = entries[name]
        if is_hidden(name) or (name.endswith(".zst") and name[:-4] in entries):
            continue
        try:
            if name.lower().endswith(suffixes) and entry.is_file():
                yield File(entry.path, name, _stamp(entry.stat()))
            elif entry.is_dir(follow_symlinks=False):
                yield from walk(entry.path, suffixes, above)
            elif entry.is_dir() and not is_loop(entry.path, above):
                yield from walk(entry.path, suffixes, (*above, os.path.realpath(folder)))
        except FileNotFoundError:
            continue  # The agent moved or deleted it just now.
        except OSError:
            yield File(entry.path, name, "unreadable")


def is_loop(link: str, above: tuple[str, ...]) -> bool:
    """Whether a link leads back to a folder that holds it, or that holds one of those `above`."""
    target = os.path.join(os.path.realpath(link), "")
    return any(f"{place}/".startswith(target) for place in (*above, os.path.realpath(os.path.dirname(link))))


def stem(name: str) -> str:
    return name.removesuffix(".zst").rsplit(".", 1)[0]


def transcript_of(agent: str, file: File, id: str, read: Callable[[], Session]) -> Transcript:
    """A session that is one file. It is known by its path, and stays the same one when the file is compressed."""
    path = encodable(file.path)
    return Transcript(f"{agent}:{path.removesuffix('.zst')}", id, path, file.stamp, read)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"
