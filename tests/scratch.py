"""Where the tests keep their files: in memory if there is room, as waiting for the disk would double the time."""

import os
import tempfile

MEMORY = "/dev/shm"
ROOM = 2_000_000_000


def _usable():
    """A container's is often small, and may forbid the stand-in programs that tests write."""
    if not os.access(MEMORY, os.W_OK):
        return False
    about = os.statvfs(MEMORY)
    return about.f_bavail * about.f_frsize > ROOM and not about.f_flag & os.ST_NOEXEC


def prefer_memory():
    """Set TMPDIR to test on a disk."""
    if "TMPDIR" not in os.environ and _usable():
        tempfile.tempdir = MEMORY
