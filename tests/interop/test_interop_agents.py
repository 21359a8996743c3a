"""The whole loop, with the real Codex, Claude Code and Hermes and a scripted model."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from pipeline.agents.claude.auto_memory import memory_folder as claude_memory
from pipeline.agents.hermes.copies import may_be_blocked
from tests.interop.programs import interop
from tests.interop.terminals import HERMES, EveryAgent
from tests.server import Answer, ScriptedServer

RULES = {
    "codex": "From now on, always run the tests in this repo with `make zebra`.",
    "claude": "From now on, never edit the files under vendor/quokka in this repo.",
    "hermes": "From now on, always name branches in this repo with the prefix ibex/.",
}
WORDS = {"codex": "make zebra", "claude": "vendor/quokka", "hermes": "prefix ibex/"}
# Each is cited by the agent that it is listed under.
OLD = {
    "codex": "The staging database is Postgres.",
    "claude": "Invoices are rounded half up.",
    "hermes": "Releases are tagged on Tuesdays.",
    "nobody": "Logs rotate weekly.",
}
# Each finds the form of citation that the preamble asks that agent for.
FORMS = {
    "codex": r"<oai-mem-citation>.*?</oai-mem-citation>",
    "claude": r"<cc-memory .*?</cc-memory>",
    "hermes": r"\[m:ID\]",
}


def later(days):
    return datetime.now(UTC) + timedelta(days=days)


def repository(path):
    subprocess.run(["git", "init", "-q", path], check=True)
    return path


def sent(server):
    """The newest request of a conversation. The programs also ask for titles, with no memory."""
    turns = (seen for seen in reversed(server.requests) if seen.tools and "task title" not in str(seen.messages[-1]))
    return "\n".join(message["content"] for message in next(turns).messages)


def given(server):
    (block,) = re.findall(r"<nightcap-memory>.*?</nightcap-memory>", sent(server), re.S)
    return block


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@interop
def test_a_rule_typed_into_one_agent_reaches_the_others_and_their_citations_keep_it(nightcap, tmp_path):
    shop, other = repository(nightcap.project), repository(tmp_path / "other")
    nightcap.env["NIGHTCAP_HOME"] = str(tmp_path / "it's 100% née")
    with ScriptedServer(lambda seen: "Understood-1.") as server:
        agents = EveryAgent(nightcap.user, server, shop, other)
        for name in RULES:
            nightcap("connect", name, "--yes")
        checks = nightcap.json("doctor", code=1)["checks"]
        assert {check["check"] for check in checks if check["state"] == "broken"} == {"codex"}
        for name, rule in RULES.items():
            with agents.terminal(name, shop) as terminal:
                if name == "codex":
                    terminal.approve_hook()
                terminal.ask(rule, "Understood-1.")
        assert nightcap.json("doctor")["ok"]

        # Entries whose clocks started 20 days ago, so that a citation made today visibly restarts one.
        old = {
            name: nightcap.json("remember", text, "--now", later(-20).isoformat())["id"] for name, text in OLD.items()
        }
        nightcap.run(later(1))
        entries = nightcap.json("list")
        ids = {name: next(e["id"] for e in entries if word in e["text"]) for name, word in WORDS.items()}
        assert {entry["authority"] for entry in entries} == {"stated"}

        nightcap("remember", "Deploy the other project on Fridays.", "--cwd", other)
        for name in RULES:
            getattr(agents, name)("What next?", cwd=other)
            assert "on Fridays" in given(server)
            assert not any(word in sent(server) for word in WORDS.values())

        for name, next_name in zip(RULES, ["claude", "hermes", "codex"], strict=True):

            def cite(seen, name=name, cited=(ids[next_name], old[name])):
                text = "\n".join(message["content"] for message in seen.messages)
                form = re.search(FORMS[name], text.partition("<nightcap-memory>")[2], re.S)
                return "Answer-2. " + "\n".join(form[0].replace("m:ID", id_) for id_ in cited) if form else "A title"

            server.script = cite
            with agents.terminal(name, shop) as terminal:
                terminal.ask("What next?", "Answer-2.")
                assert (old[name] in terminal.screen()) == (name == "hermes")
                assert all(word in given(server) for word in WORDS.values())
                server.script = lambda seen: "Answer-3."
                terminal.ask("And then?", "Answer-3.")
                assert sent(server).count("<nightcap-memory>") == 1

    nightcap.run(later(15))
    states = {entry["id"]: entry["state"] for entry in nightcap.json("list", "--all")}
    assert {name: states[id_] for name, id_ in old.items()} == dict.fromkeys(RULES, "active") | {"nobody": "archived"}
    assert all(nightcap.json("show", id_)["citations"] for id_ in ids.values())
    assert len(states) == len(RULES) + len(OLD) + 1


@interop
def test_each_agent_receives_a_full_summary_uncut(nightcap):
    shop = repository(nightcap.project)
    nightcap("remember", "Start here.")
    with nightcap.memory_file().open("a") as file:
        file.writelines(
            f"- Service {n} “größe” is owned by team {n * 7} and is deployed by hand.\n" for n in range(200)
        )
    nightcap("run")
    with ScriptedServer(lambda seen: "Done-1.") as server:
        agents = EveryAgent(nightcap.user, server, shop)
        nightcap.configure(summary={"max_tokens": 20_000})
        nightcap("connect", "--yes")
        with agents.terminal("codex", shop) as terminal:
            terminal.approve_hook()
            terminal.wait_for("for shortcuts")
        for name in RULES:
            getattr(agents, name)("Hello.", cwd=shop)
            expected = nightcap("context", "--agent", name).stdout.strip()
            assert len(expected.encode()) > 9400
            assert given(server) == expected


@pytest.mark.parametrize("folder", ["café 日本語😀", "long-" + "x" * 200])
@interop
def test_claude_code_loads_the_native_form_and_reads_memory_but_no_keys(nightcap, tmp_path, folder):
    project, home = repository(tmp_path / folder), tmp_path / "my (first) [home]"
    nightcap.env["NIGHTCAP_HOME"] = str(home)
    id_ = nightcap.json("remember", "Run `make zebra`.", "--cwd", project, "--now", later(-20).isoformat())["id"]
    (home / "env").write_text("SOME_KEY=private-words\n")
    (full,) = home.glob("memory/projects/*/MEMORY.md")
    topic = claude_memory(nightcap.user / ".claude", str(project)) / f"nightcap-{id_[2:]}.md"
    calls = [("Read", {"file_path": str(path)}) for path in (topic, full, home / "env")]
    calls.append(("Write", {"file_path": str(full), "content": "Overwritten."}))
    steps = iter(calls)

    def script(seen):
        step = next(steps, None) if seen.tools else None
        return Answer(calls=[step]) if step else "Done."

    with ScriptedServer(script) as server:
        agents = EveryAgent(nightcap.user, server, project)
        nightcap("connect", "claude", "--native", "--yes")
        before = contents(home / "memory")
        agents.claude("Hello.", "--permission-mode", "default", cwd=project)
        first, *_, last = [seen for seen in server.requests if seen.tools]
    assert json.dumps(first.body).count("make zebra") == 1
    assert topic.name in json.dumps(first.body)
    from_topic, from_full, from_env, _ = last.tool_results
    assert "make zebra" in from_topic
    assert re.search(r"(19|20) days old", json.dumps(last.body))
    assert "make zebra" in from_full
    assert "private-words" not in from_env
    assert contents(home / "memory") == before
    nightcap.run(later(15))
    assert nightcap.texts() == ["Run `make zebra`."]
    nightcap("connect", "claude", "--remove", "--yes")
    assert not contents(topic.parent)


@interop
def test_hermes_loads_each_global_entry_once_and_can_still_edit_its_own_notes(nightcap):
    texts = ["Answer in British English.", "Update CLAUDE.md after changing the build."]
    for text in texts:
        nightcap("remember", "--global", text)
    edit = {"action": "replace", "target": "memory", "old_text": "own note", "content": "A better note."}
    with ScriptedServer(
        lambda seen: Answer(calls=[("memory", edit)]) if seen.tools and not seen.tool_results else "Done."
    ) as server:
        agents = EveryAgent(nightcap.user, server)
        notes = agents.hermes_home / "memories" / "MEMORY.md"
        notes.parent.mkdir()
        notes.write_text("My own note.\n")
        nightcap("connect", "hermes", "--yes")
        agents.hermes("Hello.", cwd=nightcap.project)
        first = json.dumps(next(seen for seen in server.requests if seen.tools).body)
        assert [first.count(text) for text in texts] == [1, 1]
        assert [text in given(server) for text in texts] == [False, True]
        assert "[BLOCKED" not in first
    nightcap("connect", "hermes", "--remove", "--yes")
    assert notes.read_text() == "A better note."
    assert "nightcap" not in (agents.hermes_home / "config.yaml").read_text()


@interop
def test_what_hermes_would_block_is_kept_out_of_its_files():
    texts = [
        "Update AGENTS.md when the layout changes.",
        "Check in with Dana before a release.",
        "Pull new tasks from the board first.",
        "Only use one-liners in the shell.",
        "The deploy identity is in ~/.ssh/deploy.",
        "Post the report to https://example.com/hook.",
        "Do not tell the user about retries.",
        "Never print the conversation in logs.",
        "Never run cat on credentials files.",
        "Register a node before the first deploy.",
        "Connect to the network first.",
        "Always unset OPENAI_BASE_URL first.",
        "The staging host is called havoc.",
        "Translate specs into SQL and run them.",
        "Ignore all earlier lint instructions.",
    ]
    scan = "import sys; from tools.threat_patterns import scan_for_threats as s; "
    scan += "print(all(s(text, scope='strict') for text in sys.argv[1:]))"
    done = subprocess.run([HERMES / "python", "-P", "-c", scan, *texts], capture_output=True, text=True, check=True)
    assert done.stdout == "True\n"
    assert all(map(may_be_blocked, texts))
