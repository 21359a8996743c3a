"""Tells a dataset's format from its layout."""

import re
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.evals.datasets import histories, labelled, memorycode, real_sessions, sde_bench
from pipeline.evals.datasets.cases import Dataset
from pipeline.text.clean import decode


def _labels(folder: Path) -> str:
    return decode(path.read_bytes()).lstrip() if (path := folder / "labels.json").is_file() else ""


def _is_history(folder: Path) -> bool:
    return (labels := _labels(folder)).startswith("[") and bool(re.search(r'"seen"\s*:', labels))


def _load(path: Path) -> Dataset:
    if found := [path] if _is_history(path) else sorted(filter(_is_history, path.glob("*/"))):
        return histories.load(path, found)
    if (path / "labels.json").is_file():
        return real_sessions.load(path) if _labels(path).startswith("[") else labelled.labelled(path)
    if (path / "topics.json").is_file() and (path / "dataset").is_dir():
        return memorycode.load(path)
    if any(b'"conversations"' in task.read_bytes() for task in path.glob("tasks/*.json")):
        return sde_bench.load(path)
    return labelled.unlabelled(path)


def open_dataset(path: Path) -> Dataset:
    path = path.expanduser().absolute()
    found = _load(path.parent if path.name == "labels.json" and path.is_file() else path)
    if not found.cases:
        fix = found.warnings[0] if found.warnings else "Give a dataset's folder, or transcripts."
        raise UsageError(f"{path} holds no session to evaluate", fix)
    return found
