"""Times the prompt's hook, which an agent waits for on every prompt."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import count
from random import Random

from benchmarks.figure import Figure, Settings, require
from benchmarks.machine import Machine, Timed, fastest
from benchmarks.synthetic import task, write_rules

_conversations = count()


def _ask(machine: Machine, text: str) -> Timed:
    """In a new conversation each time, so that every call has something to give."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{next(_conversations)}", "prompt": text}
    return machine.nightcap("context", "--hook", "claude", "--home", machine.home, stdin=json.dumps(event).encode())


def prompt(settings: Settings) -> Iterator[Figure]:
    for size, most in ((settings.scaled(500), 3), (settings.scaled(5000), 5)):
        machine, random = Machine(settings.folder / str(most)), Random(0)
        write_rules(machine.transcripts, size, machine.project)
        machine.run()
        entry = machine.nightcap("list", "--json").json()[0]
        ours, bare = fastest(
            20 * settings.repeats,
            partial(_ask, machine, f"{task(random)} {entry['text']} {task(random)}"),
            partial(machine.python, "import json, pathlib"),
        )
        require(entry["id"].encode() in ours.stdout, "the hook did not recall the entry that the prompt names")
        yield Figure(f"Prompt hook, {size:,} entries", ours.seconds, bare.seconds, "s", most)
