"""Makes up rules and small sessions, the same on every run."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path
from random import Random

NOW = datetime(2026, 6, 1, tzinfo=UTC)
START = NOW - timedelta(days=20)

_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprtvz" for vowel in "aiou"]
WORDS = Random(0).sample(["".join(parts) for parts in product(_SYLLABLES, repeat=3)], 3000)
# As in real text, a few words are in very many sentences, which is what makes near-repeats slow to find.
_ZIPF = list(accumulate(1 / rank for rank in range(10, len(WORDS) + 10)))
_RULES = (
    "Always run the {} {} check before you deploy the {} {} service.",
    "Never edit the {} {} files in the {} {} package by hand.",
    "From now on, put {} {} tests next to the {} {} module.",
    "We use {} {} for the {} {} jobs.",
)
_TASKS = (
    "The {} {} page is slow when the {} list has a {}. Find out why.",
    "Add a {} {} column to the {} {} report.",
    "That {} {} change broke the {} {} build again.",
)


def _sentence(forms: Sequence[str], random: Random) -> str:
    return random.choice(forms).format(*random.choices(WORDS, cum_weights=_ZIPF, k=4))


def rule(random: Random) -> str:
    return _sentence(_RULES, random)


def task(random: Random) -> str:
    return _sentence(_TASKS, random)


def write_session(folder: Path, number: int, cwd: Path, rules: int = 0) -> None:
    """Two tasks, each with a command and an answer, and then the rules."""
    random = Random(number)
    turns: list[dict[str, object]] = []
    for _ in range(2):
        name = random.choice(WORDS)
        turns += [
            {"role": "user", "content": task(random)},
            {"role": "tool", "name": "shell", "command": f"pytest -k {name}", "exit_code": 0, "content": "9 passed"},
            {"role": "assistant", "content": f"The cause was in {name}.py. It is fixed, and the tests pass."},
        ]
    turns += [{"role": "user", "content": rule(random)} for _ in range(rules)]
    with (folder / f"session-{number}.jsonl").open("w", encoding="utf-8") as file:
        for index, turn in enumerate(turns):
            at = START + timedelta(minutes=number, seconds=index)
            print(json.dumps(turn | {"timestamp": at.isoformat(), "cwd": str(cwd)}), file=file)


def write_rules(folder: Path, rules: int, cwd: Path) -> None:
    for number, done in enumerate(range(0, rules, 10)):
        write_session(folder, number, cwd, min(10, rules - done))
