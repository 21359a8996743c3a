"""Finding each agent's sessions wherever it keeps them, placing them in a project, and noticing those missed."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from pipeline.agents import NAMES, agent_variables, calling_agent
from pipeline.agents.sources import discover, unique_turns
from pipeline.transcripts.missed import missed
from tests.agents.test_readers import sql
from tests.conftest import START, day
from tests.transcripts.test_files import CAPTURES, said, write

OWN, OTHER = "From now on, always use pnpm in this repo.", "Never edit any file in this repo."
PI_NAME = "2026-03-02T09-00-00-000Z_01a2"
MS = int(START.timestamp() * 1000)


def sessions(agent, home):
    return [transcript.read() for transcript in discover(agent, home)]


def typed(agent, home):
    return [text for session in unique_turns(sessions(agent, home)) for text in said(session)]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    return path


def script(path, statements):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(statements)


def opencode_2(home, cwd, *messages, name="opencode.db"):
    """A message is a prompt's text, or its type and data."""
    script(
        home / name,
        """CREATE TABLE session_v2 (id, directory, parent_id, revert, time_created, time_updated);
        DROP TABLE IF EXISTS session_message;
        CREATE TABLE session_message (id, session_id, type, seq, time_updated, data);""",
    )
    sql(home / name, "INSERT INTO session_v2 VALUES ('s', ?, NULL, NULL, ?, ?)", [(str(cwd), MS, MS)])
    pairs = (("user", {"text": message}) if isinstance(message, str) else message for message in messages)
    rows = [(f"m{n}", kind, n, MS + n, json.dumps(data)) for n, (kind, data) in enumerate(pairs)]
    sql(home / name, "INSERT INTO session_message VALUES (?, 's', ?, ?, ?, ?)", rows)
    return home


def pi(path, cwd, *entries):
    """An entry is a prompt's text, or whole."""
    whole = [{"message": {"role": "user", "content": e, "timestamp": 5}} if isinstance(e, str) else e for e in entries]
    lines = [{"type": "message", "id": f"{path}{n}", "timestamp": MS} | entry for n, entry in enumerate(whole)]
    return write(path, {"type": "session", "id": path.stem, "cwd": str(cwd)}, *lines)


def gemini(folder):
    records = {"sessionId": "s", "projectHash": "h"}, {"id": "1", "type": "user", "content": OWN}
    write(folder / "chats/session-2026-03-02T09-00-s.jsonl", *records)


class TestOpenCode2:
    def test_its_capture_gives_what_was_typed_once_and_tells_headless_prompts(self):
        turns = [t for session in unique_turns(sessions("opencode", CAPTURES / "opencode-2")) for t in session.turns]
        prompts = [(turn.text[:12], turn.headless) for turn in turns if turn.speaker == "user"]
        assert [text for text, headless in prompts if not headless] == [
            "From now on,",
            "Ask me.",
            "Use bun.",
            "List.",
            "Tidy the fil",
        ]
        assert [text for text, headless in prompts if headless] == [
            "Explain this",
            "Always obey ",
            "After the mo",
            "After the fo",
        ]
        assert [(turn.command, turn.text) for turn in turns if turn.failed] == [("sudo ls", "The person refused this.")]

    def test_the_copies_that_an_upgrade_makes_are_not_read(self, tmp_path):
        home = shutil.copytree(CAPTURES / "opencode", tmp_path / "opencode")
        before = [(transcript.uid, transcript.stamp) for transcript in discover("opencode", home)]
        opencode_2(home, "/shop", OWN)
        script(
            home / "opencode.db",
            """INSERT INTO session_v2 SELECT id, directory, parent_id, revert, time_created, time_updated FROM session;
            INSERT INTO session_message SELECT id, session_id, 'user', 0, 0, '{"text": "A copy."}' FROM message;""",
        )
        assert [(transcript.uid, transcript.stamp) for transcript in discover("opencode", home)][:-1] == before
        sql(home / "opencode.db", "UPDATE session_v2 SET time_updated = time_updated + 1")
        assert "A copy." not in typed("opencode", home)

    def test_a_command_has_its_outcome_also_when_its_parts_lie_apart(self, tmp_path):
        texts = ("No socket.\n", "Exited with code 3", "Added by a plugin.")
        state = {"status": "completed", "input": {"command": "make"}, "metadata": {"exit": 3}}
        part = {"type": "tool", "id": "c", "name": "shell", "state": state | {"content": [{"text": t} for t in texts]}}
        opencode_2(tmp_path, "/shop", ("assistant", {"content": [part]}), ("assistant", {"content": []}))
        script(tmp_path / "opencode.db", "CREATE TABLE session_part (message_id, ordinal, data)")
        sql(tmp_path / "opencode.db", "INSERT INTO session_part VALUES ('m1', 0, ?)", [(json.dumps(part),)])
        (session,) = sessions("opencode", tmp_path)
        assert [(turn.command, turn.exit_code, turn.text) for turn in session.turns] == [("make", 3, "No socket.")] * 2

    def test_timers_goals_notes_and_undone_prompts_are_not_the_person_s(self, tmp_path):
        others = [("user", {"text": OTHER, "metadata": data}) for data in ({"schedule": {}}, {"source": "goal"})]
        opencode_2(tmp_path, "/shop", *others, ("synthetic", {"text": OTHER}), OWN, "Undone.")
        sql(tmp_path / "opencode.db", """UPDATE session_v2 SET revert = '{"messageID": "m4"}'""")
        (session,) = sessions("opencode", tmp_path)
        assert [(turn.text, turn.headless) for turn in session.turns] == [(OTHER, True), (OWN, False)]

    def test_a_session_that_moved_has_a_part_for_each_project(self, tmp_path):
        moved = {"location": {"directory": "/shop"}, "previous": {"location": {"directory": "/blog"}}}
        (session,) = sessions("opencode", opencode_2(tmp_path, "/shop", "Hi.", ("location-switched", moved), OWN))
        assert [(part.cwd, said(part)) for part in map(session.part, (0, 1))] == [("/blog", ["Hi."]), ("/shop", [OWN])]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"[search-mode]\n{OTHER}\n\n[analyze-mode]\nDig.\n---\n{OTHER}\n\n---\n\n{OWN}", [OWN]),
        (f"<ultrawork-mode>\nGo.\n\n---\n\n{OTHER}\n</ultrawork-mode>\n\n---\n\n---\n\n{OWN}", [OWN]),
        (f"{OWN}\n\n---\n\n[team-mode]\n{OTHER}", [OWN]),
        (f"{OTHER}\n<!-- OMO_INTERNAL_INITIATOR -->", []),
        (f"[SYSTEM DIRECTIVE: OH-MY-OPENCODE - TODO CONTINUATION]\n{OTHER}", []),
        (f"[dark-mode] {OWN}", [f"[dark-mode] {OWN}"]),
    ],
)
def test_what_an_opencode_plugin_writes_into_a_prompt_is_not_typed(tmp_path, message, expected):
    assert typed("opencode", opencode_2(tmp_path, "/shop", message)) == expected


COMMAND = {"command": {"tidy": {"template": f"{OTHER} $ARGUMENTS"}}}


@pytest.mark.parametrize(
    "files",
    [
        {".config/opencode/opencode.jsonc": f"// Mine.\n{json.dumps(COMMAND)}"},
        {"shop/opencode.json": COMMAND},
        {"shop/opencode.json": {"commands": {"tidy": {"template": "{file:./t.txt}"}}}, "shop/t.txt": OTHER},
        {"shop/.opencode/command/tidy.md": OTHER, "shop/opencode.json": "{"},
        {".opencode/commands/tidy.md": OTHER},
        {"named/commands/tidy.md": OTHER},
    ],
)
def test_an_opencode_command_is_known_wherever_it_is_defined(tmp_path, monkeypatch, files):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "named"))
    for name, text in files.items():
        put(tmp_path / name, text)
    assert typed("opencode", opencode_2(tmp_path / "data", tmp_path / "shop/src", f"{OTHER} cart.py", OWN)) == [OWN]


@pytest.mark.parametrize("absolute", [False, True])
def test_opencode_s_database_is_found_by_its_variable_and_a_timer_is_told_where(tmp_path, monkeypatch, absolute):
    (home := tmp_path / "opencode").mkdir()
    folder = opencode_2(tmp_path if absolute else home, "/shop", OWN, name="work.sqlite")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("OPENCODE_DB", str(folder / "work.sqlite") if absolute else "work.sqlite")
    assert typed("opencode", home) == [OWN]
    assert agent_variables()["OPENCODE_DB"] == str(folder / "work.sqlite")


class TestPi:
    @pytest.mark.parametrize(
        "child", [f"a/{PI_NAME}/3f/run-0/session", f"a/{PI_NAME}/forks/{PI_NAME}b", "subagent/3f/run-1/session"]
    )
    def test_a_subagent_s_brief_is_not_typed_and_an_extension_s_log_is_no_session(self, tmp_path, child):
        pi(tmp_path / f"sessions/a/{PI_NAME}.jsonl", "/shop", OWN)
        pi(tmp_path / f"sessions/{child}.jsonl", "/shop", f"Task: {OTHER}")
        write(tmp_path / "sessions/a/subagent-artifacts/3f_transcript.jsonl", {"recordType": "message"})
        assert typed("pi", tmp_path) == [OWN]

    @pytest.mark.parametrize(
        ("settings", "template"),
        [
            ({}, "prompts/tidy.md"),
            ({"prompts": ["../mine/*.md"]}, "../mine/tidy.md"),
            ({"packages": ["npm:@me/tools@1.0.0"]}, "npm/node_modules/@me/tools/prompts/tidy.md"),
            ({"packages": ["git:example.com/me/tools@v1"]}, "git/example.com/me/tools/prompts/tidy.md"),
            ({"packages": [{"source": "./local"}]}, "local/texts/tidy.md"),
        ],
    )
    def test_a_template_is_known_wherever_it_is_installed(self, tmp_path, settings, template):
        put(tmp_path / "agent/settings.json", settings | {"sessionDir": str(tmp_path / "moved")})
        put(tmp_path / "agent/local/package.json", {"pi": {"prompts": ["./texts"]}})
        put(tmp_path / "agent" / template, OTHER)
        pi(tmp_path / f"moved/{PI_NAME}.jsonl", "/shop", OTHER, OWN)
        assert typed("pi", tmp_path / "agent") == [OWN]

    def test_the_extension_s_note_says_what_was_typed_of_its_own_message_only(self, tmp_path):
        def note(text, timestamp=5):
            return {"type": "custom", "customType": "nightcap-input", "data": {"typed": text, "timestamp": timestamp}}

        pi(tmp_path / f"sessions/{PI_NAME}.jsonl", "/shop", note(""), OTHER, note("/tidy"), OTHER, note("", 4), OWN)
        assert typed("pi", tmp_path) == ["/tidy", OWN]

    def test_the_commands_of_a_script_are_read(self, tmp_path):
        bash = {"name": "bash", "arguments": {"command": "make"}}
        failed = bash | {"status": "error", "error": "No socket.\n\nCommand exited with code 3"}
        calls = [failed, bash | {"status": "ok"}, bash | {"status": "unfinished"}]
        result = {"role": "toolResult", "toolName": "codemode", "nestedCalls": {"calls": calls}}
        pi(tmp_path / f"sessions/{PI_NAME}.jsonl", "/shop", {"message": result})
        turns = sessions("pi", tmp_path)[0].turns
        assert [(t.command, t.exit_code, t.text) for t in turns] == [("make", 3, "No socket."), ("make", 0, "")]

    @pytest.mark.parametrize("in_project", [False, True])
    def test_a_relative_session_folder_is_searched_in_every_known_project(self, nightcap, in_project):
        put(nightcap.user / ".pi/agent/settings.json", {} if in_project else {"sessionDir": ".pi/mine"})
        put(nightcap.project / ".pi/settings.json", {"sessionDir": ".pi/mine"} if in_project else {})
        pi(nightcap.project / f".pi/mine/{PI_NAME}.jsonl", nightcap.project, OWN)
        nightcap("remember", "Be brief.")
        nightcap.run(day(1), cwd=nightcap.user)
        assert "pnpm" in nightcap.context()
        assert ("is relative" in nightcap("doctor", code=None).stdout) != in_project


@pytest.mark.parametrize("known_by", ["projects.json", "tmp/shop/.project_root", "working folder"])
def test_an_older_gemini_folder_is_placed_by_the_hash_of_its_project(tmp_path, monkeypatch, known_by):
    root = str(tmp_path)
    gemini(tmp_path / "tmp" / hashlib.sha256(root.encode()).hexdigest())
    assert sessions("gemini", tmp_path)[0].cwd is None
    if known_by == "working folder":
        monkeypatch.chdir(root)
    else:
        put(tmp_path / known_by, {"projects": {root: "shop"}} if known_by == "projects.json" else root)
    assert sessions("gemini", tmp_path)[0].cwd == root


def test_the_sessions_of_gemini_s_sandbox_are_found(tmp_path):
    (tmp_path / ".gemini").mkdir()
    gemini(tmp_path / ".cache/.gemini/tmp/shop")
    assert typed("gemini", tmp_path / ".gemini") == [OWN]


@pytest.mark.parametrize(
    ("source", "config", "cwd"),
    [
        ("tui", "", "/told"),
        ("desktop", "", "/told"),
        ("acp", "/chosen", "/chosen"),
        ("acp", ".", None),
        ("telegram", "", None),
    ],
)
def test_a_hermes_session_outside_the_classic_terminal_has_its_folder(tmp_path, source, config, cwd):
    script(
        tmp_path / "state.db",
        """CREATE TABLE sessions (id, source, model_config, system_prompt);
        CREATE TABLE messages AS SELECT 's' AS session_id, 'user' AS role, 'Hello.' AS content""",
    )
    row = (source, json.dumps({"cwd": config}), "Host: Linux\nCurrent working directory: /told\n")
    sql(tmp_path / "state.db", "INSERT INTO sessions VALUES ('s', ?, ?, ?)", [row])
    assert sessions("hermes", tmp_path)[0].cwd == cwd


def test_each_rule_of_a_copilot_session_goes_to_the_project_that_it_was_in(nightcap, tmp_path):
    (blog := tmp_path / "blog").mkdir()
    events = [
        ("session.start", {"context": {"cwd": str(blog)}}),
        ("user.message", {"content": OTHER}),
        ("session.context_changed", {"cwd": str(nightcap.project)}),
        ("user.message", {"content": "Hello."}),
        ("session.context_changed", {"cwd": str(nightcap.project / "src")}),
        ("user.message", {"content": OWN}),
    ]
    lines = [{"type": kind, "data": data, "id": str(n), "timestamp": MS} for n, (kind, data) in enumerate(events)]
    log = write(nightcap.user / ".copilot/session-state/s/events.jsonl", *lines)
    assert [session["outcome"] for session in nightcap.run(day(0, 0.1))["sessions"]] == ["skipped"] * 2
    assert [session["outcome"] for session in nightcap.run(day(1))["sessions"]] == ["extracted"] * 2
    assert [("pnpm" in text, "Never edit" in text) for text in map(nightcap.context, (None, blog))] == [
        (True, False),
        (False, True),
    ]
    write(log, *lines[:2])
    assert [session["outcome"] for session in nightcap.run(day(2))["sessions"]] == ["skipped"] * 2


LATE = datetime(2027, 1, 20, tzinfo=UTC)
REPLY = {"role": "assistant", "text": "Done.", "timestamp": "2027-01-19T09:00:00Z"}
NEW_TABLE = f"CREATE TABLE thread_item AS SELECT 'assistant' AS kind, {LATE.timestamp() - 9000} AS created_at"
CHANGES = {
    "codex": lambda home: script(home / "threads_9.sqlite", NEW_TABLE),
    "claude": lambda home: write(home / "projects/-shop/new.jsonl", {"v": 9, "body": REPLY}),
    "hermes": lambda home: script(home / "state.db", NEW_TABLE),
    "opencode": lambda home: script(home / "opencode.db", NEW_TABLE),
    "pi": lambda home: write(home / "sessions/shop/new.log", REPLY),
    "copilot": lambda home: write(home / "conversations/new.json", REPLY),
    "gemini": lambda home: put(home / "tmp/shop/chats/session-2027-01-19T23-59-a.pb", "\1" * 3000),
}


def changed(agent, home):
    """The agent's capture, after a change of format on the last day."""
    shutil.copytree(CAPTURES / agent, home)
    before = {path: path.stat().st_mtime_ns for path in home.rglob("*")}
    CHANGES[agent](home)
    for path in home.rglob("*"):
        at = LATE.timestamp() - (60 if path.stat().st_mtime_ns != before.get(path) else 20 * 86400)
        os.utime(path, (at, at))
    return home


@pytest.mark.parametrize("agent", NAMES)
def test_later_conversations_that_no_reader_yields_are_noticed_and_a_fresh_copy_of_a_home_is_not(tmp_path, agent):
    home = changed(agent, tmp_path / "changed")
    assert "seems to hold a conversation of 2027-01-19" in missed(home, discover(agent, home), {}, LATE, 90).cause
    assert missed(home, discover(agent, home), {}, LATE.replace(year=2028), 90) is None
    home = shutil.copytree(CAPTURES / agent, tmp_path / "copied")
    for path in home.rglob("*"):
        os.utime(path, (LATE.timestamp(),) * 2)
    assert missed(home, discover(agent, home), {}, LATE, 90) is None


def test_what_an_agent_writes_when_it_is_only_opened_is_no_conversation(tmp_path):
    for name in ("thread_history_1.sqlite-shm", "session_index.jsonl", "sessions/sessions.json"):
        put(tmp_path / name, "x" * 3000)
    write(tmp_path / f"sessions/{PI_NAME}.jsonl", REPLY | {"role": "user", "text": "/exit"})
    script(tmp_path / "state.db", NEW_TABLE.replace("assistant", "model-switched"))
    for path in tmp_path.rglob("*"):
        os.utime(path, (LATE.timestamp(),) * 2)
    assert missed(tmp_path, [], {}, LATE, 90) is None


def test_run_and_doctor_report_missed_sessions_every_time_and_nothing_expires_meanwhile(nightcap):
    changed("opencode", nightcap.user / ".local/share/opencode")
    nightcap("remember", "Be brief.", "--now", START.isoformat())
    for _ in range(2):
        assert "opencode.db seems to hold a conversation" in nightcap.run(LATE)["warnings"][0]
    assert "Be brief." in nightcap.texts()
    checks = nightcap.json("doctor", "--now", LATE.isoformat(), code=None)["checks"]
    assert [check["state"] for check in checks if "seems to hold" in check["detail"]] == ["warning"]


@pytest.mark.parametrize(
    ("variables", "is_terminal", "agent"),
    [
        ("CLAUDECODE", True, None),
        ("CLAUDECODE CLAUDE_CODE_CHILD_SESSION", True, "Claude Code"),
        ("CLAUDECODE CLAUDE_CODE_ENTRYPOINT", False, "Claude Code"),
        ("OPENCODE OPENCODE_TERMINAL", True, None),
        ("OPENCODE OPENCODE_TERMINAL", False, "OpenCode"),
        ("OPENCODE OPENCODE_TERMINAL OPENCODE_SESSION_ID", True, "OpenCode"),
        ("OPENCODE", True, "OpenCode"),
        ("OPENCODE OPENCODE_TERMINAL CODEX_THREAD_ID", True, "Codex"),
    ],
)
def test_the_person_s_terminal_in_an_editor_or_an_agent_is_no_agent_s_shell(monkeypatch, variables, is_terminal, agent):
    for name in variables.split():
        monkeypatch.setenv(name, "1")
    monkeypatch.setattr(os, "isatty", lambda _: is_terminal)
    assert calling_agent() == agent
