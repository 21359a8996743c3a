"""Starts a command for the sandbox, confined by Landlock and seccomp, and ends it when Nightcap ends.

It runs as a script in a bare interpreter, so it imports only the standard library.
"""

import ctypes
import json
import os
import signal
import struct
import sys
import threading

COULD_NOT_START = 125

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_EVERY_RIGHT = (1 << 15) - 1
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SOCKETS_AND_SIGNALS = 3
_SET_SECCOMP, _SET_NO_NEW_PRIVS = 22, 38
_IO_URING_SETUP = 425
# Machine -> its audit number, socket, socketpair, the keyring calls, and setpgid with setsid.
_CALLS = {
    "x86_64": (0xC000003E, 41, 53, (248, 249, 250), (109, 112)),
    "aarch64": (0xC00000B7, 198, 199, (217, 218, 219), (154, 157)),
}


def socket_filter(*, keep_group: bool) -> bytes | None:
    """A seccomp program that refuses sockets and the keyring, or None on a machine whose numbers we lack."""
    if os.uname().machine not in _CALLS:
        return None
    machine, socket, socketpair, keyring, regroup = _CALLS[os.uname().machine]
    load, equal, at_least, mask, answer = 0x20, 0x15, 0x35, 0x54, 0x06
    allow, refuse, pretend = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x50001), (answer, 0, 0, 0x50000)
    # Another instruction set (i386, x32) numbers its calls differently.
    steps = [(load, 0, 0, 4), (equal, 1, 0, machine), refuse, (load, 0, 0, 0), (at_least, 0, 1, 0x40000000), refuse]
    for call in (socket, _IO_URING_SETUP, *keyring):
        steps += (equal, 0, 1, call), refuse
    # A process that left our group would outlive a timeout.
    for call in regroup if keep_group else ():
        steps += (equal, 0, 1, call), pretend
    # Runtimes use stream (1) and packet (5) pairs as pipes. A datagram pair could send to any named socket.
    steps += (equal, 0, 4, socketpair), (load, 0, 0, 24), (mask, 0, 0, 0b1011), (equal, 1, 0, 1), refuse, allow
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def _call(name: str, *arguments: int | bytes | None) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    result: int = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        raise OSError(f"the kernel refused it ({os.strerror(ctypes.get_errno())})")
    return result


def _confine(readable: list[str], writable: list[str]) -> None:
    program = socket_filter(keep_group=True)
    if program is None:
        raise OSError(f"Nightcap has no socket filter for {os.uname().machine}")
    version = _call("syscall", _CREATE_RULESET, None, 0, 1)
    if version < 3:
        raise OSError("before Linux 6.2 it cannot stop a file from being emptied")
    handled = struct.pack("QQQ", _EVERY_RIGHT, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    rules = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for paths, rights in ((readable, _EXECUTE | _READ_FILE | _READ_DIR), (writable, _EVERY_RIGHT)):
        for path in filter(os.path.exists, paths):
            granted = rights if os.path.isdir(path) else rights & _FILE_RIGHTS
            opened = os.open(path, getattr(os, "O_PATH", 0))
            _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", granted, opened), 0)
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    steps = ctypes.create_string_buffer(program)
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(steps)), 0, 0)


def _end_group_when_closed(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def _launch(lifeline: int, folders: list[list[str]] | None, argv: list[str]) -> int:
    child = os.fork()
    if child:
        threading.Thread(target=_end_group_when_closed, args=[lifeline], daemon=True).start()
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return code if code >= 0 else 128 - code
    try:
        os.close(lifeline)
        if folders:
            _confine(*folders)
        # Python ignores this signal, and a shell pipeline needs it.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(argv[0], argv)
    except OSError as error:
        print(error, file=sys.stderr)
        return COULD_NOT_START


if __name__ == "__main__":
    sys.exit(_launch(int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3:]))
