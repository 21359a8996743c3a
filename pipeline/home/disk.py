"""Turns the system's refusal to read or write a file into a cause and a fix."""

import errno

from pipeline.errors import NightcapError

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
