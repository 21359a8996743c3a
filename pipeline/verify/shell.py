"""Runs a check's command in the sandbox, and tells a false claim from a command that could not do its work."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from pipeline.sandbox.launch import Outcome, Sandbox
from pipeline.verify import Verdict
from pipeline.verify.audit.login import login_path

_GAVE_UP = "could not search"
# `!` turns an error into success and `2>/dev/null` hides it, so these report on a copy of stderr.
_PRELUDE = 'exec 9>&2; command_not_found_handle() { echo "$1: command not found" >&9; return 127; }; ' + "".join(
    f'{tool}() {{ command {tool} "$@"; set -- $?; [ $1 != 2 ] || echo "{tool} {_GAVE_UP}" >&9; return $1; }}; '
    for tool in ("grep", "rg")
)
_NO_TOOL = re.compile(r": (?:command )?not found$|: line \d+: .*: No such file|\bError 127$|: No module named \w")
_HINDERED = re.compile(
    r"Permission denied|Read-only file system|Operation not permitted|\bE(?:ACCES|ROFS|PERM|AI_AGAIN|NETUNREACH)\b"
    r"|Network is unreachable|Could not resolve|name resolution|Couldn't connect|rustup could not choose"
    r"|dubious ownership|^\S*sh: .*(?:[Ss]yntax error|unexpected EOF)"
)
_HIDES_ERRORS = re.compile(r"(?:^|[\s(;&])!\s|\||\$\(|`|;")
_HOME = re.compile(r"(?:^|[\s=])~/|\$\{?HOME\b")
_OUTSIDE = re.compile(r"""(?<![^\s"'=<])(?:/|\.\./)[\w.@+-][\w./@+-]*""")
_SYSTEM = re.compile(r"/(?:dev/(?!shm/)|usr/|bin/)")
_PROJECT_PROGRAMS = (".venv/bin", "venv/bin", "node_modules/.bin")
# What a folder of programs or shims needs from beside it. The rest may hold a login, as ~/.cargo does.
_BESIDE = ("lib", "lib64", "libexec", "pyvenv.cfg", "versions", "installs")


def run_command(command: str, folder: Path, sandbox: Sandbox, timeout: float, *, runtime: bool) -> Verdict:
    if sandbox.kind == "none":
        return Verdict(None, f"commands run only in a sandbox, and none could start. {sandbox.diagnosis}".strip())
    if _HOME.search(command):
        return Verdict(None, "the sandbox hides your home folder. Use a log or fingerprint check for a file there")
    path = os.pathsep.join([*(str(folder / place) for place in _PROJECT_PROGRAMS), login_path()])
    shell = shutil.which("bash", path="/usr/bin:/bin") or "/bin/sh"
    outcome = sandbox.run(
        [shell, "-c", f"{_PRELUDE}\n{command}", "sh"],
        cwd=folder,
        readable=list(_tools(command, path)),
        timeout=timeout,
        path=f"{path}:/usr/bin:/bin",
    )
    if outcome.timed_out:
        return Verdict(None, f"it did not end in {timeout:g} seconds (verify.timeout_seconds)")
    if hidden := next(_hidden(command, folder, outcome), None):
        return Verdict(None, f"the sandbox hides {hidden}, which is outside the project")
    return _judge(command, outcome, runtime)


def _lines(output: bytes) -> list[str]:
    lines = (line[:500].strip() for line in output.decode("utf-8", "replace").splitlines())
    return [line for line in lines if line and "warning" not in line.lower()]


def _judge(command: str, outcome: Outcome, runtime: bool) -> Verdict:
    code, errors, printed = outcome.exit_code, _lines(outcome.stderr), _lines(outcome.stdout)
    if code < 0 or 125 <= code < 255:
        return Verdict(None, errors[-1] if errors else f"it could not run (exit {code})")
    if missing := next(filter(_NO_TOOL.search, errors), None):
        # `new-tool || old-tool` did its work, but nothing here can tell it from `new-tool || true`.
        return Verdict(None, missing)
    if code == 0:
        # A test that passes may print anything. A search that passes by finding nothing must have searched.
        doubtful = not runtime and errors and _HIDES_ERRORS.search(command)
        return Verdict(None, errors[0]) if doubtful else Verdict(True)
    # What a static check prints is the project's own text, which may mention any error.
    if obstacle := next(filter(_HINDERED.search, errors + printed * runtime), None):
        return Verdict(None, obstacle)
    if any(line.endswith(_GAVE_UP) for line in errors) and not any("No such file" in line for line in errors):
        return Verdict(None, errors[0])
    said = (printed or errors)[-1:] if runtime else (printed or errors)[:1]
    return Verdict(False, ": ".join([f"exit {code}", *said]))


def _hidden(command: str, folder: Path, outcome: Outcome) -> Iterator[str]:
    """The files that the command looked for and could not see. A path may also be only a pattern to search for."""
    for word in _OUTSIDE.findall(command):
        tested = re.search(rf"""(?:\btest|\[) +(?:! +)?-[a-zL] +["']?{re.escape(word)}""", command)
        if not tested and word.encode() not in outcome.stderr:
            continue
        path = os.path.realpath(folder / word)
        if os.path.exists(path) and not Path(path).is_relative_to(folder.resolve()) and not _SYSTEM.match(path):
            yield word


def _tools(command: str, path: str) -> Iterator[Path]:
    """The folders on PATH, those that the named programs link into, and their libraries. Never a whole home."""
    names = {*re.findall(r"[\w.+-]+", command), "python", "python3", "node"}
    programs = filter(None, (shutil.which(name, path=path) for name in names))
    folders = {*map(Path, path.split(os.pathsep)), *(Path(program).resolve().parent for program in programs)}
    home = Path.home().resolve()
    for folder in folders:
        if not home.is_relative_to(folder.resolve()):
            yield folder
            if not home.is_relative_to(folder.parent.resolve()):
                yield from (folder.parent / name for name in _BESIDE)
