"""A home that has learned two rules, and ways to look into it."""

import subprocess
from dataclasses import replace

import pytest

from pipeline.app import App
from pipeline.home.paths import Home
from pipeline.memory.entry import make_id
from tests.conftest import day, snapshot

PNPM, PORT = "Always use pnpm.", "From now on the dev server is on port 8000."


@pytest.fixture
def ids(nightcap):
    nightcap.configure()
    nightcap.session("first", PNPM, PORT)
    return {change["text"]: change["id"] for change in nightcap.run(day(1))["changes"]}


def git(nightcap, *arguments):
    command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
    return subprocess.check_output(command, cwd=nightcap.home / "memory", env=nightcap.env)


def last_change(nightcap):
    return nightcap.json("log", "-n", "1")[0]["id"]


def holders(nightcap, word):
    """The files under HOME that hold the word, and "history" if any git object does."""
    contents = snapshot(nightcap.user) | {"history": git(nightcap, "cat-file", "--batch-all-objects", "--batch")}
    return [str(place) for place, content in contents.items() if word.lower().encode() in content.lower()]


def rewrite(nightcap, ids, *texts):
    """Merge or split entries as Phase 2 does, and give the new ids."""
    with App(Home(nightcap.home), clock=day(2)).editing("run") as (stored, _):
        sources, ids = [stored.find(id_) for id_ in ids], tuple(ids)
        evidence = tuple(item for source in sources for item in source.evidence)
        made = [
            replace(sources[0], id=make_id(text), text=text, evidence=evidence, made_from=ids, aliases=ids)
            for text in texts
        ]
        stored.put(*made, *(replace(old.superseded(made[0], day(2)), cause="rewritten") for old in sources))
    return [entry.id for entry in made]
