"""Installs, inspects and removes a home's timer."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import get_args

from pipeline.config import Config
from pipeline.errors import NewerFormat, NightcapError, UsageError
from pipeline.home import state_files as state
from pipeline.home.paths import Home, write_file
from pipeline.models.choice import key_variable
from pipeline.models.endpoint import is_cli
from pipeline.models.programs import PATH_VARIABLE, program_name
from pipeline.schedule.environment import private_variables
from pipeline.schedule.timers import CRONTAB, Kind, Timer, file_names, render, timer_for

_SYSTEMCTL = ("systemctl", "--user")


class Refused(NightcapError):
    """The scheduler is missing, or would not do it."""

    def __init__(self, command: tuple[str, ...], said: str) -> None:
        super().__init__(f"`{' '.join(command)}` failed: {said}", "Mend that, or name another scheduler.")
        self.said = said


def _call(*command: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | {"LC_ALL": "C"}, timeout=60)
    except FileNotFoundError:
        said = f"{command[0]} is not installed"
    except subprocess.TimeoutExpired:
        said = "no answer in a minute"
    else:
        if not done.returncode:
            return done.stdout
        said = " ".join((done.stderr or done.stdout).decode("utf-8", "replace").split()).rstrip(".")
    raise Refused(command, said)


def _works(*command: str) -> bool:
    with suppress(Refused):
        _call(*command)
        return True
    return False


def usual_kind() -> Kind:
    if sys.platform == "darwin":
        return "launchd"
    if _works(*_SYSTEMCTL, "show-environment"):
        return "systemd"
    if shutil.which("crontab"):
        return "cron"
    raise UsageError("Neither a systemd user session nor cron was found", "Install cron, or see `--print`.")


def _crontab() -> list[bytes]:
    try:
        return _call("crontab", "-l").splitlines(keepends=True)
    except Refused as error:
        # After any other failure, writing a table would wipe out the person's own.
        if "no crontab for" in error.said or "No such file" in error.said:
            return []
        raise


def _is_ours(line: bytes, timer: Timer) -> bool:
    return line.rstrip().endswith(f" run --quiet # {timer.name}".encode())


def _set_crontab(timer: Timer, ours: bytes) -> None:
    lines = _crontab()
    table = b"".join(line for line in lines if not _is_ours(line, timer))
    table += b"\n" * bool(ours and table and not table.endswith(b"\n")) + ours
    if table != b"".join(lines):
        _call("crontab", "-" if table else "-r", stdin=table)


def _launchd_job(timer: Timer) -> str:
    return f"gui/{os.getuid()}/{timer.name}"


def installed(home: Home) -> Timer | None:
    """A copy of a home does not inherit the original's timer."""
    timer = state.load(home.root / "schedule.json", Timer, "schedule")
    return None if timer and state.is_another(home, timer.env["NIGHTCAP_HOME"]) else timer


def _start(timer: Timer, files: dict[str, str]) -> None:
    for path, text in files.items():
        write_file(Path(path), text.encode(), 0o644)
    if timer.kind == "systemd":
        _call(*_SYSTEMCTL, "daemon-reload")
        _call(*_SYSTEMCTL, "enable", "--now", f"{timer.name}.timer")
    else:
        _works("launchctl", "bootout", _launchd_job(timer))
        _call("launchctl", "bootstrap", f"gui/{os.getuid()}", *files)


def install(home: Home, timer: Timer) -> None:
    """A timer of another kind is removed once the new one is in place."""
    files, old = render(timer), installed(home)
    home.prepare()
    replaced = old if old and (old.name, old.folder) != (timer.name, timer.folder) else None
    if timer.kind == "cron":
        _set_crontab(timer, files[CRONTAB].encode())
    else:
        try:
            _start(timer, files)
        except Refused:
            if replaced or not old:
                _stop(timer)
            raise
    state.save(home.root / "schedule.json", timer)
    if replaced:
        _stop(replaced)


def _stop(timer: Timer) -> bool:
    if timer.kind == "cron":
        found = bool(shutil.which("crontab")) and any(_is_ours(line, timer) for line in _crontab())
        if found:
            _set_crontab(timer, b"")
        return found
    paths = [path for path in map(Path, file_names(timer)) if path.exists()]
    if paths:
        if systemd := timer.kind == "systemd":
            _works(*_SYSTEMCTL, "disable", "--now", paths[-1].name)
        else:
            _works("launchctl", "bootout", _launchd_job(timer))
        for path in paths:
            path.unlink()
        if systemd:
            _works(*_SYSTEMCTL, "daemon-reload")
    return bool(paths)


def uninstall(home: Home, timer: Timer) -> bool:
    """Whether there was anything to remove."""
    found = _stop(timer)
    if (old := installed(home)) and old.kind == timer.kind:
        state.save(home.root / "schedule.json", None)
    return found


def remove_timer(home: Home) -> list[Kind]:
    """Remove this home's timer whatever its kind, even if its record is lost. Returns the kinds that were there."""
    try:
        recorded = installed(home)
    except NewerFormat:
        raise
    except NightcapError:
        recorded = None
    removed = [recorded.kind] if recorded and _stop(recorded) else []
    for kind in get_args(Kind):
        # A scheduler that this person may not use holds no timer of theirs.
        with suppress(Refused):
            removed += [kind] if _stop(timer_for(home, kind)) else []
    state.save(home.root / "schedule.json", None)
    return list(dict.fromkeys(removed))


def is_active(timer: Timer) -> bool:
    if timer.kind == "cron":
        return any(_is_ours(line, timer) and not line.lstrip().startswith(b"#") for line in _crontab())
    asking = (*_SYSTEMCTL, "is-active", f"{timer.name}.timer")
    return all(map(os.path.exists, file_names(timer))) and _works(
        *(asking if timer.kind == "systemd" else ("launchctl", "print", _launchd_job(timer)))
    )


def is_hourly(timer: Timer) -> bool:
    """Whether it still has the hourly schedule that earlier releases installed."""
    if timer.kind == "cron":
        return any(_is_ours(line, timer) and line.startswith(b"17 * * * * ") for line in _crontab())
    text = Path(file_names(timer)[-1]).read_bytes()
    return b"OnCalendar=hourly" in text or b"StartCalendarInterval" in text


def gaps(home: Home, config: Config, timer: Timer) -> list[NightcapError]:
    """What this shell may have and the timer's run will not."""
    saved = private_variables(home)
    path = os.pathsep.join([timer.env["PATH"], saved.get(PATH_VARIABLE, "")])
    found = {}
    for model in (config.extract, config.consolidate):
        if (variable := key_variable(model)) and not saved.get(variable):
            found[f"the timer has no {variable}"] = f"Run `nightcap init`, or add it to {home.env}."
        if is_cli(model) and not shutil.which(name := program_name(model), path=path):
            found[f"the timer cannot find {name}"] = "Run `nightcap schedule` in a shell that finds it."
    return [NightcapError(cause, fix) for cause, fix in found.items()]
