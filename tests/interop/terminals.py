"""Types into the agents' real terminal programs, through tmux."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.interop.programs import AGENTS, Agents

HERMES = Path(AGENTS or "", "hermes", "bin").absolute()
# It comes last on the PATH, and so is run as `opencode2`.
OPENCODE_2 = Path(AGENTS or "", "opencode2", "node_modules", ".bin").absolute()
# Codex and OpenCode 2 leave a daemon behind, which ends with this process namespace.
_OWN_PROCESSES = ["unshare", "--pid", "--kill-child", "--mount-proc"]
_READY = {
    "codex": "for shortcuts",
    "claude": "shift+tab",
    "hermes": "❯",
    "opencode": "ctrl+p",
    "opencode2": "ctrl+p",
    "pi": "scripted",
    "copilot": "commands",
    "gemini": "Type your message",
}


def wait_until(condition, describe=lambda: "", seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting\n{describe()}"
        time.sleep(0.2)


class Terminal:
    def __init__(self, name, socket, env):
        self.name, self.socket, self.env = name, socket, env

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self.socket, *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8").stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text):
        wait_until(lambda: text in self.screen(), self.screen)

    def enter(self, text):
        self.tmux("send-keys", "-l", text)
        # A return that follows at once is taken for part of a paste.
        time.sleep(1)
        self.tmux("send-keys", "Enter")

    def press(self, *keys):
        for key in keys:
            time.sleep(1)
            self.tmux("send-keys", key)

    def approve_hook(self):
        """Only Codex asks."""
        self.wait_for("Hooks need review")
        self.press("Down")
        self.wait_for("› 2. Trust all")
        self.tmux("send-keys", "Enter")

    def _is_ready(self):
        """After an upgrade, OpenCode 2 covers its prompt with release notes."""
        if "What's new in" in self.screen():
            self.press("Escape")
            return False
        return _READY[self.name] in self.screen()

    def ask(self, text, answer):
        wait_until(self._is_ready, self.screen)
        self.enter(text)
        wait_until(lambda: answer in self.screen() or (self.name == "opencode2" and self._insist(text)), self.screen)
        # The transcript is written a moment after the screen.
        time.sleep(1.5)

    def _insist(self, text):
        """OpenCode 2 ignores Enter while it starts, and after an upgrade its release notes take the keys."""
        time.sleep(3)
        if "What's new" in self.screen():
            self.press("Escape")
        elif text in self.screen() or text.startswith("/"):
            self.press("Enter")
        else:
            self.press("C-u")
            self.enter(text)

    def compact(self, server):
        asked = len(server.requests)
        self.enter("/compress" if self.name == "gemini" else "/compact")
        wait_until(lambda: len(server.requests) > asked, self.screen)
        time.sleep(4)


class EveryAgent(Agents):
    """Adds the other five, and answers the first-run questions for `projects`."""

    def __init__(self, home, server, *projects):
        super().__init__(home, server)
        self.env |= {"PATH": f"{self.env['PATH']}:{HERMES}:{OPENCODE_2}", "TERM": "xterm-256color"}
        trusted = {str(project): {"trust_level": "trusted"} for project in projects}
        self.configure_codex(projects=trusted, check_for_update_on_startup=False)
        claude = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.env["ANTHROPIC_API_KEY"]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True} for project in projects},
        }
        (home / ".claude.json").write_text(json.dumps(claude))
        self.hermes_home = home / ".hermes"
        self.hermes_home.mkdir()
        (self.hermes_home / "config.yaml").write_text(
            f"model:\n  provider: custom\n  default: scripted\n  base_url: {server.url}\n"
            "  api_key: dummy-key\n  context_length: 200000\n"
        )
        self._set_up_the_newer_four(home, server, projects)

    def _set_up_the_newer_four(self, home, server, projects):
        self.env |= {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
            "PI_OFFLINE": "1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": server.url,
            "COPILOT_MODEL": "scripted",
            "GEMINI_API_KEY": "dummy-key",
            "GEMINI_MODEL": "gemini-2.5-flash",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GOOGLE_GEMINI_BASE_URL": server.origin,
        }
        options = {"baseURL": server.url, "apiKey": "dummy-key"}
        opencode = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        pi = {"baseUrl": server.url, "api": "openai-completions", "apiKey": "dummy-key", "models": [{"id": "scripted"}]}
        files = {
            ".config/opencode/opencode.json": {"model": "local/scripted", "provider": {"local": opencode}},
            ".pi/agent/models.json": {"providers": {"local": pi}},
            ".pi/agent/settings.json": {
                "defaultProvider": "local",
                "defaultModel": "scripted",
                "compaction": {"keepRecentTokens": 1},
            },
            ".copilot/config.json": {"trustedFolders": list(map(str, projects))},
            ".gemini/settings.json": {"security": {"auth": {"selectedType": "gemini-api-key"}}},
        }
        for name, settings in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(json.dumps(settings))

    def opencode(self, prompt, *flags, cwd):
        return self.run("opencode", "run", *flags, prompt, cwd=cwd)

    def opencode2(self, prompt, *flags, cwd):
        return self.run(*_OWN_PROCESSES, "opencode2", "run", *flags, prompt, cwd=cwd)

    def pi(self, prompt, *flags, cwd):
        return self.run("pi", *flags, "-p", prompt, cwd=cwd)

    def copilot(self, prompt, *flags, cwd):
        return self.run("copilot", "--allow-all-tools", *flags, "-p", prompt, cwd=cwd)

    def gemini(self, prompt, *flags, cwd):
        return self.run("gemini", "--yolo", *flags, "-p", prompt, cwd=cwd)

    def hermes(self, prompt, *flags, cwd):
        return self.run("hermes", "chat", "--quiet", "--query", prompt, *flags, cwd=cwd)

    @contextmanager
    def terminal(self, name, cwd, *flags):
        with tempfile.TemporaryDirectory() as folder:
            terminal = Terminal(name, os.path.join(folder, "tmux"), self.env)
            terminal.tmux("new-session", "-d", "-x", "160", "-y", "60", "-c", cwd, *_OWN_PROCESSES, name, *flags)
            process = int(terminal.tmux("display-message", "-p", "#{pane_pid}"))
            try:
                yield terminal
            finally:
                os.kill(process, 9)
                terminal.tmux("kill-server")
