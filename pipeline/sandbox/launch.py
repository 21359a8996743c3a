"""Runs a command with no network, no inherited secrets and one writable folder."""

import json
import os
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from pipeline.errors import NightcapError
from pipeline.sandbox import landlock

Kind = Literal["bubblewrap", "landlock", "none"]

MAX_OUTPUT = 4_000_000
COULD_NOT_START = landlock.COULD_NOT_START
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system/sw")
# The rest of /etc may hold a service's passwords.
_SETTINGS = (
    "ld.so.* ld-musl* alternatives passwd group nsswitch.conf localtime mime.types gitconfig java* python* ssl/*.cnf"
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_LINUX_FIX = (
    "Install bubblewrap (on Ubuntu 24.04 and later, also load its AppArmor profile) or use Linux 6.2 or later "
    "with Landlock on."
)


@dataclass(frozen=True)
class Outcome:
    """Exit codes are a shell's (127: no such command), and 125 when the sandbox itself could not start."""

    exit_code: int
    stdout: bytes
    stderr: bytes
    timed_out: bool


@dataclass(frozen=True)
class Sandbox:
    """Of the kind "none", it still clears the environment and bounds time and output."""

    kind: Kind
    diagnosis: str = ""
    fix: str = ""

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        writable: Path | None = None,
        readable: Sequence[Path] = (),
        timeout: float,
        stdin: bytes = b"",
        path: str | None = None,
    ) -> Outcome:
        """The command may read `cwd`, `readable`, the system and this interpreter. `path` is its PATH."""
        for folder in (cwd, writable or cwd):
            if not folder.is_dir():
                raise NightcapError(f"Cannot run {argv[0]}: {folder} is not a folder", "Check that it was not moved.")
        with ExitStack() as stack:
            if writable is None:
                scratch = tempfile.TemporaryDirectory(prefix="nightcap-", ignore_cleanup_errors=True)
                writable = Path(stack.enter_context(scratch))
            home = str(writable.resolve())
            shown = [*_system(), *_spellings(cwd, *readable)]
            # Bubblewrap reads its filter from this pipe. The launcher waits for it to close, as it does if we die.
            theirs, ours = os.pipe()
            stack.callback(os.close, theirs)
            pipe = stack.enter_context(open(ours, "wb"))
            if self.kind == "bubblewrap":
                launcher = _bubblewrap(shown, _spellings(writable), cwd.resolve())
                if program := landlock.socket_filter(keep_group=False):
                    launcher += "--seccomp", str(theirs)
                    pipe.write(program)
                    pipe.close()
            else:
                folders = [[*map(str, shown), "/proc/self"], [home, *_DEVICES]] if self.kind == "landlock" else None
                launcher = [sys.executable, "-I", "-S", landlock.__file__, str(theirs), json.dumps(folders)]
            process = subprocess.Popen(
                [*launcher, "/bin/sh", "-c", 'exec "$@"', "sh", *argv],
                cwd=cwd,
                env={"PATH": path or _PATH, "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs],
                start_new_session=True,
            )
            outcome = finish(process, stdin, timeout)
        # Bubblewrap's own failure must not pass for the command's.
        failed_itself = outcome.exit_code == 1 and outcome.stderr.startswith(b"bwrap: ")
        return replace(outcome, exit_code=COULD_NOT_START) if failed_itself else outcome


def open_sandbox(required: bool) -> Sandbox:
    """The strongest sandbox that starts on this machine."""
    sandbox = _strongest()
    if required and sandbox.kind == "none":
        raise NightcapError(
            f"The config requires a sandbox, and none is available. {sandbox.diagnosis}",
            f'{sandbox.fix} To go on without a sandbox, set sandbox = "auto" in config.toml.',
        )
    return sandbox


def _strongest() -> Sandbox:
    if sys.platform != "linux":
        system = "macOS" if sys.platform == "darwin" else sys.platform
        return Sandbox("none", f"Nightcap has no sandbox for {system}.", "Use the kinds of check that run no command.")
    reasons: list[str] = []
    kinds: tuple[Kind, ...] = ("bubblewrap", "landlock")
    for kind in kinds:
        reason = probe(kind)
        if not reason:
            return Sandbox(kind, " ".join(reasons))
        reasons.append(f"{kind.capitalize()} cannot start: {reason.rstrip('.')}.")
    return Sandbox("none", " ".join(reasons), _LINUX_FIX)


@cache
def probe(kind: Kind) -> str:
    """Why this kind cannot start here, or nothing if it can."""
    try:
        with tempfile.TemporaryDirectory(prefix="nightcap-") as folder:
            outcome = Sandbox(kind).run([sys.executable, "-I", "-S", "-c", "import json"], cwd=Path(folder), timeout=30)
    except OSError as error:
        return str(error)
    if outcome.timed_out:
        return "it did not answer in 30 seconds"
    said = " ".join(outcome.stderr.decode("utf-8", "replace").split())[-300:]
    return (said or f"it exited with {outcome.exit_code}") if outcome.exit_code else ""


def finish(process: "subprocess.Popen[bytes]", stdin: bytes, timeout: float) -> Outcome:
    """Feed and drain a piped process that leads its own group, then end whatever is left of the group."""
    assert process.stdin and process.stdout and process.stderr
    output = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    deadline, unsent = time.monotonic() + timeout, memoryview(stdin)
    with process, selectors.DefaultSelector() as selector:
        try:
            os.set_blocking(process.stdin.fileno(), False)
            selector.register(process.stdin, selectors.EVENT_WRITE)
            for stream in output:
                selector.register(stream, selectors.EVENT_READ)
            while time.monotonic() < deadline:
                # A background process may hold the pipes open, so their end is not the command's.
                ended = process.poll() is not None
                ready = selector.select(0 if ended else 0.05 if selector.get_map() else 0.002)
                if ended and not ready:
                    break
                for key, _ in ready:
                    if key.fd in output:
                        chunk = os.read(key.fd, 65536)
                        output[key.fd] += chunk[: MAX_OUTPUT - len(output[key.fd])]
                        if not chunk:
                            selector.unregister(key.fd)
                    elif not (unsent := _send(key.fd, unsent)):
                        selector.unregister(key.fd)
                        process.stdin.close()
            timed_out = process.poll() is None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    stdout, stderr = map(bytes, output.values())
    return Outcome(process.returncode, stdout, stderr, timed_out)


def _send(pipe: int, data: memoryview) -> memoryview:
    try:
        return data[os.write(pipe, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return data[:0]


def _spellings(*paths: Path) -> list[Path]:
    return [form for path in paths for form in (path.resolve(), Path(os.path.abspath(path)))]


def _system() -> list[Path]:
    """The system's programs, and this interpreter with every link on the way to it."""
    links = [Path(os.path.normpath(sys.executable))]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent / links[-1].readlink())))
    # A prefix may be a home folder, so only its programs and libraries are shown.
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), links[0].resolve().parent.parent}
    parts = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    settings = [path for pattern in _SETTINGS.split() for path in Path("/etc").glob(pattern)]
    libraries = [links[-1].parent.parent / "lib"]
    return [*map(Path, _SYSTEM), *settings, *_spellings(*parts), *links, *libraries]


def _bubblewrap(readable: list[Path], writable: list[Path], cwd: Path) -> list[str]:
    program = shutil.which("bwrap") or shutil.which("bwrap", path=_PATH)
    if not program:
        raise FileNotFoundError("bwrap is not installed")
    argv = [program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    bound: list[Path] = []
    for path in sorted(set(readable)):
        if os.path.exists(path) and not any(path.is_relative_to(other) for other in bound):
            bound.append(path)
            argv += "--ro-bind", str(path), str(path)
    real, given = writable
    argv += "--bind", str(real), str(real)
    if given != real and (given in bound or not any(given.is_relative_to(other) for other in bound)):
        argv += "--bind", str(real), str(given)
    return [*argv, "--remount-ro", "/", "--chdir", str(cwd)]
