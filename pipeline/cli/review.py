"""`nightcap review`."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pipeline.api import as_json, clock, editing, open_store
from pipeline.cli.edit import ask_line, at_a_terminal
from pipeline.cli.entries import describe, evidence_lines, hanging, place
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.report import change_lines
from pipeline.cli.scope import Cwd, Everywhere, destination
from pipeline.errors import UsageError
from pipeline.home.paths import GLOBAL
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry
from pipeline.memory.review import awaits_review, score
from pipeline.owner import changes as owner
from pipeline.owner import review as reviewing
from pipeline.store.memory import StoredMemory

app = typer.Typer()
Which = Annotated[str, typer.Argument(metavar="ID|all", help="An entry's id, or `all`.")]

REVIEW = "review"
_CHOICES = ("approve", "both", "reject", "edit", "move", "skip", "quit")


def _print_item(stored: StoredMemory, entry: Entry, progress: str) -> None:
    scored = score(entry)
    say(f"{progress}  {place(stored, entry.scope)}")
    say(hanging(f"  {describe(entry)}", 12), bold=True)
    lines = [f"held because: {entry.reason}"] * bool(entry.reason) + list(evidence_lines(entry))
    lines.append(f"score {scored.value:.2f}: " + "; ".join(f"{weight:+.2f} {why}" for why, weight in scored.reasons))
    for rival in reviewing.rivals(stored, entry):
        lines += [f"would replace {describe(rival)}", *(f"  {line}" for line in evidence_lines(rival))]
    say("\n".join(hanging(f"    {line}", 8) for line in lines))


def _print_changes(changes: list[Change], json: bool) -> None:
    return emit({"changes": changes}) if json else say("\n".join(change_lines(changes)) or "Nothing changed.")


def _ask_choice(entry: Entry) -> str:
    choices = [choice for choice in _CHOICES if entry.rivals or choice != "both"]
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices).replace("[b]", "keep [b]")
    while True:
        answer = input(f"{menu} (Enter skips): ").strip().lower() or "skip"
        if chosen := [choice for choice in choices if choice.startswith(answer)]:
            return chosen[0]


def _carry_out(choice: str, entry: Entry) -> Entry:
    """Each step is published at once, so that stopping loses nothing. No lock is held while the owner types."""
    answer = ""
    if choice == "edit":
        answer = ask_line("Wording", entry.text)
    elif choice == "move":
        answer = ask_line(f"To a project's folder, or `{GLOBAL}`", str(Path.cwd()) if entry.scope == GLOBAL else GLOBAL)
    with editing(REVIEW, now := clock()) as stored:
        entry = reviewing.waiting(stored, entry.id)
        if choice == "edit":
            entry = owner.reword(stored, entry.id, answer, now)
        elif choice == "move":
            entry = owner.move(stored, entry.id, None if answer == GLOBAL else destination(Path(answer)), now)
        elif choice == "reject":
            entry = reviewing.reject(stored, entry, now)
        else:
            entry = reviewing.approve(stored, entry, now, keep_both=choice == "both")
    if not awaits_review(entry):
        _print_changes(stored.changes, json=False)
    return entry


def _decide(id_: str, progress: str) -> str | None:
    """The owner's last choice on one item. None if an earlier decision, or a run, has settled it."""
    choice = None
    while True:
        stored = open_store().read(clock())
        entry = next((entry for entry in reviewing.queue(stored) if entry.id == id_), None)
        if entry is None:
            return choice
        say()
        _print_item(stored, entry, progress)
        if (choice := _ask_choice(entry)) in ("skip", "quit"):
            return choice
        try:
            id_ = _carry_out(choice, entry).id
        except UsageError as error:
            warn(str(error))


def _walk(queue: list[Entry]) -> None:
    owner.require_owner("review memory")
    tally: Counter[str | None] = Counter()
    with suppress(KeyboardInterrupt, EOFError):
        for number, entry in enumerate(queue, 1):
            tally[_decide(entry.id, f"{number} of {len(queue)}")] += 1
            if tally["quit"]:
                break
    approved = sum(tally[choice] for choice in ("approve", "both", "edit", "move"))
    left = len(reviewing.queue(open_store().read(clock())))
    say(f"\n{approved} approved, {tally['reject']} rejected, {left} still waiting.")


@app.callback(invoke_without_command=True)
def review(context: typer.Context, json: Json = False) -> None:
    """Walk through proposals and competing claims, best score first. Each decision is saved at once."""
    if context.invoked_subcommand:
        return
    stored = open_store().read(clock())
    queue = reviewing.queue(stored)
    if json:
        emit([_item_json(stored, entry) for entry in queue])
    elif not queue:
        say("Nothing waits for review.")
    elif at_a_terminal():
        _walk(queue)
    else:
        for number, entry in enumerate(queue, 1):
            _print_item(stored, entry, f"{number} of {len(queue)}")
            say()
        say("Decide with `nightcap review approve ID` or `reject ID`.")


def _item_json(stored: StoredMemory, entry: Entry) -> dict[str, object]:
    own, *rivals = (as_json(e) | {"evidence": e.evidence} for e in (entry, *reviewing.rivals(stored, entry)))
    scored = score(entry)
    return own | {"score": scored.value, "reasons": scored.reasons, "rivals": rivals}


@app.command()
def approve(
    which: Which,
    text: Annotated[str | None, typer.Option(help="Approve it in this wording.")] = None,
    cwd: Cwd = None,
    everywhere: Everywhere = False,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="With `all`: the lowest score to approve.")] = 0.7,
    keep_both: Annotated[
        bool, typer.Option("--keep-both", help="Do not retire the entry that it competes with.")
    ] = False,
    json: Json = False,
) -> None:
    """Make a proposal your own word. `all` leaves out competing claims: decide those one by one."""
    if which == "all" and text is not None:
        raise UsageError("--text is for one entry", "Give its id in place of `all`.")
    with editing(REVIEW, now := clock()) as stored:
        chosen = reviewing.safe_to_approve(stored, min_score) if which == "all" else [reviewing.waiting(stored, which)]
        for entry in chosen:
            if cwd or everywhere:
                entry = owner.move(stored, entry.id, destination(cwd, everywhere), now)
            if text is not None:
                entry = owner.reword(stored, entry.id, text, now)
            reviewing.approve(stored, entry, now, keep_both=keep_both)
    _print_changes(stored.changes, json)


@app.command()
def reject(which: Which, json: Json = False) -> None:
    """Turn a proposal down, for good."""
    with editing(REVIEW, now := clock()) as stored:
        for entry in reviewing.queue(stored) if which == "all" else [reviewing.waiting(stored, which)]:
            reviewing.reject(stored, entry, now)
    _print_changes(stored.changes, json)
