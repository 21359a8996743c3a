"""`nightcap review`."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.app.base import Changed
from pipeline.app.looking import Waiting
from pipeline.cli.looking import describe, evidence_lines, place
from pipeline.cli.moments import moment_lines
from pipeline.cli.output import Cwd, Everywhere, Json, ask_line, at_a_terminal, emit, hanging, say, tell, warn
from pipeline.errors import UsageError
from pipeline.flow.log import change_lines
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry
from pipeline.memory.review import LIKELY, awaits_review, why_it_waits

app = typer.Typer()
Which = Annotated[str, typer.Argument(metavar="ID|all", help="An entry's id, or `all`.")]

_CHOICES = ("approve", "both", "reject", "edit", "move", "skip", "quit")


def _print_item(item: Waiting, progress: str) -> None:
    say(f"{progress}  {place(item.entry.scope, item.root)}")
    say(hanging(f"  {item.entry.id}  {item.entry.text}", 12), bold=True)
    lines = [why_it_waits(item.entry), *filter(None, [item.entry.flag]), *evidence_lines(item.entry)]
    for rival in item.rivals:
        verb = "remove" if item.entry.cause == "removal" else "replace"
        lines += [f"would {verb} {describe(rival)}", *(f"  {line}" for line in evidence_lines(rival))]
    say(*(hanging(f"    {line}", 8) for line in lines))


def _print_changes(done: Changed, json: bool = False) -> None:
    tell(done, json, list(change_lines(done.changes)) or ["Nothing changed."])


def _ask_choice(entry: Entry) -> str:
    choices = [choice for choice in _CHOICES if entry.rivals or choice != "both"]
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices).replace("[b]", "keep [b]")
    while True:
        answer = input(f"{menu} (Enter skips): ").strip().lower() or "skip"
        if chosen := [choice for choice in choices if choice.startswith(answer)]:
            return chosen[0]


def _carry_out(choice: str, entry: Entry) -> Changed:
    """Each step is published at once, so that stopping loses nothing. No lock is held while the owner types."""
    if choice == "edit":
        return App().edit(entry.id, ask_line("Wording", entry.text))
    if choice == "move":
        to = ask_line(f"To a project's folder, or `{GLOBAL}`", str(Path.cwd()) if entry.scope == GLOBAL else GLOBAL)
        return App().move(entry.id, cwd=None if to == GLOBAL else to, everywhere=to == GLOBAL)
    return App().reject(entry.id) if choice == "reject" else App().approve(entry.id, keep_both=choice == "both")


def _decide(id_: str, progress: str) -> str | None:
    """The owner's last choice on one item. None if an earlier decision, or a run, has settled it."""
    choice = None
    while item := next((item for item in App().review() if item.entry.id == id_), None):
        say()
        _print_item(item, progress)
        if (choice := _ask_choice(item.entry)) in ("skip", "quit"):
            break
        try:
            done = _carry_out(choice, item.entry)
        except UsageError as error:
            warn(str(error))
            continue
        id_ = done.entries[0].id
        if not awaits_review(done.entries[0]):
            _print_changes(done)
    return choice


def _walk(queue: list[Waiting]) -> None:
    App().require_owner("review memory")
    tally: Counter[str | None] = Counter()
    with suppress(KeyboardInterrupt, EOFError):
        for number, item in enumerate(queue, 1):
            tally[_decide(item.entry.id, f"{number} of {len(queue)}")] += 1
            if tally["quit"]:
                break
    approved = sum(tally[choice] for choice in ("approve", "both", "edit", "move"))
    say(f"\n{approved} approved, {tally['reject']} rejected, {len(App().review())} still waiting.")


@app.callback(invoke_without_command=True)
def review(context: typer.Context, json: Json = False) -> None:
    """Decide on what was held back, likeliest first. Each decision is saved at once."""
    if context.invoked_subcommand:
        return None
    queue = App().review()
    if json:
        return emit(queue)
    if queue and at_a_terminal():
        _walk(queue)
    elif queue:
        for number, item in enumerate(queue, 1):
            _print_item(item, f"{number} of {len(queue)}")
            say()
        say("Decide with `nightcap review approve ID` or `reject ID`.")
    if proposed := App().moments(proposed=True):
        return say(*[""] * bool(queue), "Proposed moments:", *moment_lines(proposed))
    return None if queue else say("Nothing waits for review.")


@app.command()
def approve(
    which: Which,
    text: Annotated[str | None, typer.Option(help="Approve it in this wording.")] = None,
    cwd: Cwd = None,
    everywhere: Everywhere = False,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="With `all`: 0 takes the doubtful too.")] = LIKELY,
    keep_both: Annotated[bool, typer.Option("--keep-both", help="Keep the entry that it competes with.")] = False,
    json: Json = False,
) -> None:
    """Make a proposal your own word. `all` leaves out what competes with yours: decide those one by one."""
    done = App().approve(which, text=text, cwd=cwd, everywhere=everywhere, keep_both=keep_both, min_score=min_score)
    _print_changes(done, json)


@app.command()
def reject(which: Which, json: Json = False) -> None:
    """Turn a proposal down, for good."""
    _print_changes(App().reject(which), json)
