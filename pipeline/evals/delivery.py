"""Asks a played case's home what an agent would be handed: at the start, on a prompt, and after a failed command."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from pipeline.agents import NAMES, agent_named
from pipeline.evals.datasets.cases import Case, Cue
from pipeline.home.paths import Home
from pipeline.recall.choice import Recallable
from pipeline.recall.context import context
from pipeline.text.tokens import count_tokens

Ids = frozenset[str]


@dataclass(frozen=True, slots=True)
class Delivery:
    summaries: Mapping[str | None, Ids] = field(default_factory=dict)
    """By folder, for the agent whose hook has the least room."""
    recalled: Mapping[Cue, Ids] = field(default_factory=dict)
    summary_tokens: int = 0
    needless: tuple[bool, ...] = ()
    """For each of some prompts that are about nothing in memory, whether it brings an entry all the same."""

    def handed(self, cwd: str | None, cues: Iterable[Cue]) -> Ids:
        return self.summaries.get(cwd, Ids()).union(*(self.recalled.get(cue, ()) for cue in cues))

    def anywhere(self, cue: Cue) -> Ids:
        return self.recalled.get(cue, Ids()).union(*self.summaries.values())


def _ids(text: str) -> Ids:
    return frozenset(re.findall(r"\[(m:[0-9a-z]{6})\b", text))


def delivery_of(home: Home, case: Case) -> Delivery:
    agent = min(NAMES, key=lambda name: agent_named(name).MOST_BYTES)
    folders = dict.fromkeys([*(session.cwd for session in case.sessions), *(repeat.cwd for repeat in case.repeats)])
    texts = {cwd: context(home, cwd or "/", agent).replace(str(home.root), "~/.nightcap") for cwd in folders}
    summaries = {cwd: _ids(text) for cwd, text in texts.items()}
    cues = {*map(case.cue_of, case.labels), *case.others}
    cues.update(cue for repeat in case.repeats for cue in (*repeat.cues, repeat.prompt) if cue)
    recallable = cache(partial(Recallable, home))

    def recalled(cue: Cue) -> Ids:
        memory = recallable(cue.cwd or "/")
        return Ids(line.id for line in (memory.for_failure if cue.command else memory.for_prompt)(cue.text))

    fullest = max(summaries, key=lambda cwd: len(summaries[cwd]))
    unrelated = Path(__file__).with_name("unrelated-prompts.txt").read_text("utf-8").splitlines()
    return Delivery(
        summaries,
        {cue: recalled(cue) for cue in cues if cue.text},
        max(map(count_tokens, texts.values())),
        tuple(bool(recalled(Cue(fullest, text)) - summaries[fullest]) for text in unrelated if texts[fullest]),
    )
