"""Rewrites every commit of the memory's repository, and destroys the old objects."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import groupby

from pipeline.store.git import Repository, data

CleanFolder = Callable[[Mapping[str, bytes]], Mapping[str, bytes]]
"""Takes one folder's files by path, and gives what they become."""

# Above every mark that `git fast-export` gives a commit.
_BLOB_MARK = b":1000000000"
_FILE = re.compile(rb"M (100\d{3}) (\w+) (.*)\n")
_COMMIT_ID = re.compile(rb"\b[0-9a-f]{7,40}\b")


@dataclass
class _Importer:
    """A conversation with `git fast-import`, so that only one version of one folder is in memory at a time."""

    process: subprocess.Popen[bytes]
    clean_folder: CleanFolder
    clean_message: Callable[[str], str]
    folders: dict[tuple[bytes, ...], bytes] = field(default_factory=dict)
    new_ids: dict[bytes, bytes] = field(default_factory=dict)

    def send(self, *parts: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"".join(parts))
        self.process.stdin.flush()

    def ask(self, question: bytes) -> bytes:
        assert self.process.stdout
        self.send(question, b"\n")
        if not (answer := self.process.stdout.readline().strip()):
            raise BrokenPipeError
        return answer

    def blob(self, id_: bytes) -> bytes:
        assert self.process.stdout
        size = int(self.ask(b"cat-blob " + id_).split()[-1])
        return self.process.stdout.read(size + 1)[:-1]

    def folder(self, lines: tuple[bytes, ...]) -> bytes:
        if lines not in self.folders:
            rows = [found.groups() for line in lines if (found := _FILE.fullmatch(line))]
            old = {path.decode(): self.blob(id_) for _, id_, path in rows}
            new, kept = self.clean_folder(old), []
            for mode, id_, path in rows:
                if (content := new[path.decode()]) != old[path.decode()]:
                    self.send(b"blob\nmark %s\n" % _BLOB_MARK, data(content))
                    id_ = self.ask(b"get-mark " + _BLOB_MARK)
                kept.append(b"M %s %s %s\n" % (mode, id_, path))
            self.folders[lines] = b"".join(kept)
        return self.folders[lines]

    def message(self, message: bytes) -> bytes:
        # An undo names the commit that it took back, whose id has changed.
        message = _COMMIT_ID.sub(lambda id_: self.new_ids.get(id_[0][:7], id_[0])[: len(id_[0])], message)
        return self.clean_message(message.decode(errors="replace")).encode()

    def copy(self, header: list[bytes], message: bytes | None, tree: list[bytes]) -> None:
        listed = sorted(filter(_FILE.fullmatch, tree), key=_folder_of)
        folders = [self.folder(tuple(lines)) for _, lines in groupby(listed, _folder_of)]
        others = [line for line in tree if not _FILE.fullmatch(line)]
        self.send(*header, b"" if message is None else data(self.message(message)), *others, *folders)
        if header[0].startswith(b"commit "):
            fields = dict(line.strip().split(b" ", 1) for line in header)
            self.new_ids[fields[b"original-oid"][:7]] = self.ask(b"\nget-mark " + fields[b"mark"])


def _folder_of(line: bytes) -> bytes:
    return line.split(b" ", 3)[3].rpartition(b"/")[0]


def _commands(export: BytesIO) -> Iterator[tuple[list[bytes], bytes | None, list[bytes]]]:
    """Each command of the export: the lines before its message, the message, and the lines after it."""
    header: list[bytes] = []
    message, tree = None, list[bytes]()
    for line in iter(export.readline, b""):
        if header and line.startswith((b"commit ", b"tag ", b"reset ")):
            yield header, message, tree
            header, message, tree = [], None, []
        if line.startswith(b"data "):
            message = export.read(int(line[5:]))
        elif line.strip():
            (header if message is None else tree).append(line)
    yield header, message, tree


def rewrite(repository: Repository, clean_folder: CleanFolder, clean_message: Callable[[str], str]) -> None:
    """Every commit stays, under every ref, with its date and its parents."""
    options = ("--all", "--no-data", "--full-tree", "--show-original-ids", "--signed-tags=strip", "--reencode=yes")
    export = BytesIO(repository.git("fast-export", *options))
    repository.clear_stale_locks()
    with repository.start("fast-import", "--quiet", "--force", "--done") as process:
        importer = _Importer(process, clean_folder, clean_message)
        with suppress(BrokenPipeError):
            for command in _commands(export):
                importer.copy(*command)
            importer.send(b"done\n")
        _, complaint = process.communicate()
    if process.returncode:
        raise repository.failure("fast-import", complaint)
    repository.refresh_index()
    # These keep old commits alive, or quote their messages.
    shutil.rmtree(repository.path / "logs", ignore_errors=True)
    for pattern in ("*_HEAD", "*_EDITMSG", "fast_import_crash_*", "objects/pack/*.keep", "objects/pack/tmp_*"):
        for path in repository.path.glob(pattern):
            path.unlink()
    repository.git("repack", "-a", "-d", "-f", "-n", "--quiet")
    repository.git("prune", "--expire=now")
