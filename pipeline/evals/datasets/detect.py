"""Tells a dataset's format from its layout."""

from pathlib import Path

from pipeline.errors import UsageError
from pipeline.evals.datasets import labelled as dataset
from pipeline.evals.datasets import memorycode, real_sessions, sde_bench
from pipeline.text.clean import decode


def _load(path: Path) -> dataset.Dataset:
    if (path / "labels.json").is_file():
        listed = decode((path / "labels.json").read_bytes()).lstrip().startswith("[")
        return real_sessions.load(path) if listed else dataset.labelled(path)
    if (path / "topics.json").is_file() and (path / "dataset").is_dir():
        return memorycode.load(path)
    if any(b'"conversations"' in task.read_bytes() for task in path.glob("tasks/*.json")):
        return sde_bench.load(path)
    return dataset.unlabelled(path)


def open_dataset(path: Path) -> dataset.Dataset:
    path = path.expanduser().absolute()
    found = _load(path.parent if path.name == "labels.json" and path.is_file() else path)
    if not found.cases:
        cause = found.warnings[0] if found.warnings else "Give a dataset's folder, or transcripts."
        raise UsageError(f"{path} holds no session to evaluate. {cause}")
    return found
