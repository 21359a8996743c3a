"""Makes checks from what the person typed, and evaluates them."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from pipeline.config import Config
from pipeline.errors import NightcapError, UsageError
from pipeline.memory.entry import Check, Entry
from pipeline.sandbox.launch import open_sandbox
from pipeline.text.clean import one_line, visible
from pipeline.text.redact import redact
from pipeline.verify import Verdict, files
from pipeline.verify.shell import run_command

_LONGEST = 2000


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
    return _vetted(Check("log", _anchored(file, root), (files.ABSENT if absent else files.PRESENT) + pattern))


def fingerprint_check(file: str, key: str, root: str | None) -> Check:
    check = _vetted(
        Check("fingerprint", f"{_anchored(file, root)}#{key}" if key or "#" in file else _anchored(file, root))
    )
    path, key = _file_and_key(check, root)
    try:
        return replace(check, expect=files.fingerprint(path, key))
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
        return files.search_log(_path(check.target, root), check.expect)
    if check.kind == "fingerprint":
        return files.compare_fingerprint(*_file_and_key(check, root), check.expect)
    if check.kind == "http":
        from pipeline.verify.probe import probe

        return probe(check.target, check.expect, timeout)
    with tempfile.TemporaryDirectory(prefix="nightcap-") as empty:
        sandbox = open_sandbox(required=False)
        return run_command(check.target, Path(root or empty), sandbox, timeout, runtime=check.kind == "runtime")
