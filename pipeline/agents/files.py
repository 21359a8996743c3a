"""Reads an agent's own files. The hooks import this module."""

import json
import os
from pathlib import Path


def read(path: Path) -> str | None:
    """A file's text, in a form that is written back as the same bytes. None when there is no such file."""
    try:
        return path.read_bytes().decode("utf-8", "surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def tail(path: str, size: int) -> bytes:
    """The end of a transcript, or nothing when there is none."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - size))
        return file.read()


def record(line: bytes) -> object:
    """None for a line that is cut off."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
