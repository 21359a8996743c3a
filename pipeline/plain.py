"""Turns a use case's result into plain data, as `--json` prints it and the Python API returns it."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec


def plain(result: object) -> Any:
    """A result may give its own shape with a method `json`."""
    if isinstance(result, list | Iterator):
        return list(map(plain, result))
    data = msgspec.to_builtins(result.json() if hasattr(result, "json") else result, enc_hook=str)
    # JSON has no tuples.
    return json.loads(json.dumps(data))
