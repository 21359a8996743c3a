"""Publishes all of a change or none of it: note the intent, commit, replace the files, drop the note."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pipeline.home.paths import write_file
from pipeline.memory.markdown import merge
from pipeline.store.git import Repository
from pipeline.text.clean import decode


def _intent(repository: Repository) -> Path:
    return repository.folder / ".git" / "nightcap-publishing"


def interrupted(repository: Repository) -> bool:
    return _intent(repository).exists()


def publish(
    repository: Repository, files: Mapping[str, bytes | None], bases: Mapping[str, str], message: str, now: datetime
) -> None:
    """`bases` holds each `MEMORY.md` as it was read, so that an edit saved in the meantime can be told and kept."""
    if not repository.exists:
        repository.create()
    parent = repository.head()
    write_file(_intent(repository), json.dumps({"parent": parent, "paths": list(files), "bases": bases}).encode())
    repository.commit(files, message, now, parent)
    finish(repository)


def finish(repository: Repository) -> None:
    """Complete a publish that reached its commit; abandon one that did not."""
    if not interrupted(repository):
        return
    intent = json.loads(_intent(repository).read_bytes())
    repository.clear_stale_locks()
    if repository.head() != intent["parent"]:
        committed = repository.read("HEAD", intent["paths"])
        for name in set(intent["paths"]) - committed.keys():
            (repository.folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                (repository.folder / name).parent.rmdir()
        for name, content in committed.items():
            path = repository.folder / name
            present = path.read_bytes() if path.exists() else b""
            if name in intent["bases"] and present.strip() and decode(present) != intent["bases"][name]:
                content = _with_edit(intent["bases"][name], decode(present), content.decode()).encode()
            if content != present or not path.exists():
                write_file(path, content)
        repository.refresh_index()
    _intent(repository).unlink()


def _with_edit(base: str, edited: str, new: str) -> str:
    before, after, present = (set(text.split("\n")) for text in (base, new, edited))
    made_on_new = (after - before) & present if after - before else not (before - after) & present
    return edited if made_on_new else merge(base, edited, new)
