"""What each agent's hooks answer at a call, and at the end of a turn."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.agents import NAMES, agent_named, reader_of
from pipeline.agents.hook_event import AFTER, BEFORE, FAILURE, FINISHING, PROMPT
from pipeline.memory.summary_cap import Line
from pipeline.recall.moments import Call, Watch, in_project
from pipeline.transcripts.builder import SessionBuilder
from tests.conftest import Nightcap
from tests.connect.calls import given
from tests.home.repositories import git, repository
from tests.moments.conftest import NEVER, RULE, rule

EVENTS = {"gemini": ("BeforeTool", "AfterTool", "AfterAgent")} | dict.fromkeys(
    ("claude", "codex"), ("PreToolUse", "PostToolUse", "Stop")
)
every_agent = pytest.mark.parametrize("agent", NAMES)


def payload(agent, moment, command="", path=""):
    tool = (agent_named(agent).EDIT_TOOLS if path else agent_named(agent).SHELL_TOOLS)[0]
    patch = {"command": f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"}
    arguments = {"command": command} if command else patch if agent == "codex" else {"file_path": path}
    if agent in EVENTS:
        name = EVENTS[agent][(BEFORE, AFTER, FINISHING).index(moment)]
        return {"hook_event_name": name, "session_id": "s", "tool_name": tool, "tool_input": arguments}
    if agent == "copilot":
        call = {"toolName": tool, "toolArgs": arguments} | ({"toolResult": {}} if moment == AFTER else {})
        return {"sessionId": "s"} | ({"stopReason": "end_turn"} if moment == FINISHING else call)
    return {"moment": moment, "conversation": "s", "tool": tool, "arguments": arguments}


def hook(nightcap, agent, moment, command="", path="", **fields):
    call = payload(agent, moment, command, path) | {"cwd": str(nightcap.project)} | fields
    answer = nightcap("context", "--hook", agent, stdin=json.dumps(call)).stdout
    assert '"allow"' not in answer and not list(nightcap.home.glob("*.error"))
    return answer


def text_of(answer):
    """What the agent stores of it."""
    fields = json.loads(answer)
    return max(fields.get("hookSpecificOutput", fields).values(), key=len)


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    nightcap = Nightcap(tmp_path_factory.mktemp("ruled"))
    nightcap.guard = rule(nightcap, RULE, NEVER, "never editing src/gen/*")
    rule(nightcap, "Add a changelog entry.", "before git commit")
    rule(nightcap, "Read the bot's comments.", "after gh pr create")
    rule(nightcap, "Add a test for each change.", "finishing")
    return nightcap


@every_agent
def test_a_refusal_gives_the_entry_and_the_way_to_lift_it_every_time(ruled, agent):
    for call in ({"command": "make && git push -f"}, {"command": "git push -f"}, {"path": "src/gen/api.ts"}):
        answer = hook(ruled, agent, BEFORE, **call)
        assert RULE in answer and f"nightcap when {ruled.guard} none" in answer
        assert '"deny"' in answer or agent in ("hermes", "opencode", "pi")
    assert hook(ruled, agent, BEFORE, "git push") == hook(ruled, agent, BEFORE, path="src/general.ts") == ""
    assert hook(ruled, agent, BEFORE, "git push -f", cwd=str(ruled.user)) == ""


@every_agent
def test_the_others_speak_once_for_each_typed_prompt_and_a_reminder_is_no_prompt(ruled, agent):
    for _ in range(2):
        given(ruled, agent, PROMPT, "Go on.")
        assert hook(ruled, agent, FINISHING) == ""
        assert "changelog" in hook(ruled, agent, BEFORE, "git commit -m x")
        assert "comments" in hook(ruled, agent, AFTER, "gh pr create --fill")
        assert hook(ruled, agent, AFTER, path="a.py") == ""
        assert "Add a test" in (reminder := hook(ruled, agent, FINISHING))
        assert given(ruled, agent, PROMPT, text_of(reminder)) == ""
        hook(ruled, agent, AFTER, path="a.py")
        assert hook(ruled, agent, BEFORE, "git commit -m x") == hook(ruled, agent, AFTER, "gh pr create") == ""
        assert hook(ruled, agent, FINISHING) == ""


@every_agent
def test_nothing_that_a_moment_says_is_read_back(ruled, agent):
    given(ruled, agent, PROMPT, "Go on.")
    hook(ruled, agent, AFTER, path="a.py")
    refusal, reminder = text_of(hook(ruled, agent, BEFORE, "git push -f")), text_of(hook(ruled, agent, FINISHING))
    builder = SessionBuilder(agent, "s", "", reader_of(agent).MARKUP)
    for stored in (f"Denied by a hook: {refusal}", json.dumps({"error": refusal})):
        builder.tool(stored, "", "shell", "git push -f", None, True)
    for stored in (reminder, reminder.replace("<", "&lt;").replace(">", "&gt;")):
        builder.prompt(stored)
        builder.prompt(stored, vouched=True)
    assert builder.turns == []


def test_a_hold_that_cannot_be_noted_lets_the_call_pass(ruled):
    assert hook(ruled, "claude", BEFORE, "git commit", session_id="") == ""
    assert RULE in hook(ruled, "claude", BEFORE, "git push -f", session_id="")


def test_a_reminder_comes_with_a_failed_command_too(ruled):
    assert "comments" in given(ruled, "claude", FAILURE, "no", session_id="f", tool_input={"command": "gh pr create"})


def test_a_call_that_no_moment_could_match_loads_no_parser(ruled):
    def imports(command):
        stdin = json.dumps(payload("claude", BEFORE, command))
        line, env = [*ruled.command, "context", "--hook", "claude"], ruled.env | {"PYTHONPROFILEIMPORTTIME": "1"}
        return subprocess.run(line, input=stdin, env=env, cwd=ruled.project, capture_output=True, text=True).stderr

    assert "tree_sitter" not in imports("git status") and "tree_sitter" in imports("git push")


def test_a_damaged_or_missing_nightcap_stops_no_call(nightcap, guard, tmp_path):
    (nightcap.memory_file().with_name("summary.jsonl")).write_text('{"moments":')
    stdin = json.dumps(payload("claude", BEFORE, "git push -f"))
    assert nightcap("context", "--hook", "claude", stdin=stdin).stdout == ""
    nightcap.command = [shutil.copy(nightcap.command[0], tmp_path / "nightcap")]
    nightcap("connect", "claude", "--yes")
    (tmp_path / "nightcap").write_text("#!/bin/sh\nexit 2\n")
    hooks = json.loads((nightcap.user / ".claude/settings.json").read_text())["hooks"]
    for event in EVENTS["claude"]:
        assert subprocess.run(hooks[event][0]["hooks"][0]["command"], shell=True).returncode == 0


def test_a_project_that_overrides_a_global_rule_is_not_bound_by_it(nightcap):
    id_ = rule(nightcap, RULE, NEVER, flags=["--global"])
    nightcap("remember", "Force-pushing is fine here.", "--replaces", id_)
    assert hook(nightcap, "claude", BEFORE, "git push -f") == ""
    assert RULE in hook(nightcap, "claude", BEFORE, "git push -f", cwd=str(nightcap.user))


def test_an_agent_that_has_run_the_entrys_command_since_its_last_edit_is_left_alone():
    line = Line("m:aaaaaa", "", "", 0, 0, 0, 0, moments=[["before", "git", "commit"]], commands=[["make", "lint"]])
    lint, edit, commit = Call("make lint"), Call(paths=["a.py"]), Call("git commit")

    def is_held(call, *earlier):
        watch = Watch([line])
        for done in earlier:
            watch.speaks(AFTER, done)
        return bool(watch.speaks(BEFORE, call)[1])

    assert is_held(commit) and is_held(commit, lint, edit)
    assert not is_held(commit, edit, lint) and not is_held(Call("make lint && git commit"), edit)


def test_the_moments_own_command_does_not_count_as_following_the_entry(nightcap):
    rule(nightcap, "Run `git commit` only on a branch.", "before git commit")
    assert "branch" in hook(nightcap, "claude", BEFORE, "git commit -m x")


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("src/gen/*", "src/gen/a/b.ts", True),
        ("src/gen", "src/gen/a.ts", True),
        ("src/gen", "src/general.ts", False),
        ("src/**/*.ts", "src/a.ts", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("gen/*", "src/gen/a.ts", False),
    ],
)
def test_a_pattern_starts_at_the_projects_root(glob, path, matches):
    assert bool(Call(paths=[path]).matches(["editing", glob])) == matches


def test_a_path_is_the_same_from_a_subfolder_a_worktree_or_a_link(tmp_path):
    shop = repository(tmp_path / "shop")
    (shop / "src").mkdir()
    (shop / "link").symlink_to("src")
    git(shop, "worktree", "add", tmp_path / "tree")
    for cwd, path in ((shop / "src", "a.py"), (tmp_path / "tree", "src/a.py"), (shop, "x/../link/a.py")):
        assert in_project([path], str(cwd)) == ["src/a.py"]
    outside = in_project(["/srv/shop2/a.py", "/srv/.claude/plans/a.md"], str(shop))
    assert outside == ["/srv/shop2/a.py"] and not Call(paths=outside).matches(["editing", "*.py"])


def test_speaking_is_counted_and_keeps_an_entry_and_a_never_does_not_expire(nightcap):
    nightcap.configure()
    now, ids = datetime.now(UTC), {}
    for text, moment in (("Used.", "before make"), ("Unused.", "after ninja"), ("Forbidden.", NEVER)):
        ids[text] = nightcap.json("remember", text, "--now", (now - timedelta(days=25)).isoformat())["id"]
        nightcap("when", ids[text], moment)
    hook(nightcap, "claude", BEFORE, "make")
    assert "spoke 1 time, and stopped 1 call" in nightcap("show", ids["Used."]).stdout
    assert [(row["id"], row["stopped"]) for row in nightcap.json("status")["benefit"]["moments"]] == [(ids["Used."], 1)]
    nightcap.session("s", "Hello.", at=now)
    nightcap.run(now + timedelta(days=10))
    assert nightcap.texts() == ["Forbidden.", "Used."]


@every_agent
def test_doctor_says_that_an_earlier_connection_lacks_the_hooks(nightcap, agent):
    nightcap("connect", agent, "--yes")
    record = nightcap.home / "connections.json"
    record.write_text(record.read_text().replace('"moments": true,', ""))
    for path in (path for path in nightcap.user.rglob("*.*") if path.is_file() and nightcap.home not in path.parents):
        if path.name in ("settings.json", "hooks.json"):
            settings = json.loads(path.read_text())
            del settings["hooks"][EVENTS[agent][0]]
            path.write_text(json.dumps(settings))
        elif path.suffix != ".yaml":
            path.write_text(path.read_text() + "\n")
    (warning,) = [
        c for c in nightcap.json("doctor", code=None)["checks"] if (c["check"], c["state"]) == (agent, "warning")
    ]
    assert "new in this version" in warning["detail"] or "without the hooks for moments" in warning["detail"]
