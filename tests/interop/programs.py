"""Runs the real agent programs against a scripted server, with a scratch HOME and no network but loopback.

`NIGHTCAP_AGENTS` names a folder in which npm has installed them.
"""

import fcntl
import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from tests.conftest import ROOT

# Read now, because every test starts with such variables cleared.
AGENTS = os.environ.get("NIGHTCAP_AGENTS")
PROGRAMS = Path(AGENTS or "", "node_modules", ".bin").absolute()
_INSIDE = bool(os.environ.get("NIGHTCAP_TEST_NAMESPACE"))
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def interop(test):
    """Mark a test as `interop`, and run it in a network namespace of its own, where its servers are all there is."""

    @functools.wraps(test)
    def isolated(*arguments, **options):
        if _INSIDE:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
            test(*arguments, **options)
            return
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        env = {key: os.environ[key] for key in ("PATH", "HOME")}
        # The real programs work on a disk, as they do for people.
        env["TMPDIR"] = os.environ.get("TMPDIR", "/tmp")
        flags = ["-q", "-p", "no:cacheprovider", "-n0", "-o", "faulthandler_timeout=0"]
        done = subprocess.run(
            [*unshare, sys.executable, "-m", "pytest", *flags, "-m", "interop", name],
            env=env | {"NIGHTCAP_AGENTS": str(PROGRAMS.parent.parent), "NIGHTCAP_TEST_NAMESPACE": "1"},
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return pytest.mark.interop(pytest.mark.skipif(not AGENTS, reason="NIGHTCAP_AGENTS is not set")(isolated))


class Agents:
    """Codex and Claude Code as set up in `home`, both pointed at `server`. `env` is all that they need."""

    def __init__(self, home, server):
        assert _INSIDE, "real agents run only in a test decorated with @interop"
        self.codex_home, self.claude_home = home / ".codex", home / ".claude"
        self.env = {
            "HOME": str(home),
            "PATH": f"{PROGRAMS}:{Path(shutil.which('node')).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": server.origin,
            "ANTHROPIC_API_KEY": "dummy-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        for folder in (self.codex_home, self.claude_home):
            folder.mkdir(parents=True, exist_ok=True)
        provider = {"name": "scripted", "base_url": server.url, "wire_api": "responses"}
        self.configure_codex(model_provider="scripted", model_providers={"scripted": provider})

    def configure_codex(self, **settings):
        path = self.codex_home / "config.toml"
        path.write_text(tomlkit.dumps((tomlkit.parse(path.read_text()).unwrap() if path.exists() else {}) | settings))

    def run(self, *command, cwd, stdin=""):
        done = subprocess.run(command, input=stdin, env=self.env, cwd=cwd, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def codex(self, prompt, *flags, cwd):
        return self.run("codex", "exec", "--skip-git-repo-check", *flags, "-", cwd=cwd, stdin=prompt)

    def claude(self, prompt, *flags, cwd):
        return self.run("claude", "--print", *flags, cwd=cwd, stdin=prompt)
