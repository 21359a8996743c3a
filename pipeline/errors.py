"""Errors that reach the person, each with its cause and its fix."""

import errno

STOPPED = "Nightcap stopped this call"
"""How a refusal of an agent's call begins. Most agents store it like any failure."""


class NightcapError(Exception):
    """Some work failed. `cause` says what went wrong and where, and `fix` what to do about it."""

    exit_code = 1

    def __init__(self, cause: str = "", fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix

    def __str__(self) -> str:
        return f"{self.cause.removesuffix('.')}. {self.fix}" if self.fix else self.cause


class UsageError(NightcapError):
    """The command line or the config is wrong."""

    exit_code = 2


class NewerFormat(UsageError):
    """A newer Nightcap wrote this home, so nothing in it may be touched."""


_MAKE_ROOM = "Nothing that was saved is lost. Free some space on that disk, and try again."
_ALLOW = "Check its owner and permissions. An agent's sandbox may forbid it too."
_FIXES = {
    errno.ENOSPC: _MAKE_ROOM,
    errno.EDQUOT: _MAKE_ROOM,
    errno.EACCES: _ALLOW,
    errno.EPERM: _ALLOW,
    errno.EROFS: "Make that disk writable. In an agent's sandbox, run the command in your own terminal instead.",
}


def explained(error: OSError) -> NightcapError:
    cause = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    return NightcapError(cause, _FIXES.get(error.errno or 0, ""))
