"""Writes a project's memory straight to its files, and calls the hook as an agent's folder would."""

import pytest

from pipeline.agents.hook_event import HookEvent
from pipeline.home.paths import GLOBAL, Home
from pipeline.home.projects import Projects
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry, Evidence, ScopeMemory, make_id
from pipeline.memory.settings import SummaryConfig
from pipeline.recall import choice
from pipeline.recall.context import context
from pipeline.recall.hook import deliver
from pipeline.store import files
from tests.conftest import START

INVOICES = [
    "Invoice totals round half-cents down, to match the ledger.",
    "Invoice numbers are never reused.",
    "Credit notes copy the original's tax rate.",
]


def sessions(count, speaker="user"):
    return tuple(Evidence("", speaker, START, f"codex s{number}") for number in range(count))


class Published:
    def __init__(self, nightcap):
        self.home, self.cwd = Home(nightcap.home), str(nightcap.project)
        self.scope = Projects(self.home).scope_of(self.cwd)
        self.entries = {GLOBAL: {}, self.scope: {}}

    def add(self, *texts, everywhere=False, authority="stated", **fields):
        """Gives the last one's id."""
        scope = GLOBAL if everywhere else self.scope
        for text in texts:
            id_ = make_id(scope, text)
            self.entries[scope][id_] = Entry(id_, scope, text, authority, START, **fields)
        self.home.folder(scope).mkdir(parents=True, exist_ok=True)
        for name, content in files.dump(
            ScopeMemory(scope, self.cwd, self.entries[scope]), Usage(), SummaryConfig()
        ).items():
            (self.home.folder(scope) / name).write_bytes(content)
        return id_

    def crowd(self, **fields):
        """Adds more than a summary holds."""
        for n in range(14):
            texts = (f"Worker w{n}x{k} of service svc{n} drains queue q{n}y{k} before each restart." for k in range(10))
            self.add(*texts, **{"topic": f"Service {n}"} | fields)

    def recall(self, text):
        return choice.recall(self.home, self.cwd, text)

    def summary(self):
        return context(self.home, self.cwd, "claude")

    def hook(self, moment, text="", conversation="one", **fields):
        return deliver(self.home, "claude", HookEvent(moment, self.cwd, conversation, text=text, **fields))


@pytest.fixture
def published(nightcap):
    return Published(nightcap)
