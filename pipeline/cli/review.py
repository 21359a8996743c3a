"""`nightcap review`."""

import sys
from typing import Annotated

import typer

from pipeline.api import as_json, clock, editing, open_store
from pipeline.cli.entries import describe, evidence_lines
from pipeline.cli.output import Json, emit, say
from pipeline.cli.report import change_lines
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry
from pipeline.memory.review import awaits_review, score
from pipeline.owner import changes as owner
from pipeline.store.memory import StoredMemory

app = typer.Typer()
Which = Annotated[str, typer.Argument(metavar="ID|all", help="An entry's id, or `all`.")]


def _queue(stored: StoredMemory) -> list[Entry]:
    return sorted(filter(awaits_review, stored.entries()), key=lambda entry: (-score(entry).value, entry.id))


def _rivals(stored: StoredMemory, entry: Entry) -> list[Entry]:
    return [other for other in stored.entries() if other.id in entry.rivals] if entry.rivals else []


def _print_item(stored: StoredMemory, entry: Entry) -> None:
    scored = score(entry)
    say(f"{describe(entry)}  [{entry.scope}]", bold=True)
    say(f"  score {scored.value:.2f}: " + "; ".join(f"{weight:+.2f} {why}" for why, weight in scored.reasons))
    lines = [f"held because: {entry.reason}"] * bool(entry.reason) + list(evidence_lines(entry))
    for rival in _rivals(stored, entry):
        lines += [f"would replace {describe(rival)}", *(f"  {line}" for line in evidence_lines(rival))]
    say("".join(f"  {line}\n" for line in lines))


def _print_changes(changes: list[Change], json: bool) -> None:
    return emit({"changes": changes}) if json else say("\n".join(change_lines(changes)) or "Nothing changed.")


def _ask(entry: Entry) -> bool:
    """False when the owner has had enough."""
    choices = "[a]pprove, " + "keep [b]oth, " * bool(entry.rivals) + "[r]eject, [s]kip, [q]uit"
    while (answer := typer.prompt(choices, default="s").strip().lower()[:1]) not in tuple("abrsq"):
        pass
    if answer in "ab":
        approve(entry.id, keep_both=answer == "b")
    elif answer == "r":
        reject(entry.id)
    return bool(answer != "q")


@app.callback(invoke_without_command=True)
def review(context: typer.Context, json: Json = False) -> None:
    """Walk through proposals and competing claims, best score first."""
    if context.invoked_subcommand:
        return
    stored = open_store().read(clock())
    queue = _queue(stored)
    if json:
        sides = [[as_json(e) | {"evidence": e.evidence} for e in (entry, *_rivals(stored, entry))] for entry in queue]
        scores = [{"score": s.value, "reasons": s.reasons} for s in map(score, queue)]
        emit([side[0] | scored | {"rivals": side[1:]} for side, scored in zip(sides, scores, strict=True)])
        return
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    for entry in queue:
        _print_item(stored, entry)
        if interactive and not _ask(entry):
            break
    if not (queue and interactive):
        say("Decide with `nightcap review approve ID` or `reject ID`." if queue else "Nothing waits for review.")


@app.command()
def approve(
    which: Which,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="With `all`: the lowest score to approve.")] = 0.7,
    keep_both: Annotated[
        bool, typer.Option("--keep-both", help="Do not retire the entry that it competes with.")
    ] = False,
    json: Json = False,
) -> None:
    """Make a proposal your own word. `all` leaves out competing claims: decide those one by one."""
    with editing("review", now := clock()) as stored:
        passing = (entry.id for entry in _queue(stored) if score(entry).value >= min_score and not entry.rivals)
        for id_ in list(passing) if which == "all" else [which]:
            owner.approve(stored, id_, now, keep_both=keep_both)
    _print_changes(stored.changes, json)


@app.command()
def reject(which: Which, json: Json = False) -> None:
    """Turn a proposal down, for good."""
    with editing("review", now := clock()) as stored:
        for id_ in [entry.id for entry in _queue(stored)] if which == "all" else [which]:
            owner.reject(stored, id_, now)
    _print_changes(stored.changes, json)
