"""Fills the templates in `cron/` for one home."""

import os
import plistlib
import re
import shlex
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pipeline.errors import UsageError
from pipeline.home.paths import Home, bundled
from pipeline.home.program import program
from pipeline.schedule.environment import timer_variables

Kind = Literal["systemd", "cron", "launchd"]
CRONTAB = "crontab"
_TEMPLATE_COMMAND = "nightcap run --quiet"


@dataclass(frozen=True, slots=True)
class Timer:
    kind: Kind
    name: str
    command: list[str]
    env: dict[str, str]
    folder: str
    """Where its files go. Empty for cron."""


def _folder(kind: Kind) -> str:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()
    return str({"systemd": config / "systemd/user", "launchd": Path.home() / "Library/LaunchAgents", "cron": ""}[kind])


def timer_for(home: Home, kind: Kind) -> Timer:
    """Each home has a name of its own, so that two schedules never replace each other."""
    root = home.root.resolve()
    usual = root == (Path.home() / ".nightcap").resolve()
    name = "nightcap" if usual else f"nightcap-{zlib.crc32(os.fsencode(root)):08x}"
    return Timer(kind, name, [*program(), "run", "--quiet"], timer_variables(home), _folder(kind))


def _template(suffix: str) -> str:
    return re.sub(r"(?m)^# `nightcap.*\n", "", bundled("cron", f"nightcap.{suffix}").read_text("utf-8"))


def _unit_word(word: str) -> str:
    word = word.replace("%", "%%")
    return word if re.fullmatch(r"[\w/.:=-]+", word, re.A) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def _service(timer: Timer) -> str:
    # systemd refuses some characters in a program's name that it accepts in an argument.
    words = ["/usr/bin/nice", "-n", "0"] * bool(re.search(r"""["'\\$*?[]""", timer.command[0])) + timer.command
    lines = [f"Environment={_unit_word(f'{name}={value}')}" for name, value in timer.env.items()]
    lines.append("ExecStart=" + " ".join(_unit_word(word.replace("$", "$$")) for word in words))
    return re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), _template("service"))


def _crontab_line(timer: Timer) -> str:
    *times, job = _template("crontab").splitlines()[-1].split(" ", 5)
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in timer.env.items())
    job = f"{variables} {job.replace(_TEMPLATE_COMMAND, shlex.join(timer.command))}"
    if "\\" in job:
        raise UsageError("A path holds a backslash, which cron daemons read in different ways", "Rename the folder.")
    # To cron, a bare % ends the command.
    return " ".join([*times, job.replace("%", "\\%"), f"# {timer.name}"]) + "\n"


def _plist(timer: Timer) -> str:
    job = plistlib.loads(_template("plist").encode())
    job |= {"Label": timer.name, "ProgramArguments": timer.command, "EnvironmentVariables": timer.env}
    return plistlib.dumps(job).decode()


def file_names(timer: Timer) -> list[str]:
    suffixes = {"systemd": ("service", "timer"), "launchd": ("plist",), "cron": ()}[timer.kind]
    return [os.path.join(timer.folder, f"{timer.name}.{suffix}") for suffix in suffixes] or [CRONTAB]


def render(timer: Timer) -> dict[str, str]:
    """Each file's path and text. For cron, the one line."""
    for word in (*timer.command, *timer.env.values()):
        if re.search("[\0-\x1f\x7f\ud800-\udfff]", word):
            raise UsageError(f"{word!r} holds a character that no scheduler accepts", "Rename the folder.")
    if timer.kind == "systemd":
        return dict(zip(file_names(timer), (_service(timer), _template("timer")), strict=True))
    return {file_names(timer)[0]: _plist(timer) if timer.kind == "launchd" else _crontab_line(timer)}
