import fcntl
import os
import select
import socket
import subprocess
import sys

import pytest

from pipeline.errors import NightcapError
from pipeline.sandbox.launch import MAX_OUTPUT, Sandbox, open_sandbox, probe

CONFINING = ["bubblewrap", "landlock"]
confining = pytest.mark.parametrize("sandbox", CONFINING, indirect=True)


@pytest.fixture(params=[*CONFINING, "none"])
def sandbox(request):
    if request.param != "none" and (reason := probe(request.param)):
        pytest.skip(reason)
    return Sandbox(request.param)


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def shell(sandbox, script, cwd, timeout=60, **options):
    return sandbox.run(["sh", "-c", script], cwd=cwd, timeout=timeout, **options)


def python(sandbox, source, cwd, **options):
    return sandbox.run([sys.executable, "-I", "-S", "-c", source], cwd=cwd, timeout=60, **options)


def test_input_output_and_exit_code_pass_through(sandbox, work):
    outcome = shell(sandbox, "cat; echo no >&2; exit 3", work, stdin=b"x" * 300_000)
    assert (outcome.exit_code, outcome.stdout, outcome.stderr, outcome.timed_out) == (3, b"x" * 300_000, b"no\n", False)


def test_unread_input_does_not_block(sandbox, work):
    assert shell(sandbox, "true", work, stdin=b"x" * 300_000).exit_code == 0


def test_a_missing_command_exits_127(sandbox, work):
    assert sandbox.run(["no-such-command"], cwd=work, timeout=60).exit_code == 127


def test_a_missing_folder_is_named(sandbox, work):
    with pytest.raises(NightcapError, match="gone is not a folder"):
        shell(sandbox, "true", work / "gone")


def test_variables_are_not_inherited(sandbox, work, monkeypatch):
    monkeypatch.setenv("PLANTED", "planted")
    seen = shell(sandbox, "env", work, path="/usr/bin:/bin:/extra").stdout
    assert b"planted" not in seen and b"PATH=/usr/bin:/bin:/extra" in seen


def test_home_is_a_throwaway_folder(sandbox, work):
    outcome = shell(sandbox, 'touch "$HOME/a" "$TMPDIR/b" && printf %s "$HOME"', work)
    assert outcome.exit_code == 0 and outcome.stdout and not os.path.exists(outcome.stdout)


def test_output_is_bounded(sandbox, work):
    outcome = python(sandbox, f"print('x' * {MAX_OUTPUT * 2})", work)
    assert (outcome.exit_code, len(outcome.stdout)) == (0, MAX_OUTPUT)


def test_folders_may_be_reached_through_a_link(sandbox, work, tmp_path):
    (link := tmp_path / "link").symlink_to(work)
    assert shell(sandbox, f"touch a {link}/b", link, writable=link).exit_code == 0
    assert sorted(os.listdir(work)) == ["a", "b"]


HOLD_LOCK = """
import fcntl, os, time
fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX)
if not os.fork():
    open("started", "w").close()
time.sleep(600)
"""


def wait_until_unlocked(work):
    assert (work / "started").exists()
    with (work / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def test_a_timeout_ends_the_children_too(sandbox, work):
    script = "exec 9>lock; : >started; flock 9; sleep 600 & sleep 600"
    # A busy machine may need longer to get as far as starting them.
    for seconds in (0.3, 2, 20):
        if not (work / "started").exists():
            assert shell(sandbox, script, work, writable=work, timeout=seconds).timed_out
    wait_until_unlocked(work)


def test_a_background_process_does_not_hold_up_the_result(sandbox, work):
    outcome = shell(sandbox, "sleep 600 & echo done", work)
    assert (outcome.stdout, outcome.timed_out) == (b"done\n", False)


def test_the_command_ends_when_nightcap_is_killed(sandbox, work):
    os.mkfifo(work / "started")
    source = (
        "import sys, pathlib, pipeline.sandbox.launch as s; here = pathlib.Path(sys.argv[2]);"
        "s.Sandbox(sys.argv[1]).run([sys.executable, '-Ic', sys.argv[3]], cwd=here, writable=here, timeout=600)"
    )
    with subprocess.Popen([sys.executable, "-c", source, sandbox.kind, work, HOLD_LOCK]) as parent:
        (work / "started").read_bytes()
        parent.kill()
    wait_until_unlocked(work)


@confining
def test_only_the_given_folders_can_be_read(sandbox, work, tmp_path):
    (private := tmp_path / "private").write_text("private")
    (shown := tmp_path / "shown").write_text("shown")
    (work / "link").symlink_to(private)
    assert shell(sandbox, f"cat {private} link {shown}", work, readable=[shown]).stdout == b"shown"


@confining
def test_only_the_writable_folder_can_be_changed(sandbox, work, tmp_path):
    (kept := tmp_path / "kept").write_text("kept")
    shell(
        sandbox, "echo a >work/new; echo b >new; echo c >kept; truncate -s0 kept; rm -f kept", tmp_path, writable=work
    )
    assert (work / "new").read_text() == "a\n"
    assert kept.read_text() == "kept" and not (tmp_path / "new").exists()


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
@pytest.mark.parametrize("style", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_a_listener_is_reached_only_without_confinement(sandbox, work, family, style, monkeypatch):
    monkeypatch.chdir(work)
    with socket.socket(getattr(socket, family), getattr(socket, style)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else "listener")
        if style == "SOCK_STREAM":
            listener.listen()
        source = (
            f"from socket import *; s = socket({family}, {style}); s.connect({listener.getsockname()!r}); s.send(b'x')"
        )
        python(sandbox, source, work, writable=work)
        assert bool(select.select([listener], [], [], 0)[0]) == (sandbox.kind == "none")


@confining
def test_a_socket_pair_works_as_a_pipe_but_not_for_datagrams(sandbox, work):
    assert python(sandbox, "import socket; socket.socketpair()", work).exit_code == 0
    assert b"PermissionError" in python(sandbox, "import socket; socket.socketpair(type=2)", work).stderr


@pytest.fixture
def fresh_probes():
    probe.cache_clear()
    yield
    probe.cache_clear()


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")
def test_a_bubblewrap_that_cannot_start_is_diagnosed(fresh_probes, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    found = open_sandbox(required=False)
    assert found.kind != "bubblewrap" and "uid map" in found.diagnosis


def test_without_any_sandbox_required_refuses_and_auto_says_why(fresh_probes, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert open_sandbox(required=False).kind == "none"
    with pytest.raises(NightcapError, match=r'no sandbox for macOS.*sandbox = "auto"'):
        open_sandbox(required=True)
