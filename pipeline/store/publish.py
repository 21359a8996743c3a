"""Publishes all of a change or none of it: note the intent, commit, replace the files, drop the note."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pipeline.home.paths import write_file
from pipeline.memory.markdown import merge
from pipeline.store.files import is_junk
from pipeline.store.git import Files, Repository
from pipeline.text.clean import decode


def _intent(repository: Repository) -> Path:
    return repository.path / "nightcap-publishing"


def interrupted(repository: Repository) -> bool:
    return _intent(repository).exists()


def publish(repository: Repository, files: Files, bases: Mapping[str, str], message: str, now: datetime) -> None:
    """`bases` holds each `MEMORY.md` as it was read, so that an edit saved in the meantime can be told and kept."""
    if not repository.exists:
        repository.create()
    parent = repository.head()
    repository.clear_stale_locks()
    write_file(_intent(repository), json.dumps({"parent": parent, "paths": list(files), "bases": bases}).encode())
    repository.commit(files, message, now, parent)
    _replace_files(repository, files, bases)
    _intent(repository).unlink()


def finish(repository: Repository) -> None:
    """Complete a publish that reached its commit; abandon one that did not."""
    head = repository.head()
    if not interrupted(repository):
        return
    intent = json.loads(_intent(repository).read_bytes())
    repository.clear_stale_locks()
    if head and head != intent["parent"]:
        files: dict[str, bytes | None] = dict.fromkeys(intent["paths"])
        files.update(repository.read(head, files.__contains__))
        _replace_files(repository, files, intent["bases"])
    _intent(repository).unlink()


def _replace_files(repository: Repository, files: Files, bases: Mapping[str, str]) -> None:
    for name, content in files.items():
        path = repository.folder / name
        if content is None:
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()
            continue
        present = path.read_bytes() if path.exists() else None
        if name in bases and present and (text := decode(present)) != bases[name] and not is_junk(text):
            content = _with_edit(bases[name], text, content.decode()).encode()
        if content != present:
            write_file(path, content)
    repository.refresh_index()


def _with_edit(base: str, edited: str, new: str) -> str:
    before, after, present = (set(text.split("\n")) for text in (base, new, edited))
    made_on_new = (after - before) & present if after - before else not (before - after) & present
    return edited if made_on_new else merge(base, edited, new)
