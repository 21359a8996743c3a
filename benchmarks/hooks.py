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


def news(settings: Settings) -> Iterator[Figure]:
    """The usual prompt of a running conversation, to which nothing is new."""
    machine = Machine(settings.folder)
    write_rules(machine.transcripts, size := settings.scaled(500), machine.project)
    machine.run()

    def call(name: str) -> Timed:
        event = json.dumps({"hook_event_name": name, "session_id": "running", "prompt": "yes, go on"})
        return machine.nightcap("context", "--hook", "claude", "--home", machine.home, stdin=event.encode())

    call("SessionStart")
    bare_start = partial(machine.python, "import json, pathlib")
    ours, bare = fastest(20 * settings.repeats, partial(call, "UserPromptSubmit"), bare_start)
    machine.nightcap("remember", "Never touch the vendor folder.", "--cwd", machine.project)
    require(b"vendor" in call("UserPromptSubmit").stdout and not ours.stdout, "the conversation is not kept current")
    yield Figure(f"Prompt hook in a running conversation, {size:,} entries", ours.seconds, bare.seconds, "s", 2)
