"""Finds the PATH of the person's own terminal, which a timer does not inherit."""

import os
import pwd
import re
import subprocess
from contextlib import suppress
from functools import cache

from pipeline.sandbox.launch import finish

_TIMEOUT = 10


def login_path() -> str:
    """The login shell's PATH followed by ours, or ours alone if the shell does not answer."""
    folders = f"{shell_path() or ''}:{os.environ.get('PATH', os.defpath)}".split(":")
    return ":".join(dict.fromkeys(folder for folder in folders if os.path.isabs(folder)))


def shell_path() -> str | None:
    shell = os.environ.get("SHELL") or "/bin/sh"
    if shell == "/bin/sh":
        # cron sets this shell for everyone.
        with suppress(KeyError):
            own = pwd.getpwuid(os.getuid()).pw_shell
            shell = own if own.endswith("sh") else shell
    return _ask(shell, os.path.expanduser("~"))


@cache
def _ask(shell: str, home: str) -> str | None:
    try:
        # Version managers add themselves only to interactive shells.
        process = subprocess.Popen(
            [shell, "-l", "-i", "-c", "echo; /usr/bin/env"],
            cwd=home if os.path.isdir(home) else "/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError:
        return None
    found = re.search(rb"^PATH=(.+)", finish(process, b"", _TIMEOUT).stdout, re.MULTILINE)
    return os.fsdecode(found[1]) if found else None
