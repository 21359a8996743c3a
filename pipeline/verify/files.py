"""The checks that only read a file: a pattern in a log, and the fingerprint of a config file or of one key."""

import hashlib
import io
import json
import re
import tomllib
from pathlib import Path

from pipeline.text.clean import decode
from pipeline.verify import Verdict

PRESENT, ABSENT = "has ", "lacks "
_TAIL = 4_000_000


def search_log(file: Path, expect: str) -> Verdict:
    # Logs are rotated, so a missing or empty one says nothing.
    if not file.is_file() or not (size := file.stat().st_size):
        return Verdict(None, f"{file} is missing or empty")
    with file.open("rb") as log:
        log.seek(max(0, size - _TAIL))
        lines = log.read(_TAIL).decode("utf-8", "replace").splitlines()
    found = any(map(re.compile(expect.partition(" ")[2]).search, lines))
    if found == expect.startswith(PRESENT):
        return Verdict(True)
    return Verdict(False, "a line matches" if found else "no line matches")


def fingerprint(file: Path, key: str) -> str:
    """Raises FileNotFoundError or KeyError for what is not there, and ValueError for what cannot be parsed."""
    if not file.is_file():
        raise FileNotFoundError(file)
    if not key:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()[:16]
    value = json.dumps(_lookup(_parse(file), key), sort_keys=True, default=str)
    return hashlib.sha256(f"{key}\0{value}".encode()).hexdigest()[:16]


def compare_fingerprint(file: Path, key: str, expect: str) -> Verdict:
    try:
        return Verdict(True) if fingerprint(file, key) == expect else Verdict(False, "it has changed")
    except FileNotFoundError:
        return Verdict(False, f"{file} is gone")
    except KeyError:
        return Verdict(False, f"{file} no longer has {key}")
    except ValueError as error:
        return Verdict(None, str(error))


def _parse(file: Path) -> object:
    import yaml
    from dotenv import dotenv_values

    text = decode(file.read_bytes())
    try:
        if file.suffix == ".json":
            return json.loads(text)
        if file.suffix == ".toml":
            return tomllib.loads(text)
        if file.suffix in (".yaml", ".yml"):
            # This loader builds only strings, lists and maps, whatever tags the file uses.
            return yaml.load(text, yaml.BaseLoader)
    except (ValueError, RecursionError, yaml.YAMLError):
        # A parser's message may quote the file, and the file may hold secrets.
        raise ValueError(f"{file} is not valid {file.suffix[1:].upper()}") from None
    if "env" in file.name.split(".") or file.name == ".envrc":
        return dotenv_values(stream=io.StringIO(text), interpolate=False)
    raise ValueError(f"keys are read only from JSON, TOML, YAML and env files, and {file} is none of them")


def _lookup(value: object, key: str) -> object:
    """`key` is a dotted path, whose names may hold dots themselves."""
    children = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
    for name in sorted(children, key=lambda name: -len(str(name))):
        if key == str(name):
            return children[name]
        if key.startswith(f"{name}."):
            return _lookup(children[name], key.removeprefix(f"{name}."))
    raise KeyError(key)
