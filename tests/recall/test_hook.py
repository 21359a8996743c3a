"""What the agents are given, and how the hook behaves when things go wrong."""

import json
import subprocess
import sys

import pytest

from pipeline.agents import NAMES, agent_named
from pipeline.agents.citations import citations_in
from pipeline.agents.hook_event import PLAIN_CITING, SUMMARY_OPENING
from pipeline.home.paths import Home
from pipeline.recall import context as delivery
from pipeline.recall.context import DROPPED, NOTICE_TOKENS, REPLACED, notice
from pipeline.text.tokens import count_tokens


@pytest.mark.parametrize("agent", [*NAMES, None])
def test_the_fixed_text_costs_no_more_than_is_set_aside_and_asks_for_a_citation_that_counts(agent):
    citing = agent_named(agent).CITING if agent else PLAIN_CITING
    assert (
        count_tokens(f"{SUMMARY_OPENING}{delivery.INTRODUCTION}{citing}\n{delivery.CLOSING}") <= delivery.FIXED_TOKENS
    )
    assert count_tokens(f"{SUMMARY_OPENING}{delivery.BRIEF}\n{delivery.CLOSING}") <= delivery.BRIEF_TOKENS
    assert citations_in(citing) == set()
    assert citations_in(citing.replace("m:ID", "m:7f3k2a")) == {"m:7f3k2a"}


def test_the_notice_of_a_drop_costs_no_more_than_is_set_aside():
    assert count_tokens(notice([(2 * 10**9, DROPPED), (2 * 10**9, REPLACED)] * 12_345)) <= NOTICE_TOKENS


def test_context_never_passes_the_cap_or_the_agent_s_limit(nightcap):
    nightcap("remember", "Start here.")
    nightcap("remember", "--global", "Be brief.")
    for path in (nightcap.memory_file(), nightcap.home / "memory/MEMORY.md"):
        with path.open("a") as file:
            for n in range(150):
                file.write(
                    f"\n## Topic {n}\n" * (n % 7 == 0) + f"- {path.parent.name} {n}: {'日本語😀 x' * (n % 9)}.\n"
                )
    nightcap("run")
    for cap in (50, 51, 100, 200, 450, 700, 1000, 5000, 20_000):
        nightcap.configure(summary={"max_tokens": cap})
        for agent in (*NAMES, None):
            text = delivery.context(Home(nightcap.home), str(nightcap.project), agent)
            assert count_tokens(text) <= cap
            assert len(text.encode()) <= (agent_named(agent).MOST_BYTES if agent else 10**9)
            assert ("[m:" in text.partition("\n\n")[2]) == (cap >= 100)


def test_the_installed_command_works_in_any_shell_folder_with_no_environment(nightcap, tmp_path):
    nightcap.env["NIGHTCAP_HOME"] = str(tmp_path / "it's $(100%) née")
    nightcap("remember", "Write “größe”.")
    nightcap("connect", "codex", "--yes")
    (group,) = json.loads((nightcap.user / ".codex/hooks.json").read_text())["hooks"]["SessionStart"]
    event = json.dumps({"cwd": str(nightcap.project / "src")}).encode()
    output = subprocess.check_output(group["hooks"][0]["command"], shell=True, input=event, env={}, cwd="/")
    text = nightcap("context", "--agent", "codex").stdout
    assert "“größe”" in text
    assert json.loads(output) == {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


def test_odd_input_falls_back_to_the_working_directory(nightcap):
    nightcap("remember", "Use make test.")
    for stdin in ("", "{", "[]", '{"cwd": 3, "extra": {"conversation_history": [1]}}', "[" * 100_000):
        assert "make test" in nightcap("context", "--hook", "hermes", stdin=stdin).stdout


def test_the_hook_is_silent_without_memory_and_in_nightcap_s_own_calls(nightcap):
    assert nightcap("context", "--hook", "claude").stdout == ""
    assert not nightcap.home.exists()
    nightcap("remember", "Use make test.")
    assert nightcap("context", "--hook", "claude", env={"NIGHTCAP_INTERNAL": "1"}).stdout == ""


def test_hermes_gets_the_text_again_only_when_its_history_has_lost_it(nightcap):
    def turn(*history):
        event = {"extra": {"conversation_history": history, "is_first_turn": False}}
        return nightcap("context", "--hook", "hermes", stdin=json.dumps(event)).stdout

    nightcap("remember", "Use make test.")
    text = json.loads(turn({"content": "[CONTEXT COMPACTION] <nightcap-memory>\n"}))["context"]
    assert turn({"content": "Hello.", "api_content": f"Hello.\n\n{text}"}) == ""


def test_the_hook_loads_no_library_but_the_stemmer(nightcap):
    nightcap("remember", "Use make test.")
    code = "import sys; before = set(sys.modules); from pipeline.__main__ import main; main(); "
    code += "loaded = {name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names; "
    code += "print({name for name in loaded if name != 'Stemmer' and 'cython' not in name})"
    nightcap.command = [sys.executable, "-c", code]
    prompt = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "what about make test?"})
    for arguments, stdin in ((["--hook", "claude"], ""), (["--hook", "claude"], prompt), ([], "")):
        output = nightcap("context", *arguments, stdin=stdin).stdout
        assert "make test" in output
        assert output.endswith("\n{'pipeline'}\n")
