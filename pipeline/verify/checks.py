"""Makes checks from what the person typed, and evaluates them. `shell` runs the commands, and `probe` the requests."""

import hashlib
import io
import json
import os
import re
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from pipeline.config import Config
from pipeline.errors import NightcapError, UsageError
from pipeline.memory.entry import Check, Entry
from pipeline.sandbox.launch import open_sandbox
from pipeline.text.clean import decode, one_line, visible
from pipeline.text.redact import redact
from pipeline.verify import Verdict
from pipeline.verify.shell import run_command

_LONGEST = 2000

PRESENT, ABSENT = "has ", "lacks "
_TAIL = 4_000_000


def _vetted(check: Check) -> Check:
    text = f"{check.target} {check.expect}"
    if not check.target.strip() or len(text) > _LONGEST:
        raise UsageError(f"A check needs some text, and at most {_LONGEST:,} characters.")
    if visible(text) != text or "\n" in text:
        raise UsageError("A check is one line of visible characters", "Put anything longer in a script.")
    if redact(text) != text:
        raise UsageError("That check seems to hold a secret, so it was not stored", "Write it without the value.")
    return check


def command_check(command: str, *, runtime: bool = False) -> Check:
    return _vetted(Check("runtime" if runtime else "static", command.strip()))


def log_check(file: str, pattern: str, root: str | None, *, absent: bool) -> Check:
    try:
        re.compile(pattern)
    except re.error as error:
        raise UsageError(f"The pattern is not a regular expression: {error}.") from error
    return _vetted(Check("log", _anchored(file, root), (ABSENT if absent else PRESENT) + pattern))


def fingerprint_check(file: str, key: str, root: str | None) -> Check:
    check = _vetted(
        Check("fingerprint", f"{_anchored(file, root)}#{key}" if key or "#" in file else _anchored(file, root))
    )
    path, key = _file_and_key(check, root)
    try:
        return replace(check, expect=fingerprint(path, key))
    except FileNotFoundError:
        raise UsageError(f"{path} is not a file", "A relative path starts at the entry's project folder.") from None
    except KeyError:
        raise UsageError(f"{path} has no key {key}", "Join nested keys with dots.") from None
    except ValueError as error:
        raise UsageError(f"Cannot take a fingerprint: {error}", "Leave out --key to cover the whole file.") from None


def http_check(url: str, status: int | None, contains: str) -> Check:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc:
        raise UsageError("A probe needs an http:// or https:// URL with no user name or password.")
    return _vetted(Check("http", url, f"{status or '2xx'} {contains}".strip()))


def _anchored(file: str, root: str | None) -> str:
    return file if root or file.startswith("~") else os.path.abspath(file)


def _path(file: str, root: str | None) -> Path:
    return Path(root or "", os.path.expanduser(file))


def _file_and_key(check: Check, root: str | None) -> tuple[Path, str]:
    file, _, key = check.target.rpartition("#") if "#" in check.target else (check.target, "", "")
    return _path(file, root), key


def attach(entry: Entry, check: Check) -> Entry:
    """An approved fingerprint takes the place of the older one. An unapproved check displaces nothing."""
    same = [old for old in entry.checks if old.name == check.name]
    if any(old.approved or not check.approved for old in same):
        return entry
    renews = check.approved and check.kind == "fingerprint"
    kept = (
        old
        for old in entry.checks
        if old not in same and not (renews and (old.kind, old.target) == (check.kind, check.target))
    )
    return replace(entry, checks=(*kept, check))


def evaluate(check: Check, root: str | None, config: Config) -> Verdict:
    """The caller has made sure that the owner approved this check."""
    try:
        verdict = _evaluate(check, root, config)
    except (OSError, NightcapError, re.error) as error:
        verdict = Verdict(None, str(error))
    return replace(verdict, detail=one_line(redact(verdict.detail))[:300].rstrip("."))


def _evaluate(check: Check, root: str | None, config: Config) -> Verdict:
    timeout = config.verify.timeout_seconds
    if check.kind == "log":
        return _search_log(_path(check.target, root), check.expect)
    if check.kind == "fingerprint":
        return _compare_fingerprint(*_file_and_key(check, root), check.expect)
    if check.kind == "http":
        from pipeline.verify.probe import probe

        return probe(check.target, check.expect, timeout)
    with tempfile.TemporaryDirectory(prefix="nightcap-") as empty:
        sandbox = open_sandbox(required=False)
        return run_command(check.target, Path(root or empty), sandbox, timeout, runtime=check.kind == "runtime")


def _search_log(file: Path, expect: str) -> Verdict:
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


def _compare_fingerprint(file: Path, key: str, expect: str) -> Verdict:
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
