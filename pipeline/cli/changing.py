"""The commands that change entries: `remember`, `edit`, `move`, `pin`, `forget`, `restore` and `undo`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.app.base import Changed
from pipeline.app.changing import Mended, Remembered
from pipeline.cli.output import Cwd, Everywhere, Id, Ids, Json, Now, ask_line, at_a_terminal, chosen_folder, tell
from pipeline.errors import UsageError
from pipeline.flow.log import change_lines
from pipeline.owner.history import Undone
from pipeline.owner.purge import Purged
from pipeline.text.clean import one_line
from pipeline.text.procedures import has_steps, procedure_in


def print_changed(done: Changed, json: bool, *hints: str) -> None:
    unchanged = [f"{entry.id} is unchanged." for entry in done.entries]
    waiting = [(e.id, moment) for e in done.entries for moment in e.moments if moment.waits and e.state == "active"]
    lifted = [f"Not in force: {moment}. See `nightcap when {id_}`, and --approve it." for id_, moment in waiting]
    tell(done, json, [*(change_lines(done.changes) if done.changes else unchanged), *lifted, *hints])


def _hints(done: Remembered, checked: bool, by_agent: bool) -> Iterator[str]:
    (entry,) = done.entries
    if entry.state != "active":
        yield "This is an agent's shell, so it counts once the person's own words are read, or after `nightcap review`."
    else:
        yield from (
            f"{e.id} is on the same point: {one_line(e.text)}  If it is outdated, forget it." for e in done.near[:3]
        )
        if not entry.pinned:
            yield f"It expires if no agent uses it. `nightcap pin {entry.id}` keeps it."
    if checked and by_agent:
        yield "Its check runs only after its owner's `nightcap check approve`."
    elif checked:
        yield "`nightcap verify` and every run evaluate its check."


def remember(
    text: Annotated[str, typer.Argument(help="One rule or fact.")],
    cwd: Cwd = None,
    everywhere: Everywhere = False,
    pin: Annotated[bool, typer.Option("--pin", help="Keep it until you change it yourself.")] = False,
    replaces: Annotated[str | None, typer.Option(metavar="ID", help="The entry that this one corrects.")] = None,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A command that exits 0 while it is true.")
    ] = None,
    now: Now = None,
    json: Json = False,
) -> None:
    """Add an entry yourself, by default to this folder's project. From an agent's shell, it is only a proposal."""
    app = App(clock=now)
    done = app.remember(text, cwd=chosen_folder(cwd, everywhere), pin=pin, replaces=replaces, check=check)
    flattened = procedure_in(text) and not has_steps(done.entries[0].text)
    advice = ['It is one line. To keep steps, put a title such as "To cut a release:" above them.'] * bool(flattened)
    print_changed(done, json, *advice, *_hints(done, check is not None, bool(app.agent)))


def edit(
    id_: Id,
    text: Annotated[str | None, typer.Argument(help="The new wording. Without it, edit the present one.")] = None,
    json: Json = False,
) -> None:
    """Reword an entry. It gets a new id, and keeps its place, pin and checks."""
    if text is None:
        entry = App().editable(id_)
        if json or not at_a_terminal():
            fix = f'Give the new wording: nightcap edit {entry.id} "TEXT"'
            raise UsageError("There is no terminal to edit in", fix)
        text = ask_line("Wording", entry.text)
    print_changed(App().edit(id_, text), json)


def move(
    ids: Ids,
    cwd: Cwd = None,
    everywhere: Everywhere = False,
    topic: Annotated[str | None, typer.Option(metavar="NAME", help="Under this heading.")] = None,
    json: Json = False,
) -> None:
    """Move entries to another project or topic, or make them apply to all projects."""
    print_changed(App().move(*ids, cwd=cwd, everywhere=everywhere, topic=topic), json)


def pin(ids: Ids, remove: Annotated[bool, typer.Option("--remove", help="Unpin.")] = False, json: Json = False) -> None:
    """Keep entries: they never expire, and only you can replace them."""
    print_changed(App().pin(*ids, remove=remove), json)


def _purge_lines(purged: Purged) -> Iterator[str]:
    whose, sources = ("their", "Their transcripts are") if purged.ids[1:] else ("its", "Its transcript is")
    also = f", and {whose} other wordings {', '.join(purged.also)}" if purged.also else ""
    yield f"Purged {', '.join(purged.ids)}{also}. {sources} not touched."
    yield from (*purged.advice, *purged.skills)
    yield from (
        f"{e.id} stays, and says much the same ({e.state}, {e.scope}): {one_line(e.text)}" for e in purged.similar
    )


def forget(
    ids: Ids,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase them and their earlier wordings from the history, for good.")
    ] = False,
    json: Json = False,
) -> None:
    """Remove entries. Reading their transcripts again does not bring them back."""
    if purge:
        return tell(purged := App().purge(*ids), json, _purge_lines(purged))
    return print_changed(App().forget(*ids), json)


def restore(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Archived, superseded or forgotten entries.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="All that this run dropped. `nightcap log` shows the ids.")
    ] = None,
    dropped: Annotated[bool, typer.Option("--dropped", help="All that was dropped most recently.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Bring entries back. With no argument, mend a missing or damaged MEMORY.md or history."""
    done = App(clock=now).restore(*ids or (), run=run, dropped=dropped)
    if isinstance(done, Mended):
        tell(done, json, [f"Restored {path}" for path in done.restored] or ["There is no file to put back."])
    elif done.changes or done.one:
        print_changed(done, json)
    else:
        tell(done, json, ["They are all active already." if ids else "No entry that was dropped is left to restore."])


def _undo_lines(undone: Undone) -> Iterator[str]:
    commit = undone.commit
    yield f"Undid {'part of ' if undone.kept else ''}{commit.id} ({commit.title}, {commit.at:%Y-%m-%d %H:%M} UTC)."
    yield from change_lines(undone.changes)
    if undone.kept:
        yield from ("This could not be taken back:", *change_lines(undone.kept))


def undo(
    change: Annotated[str | None, typer.Argument(help="An id from `nightcap log`. Default: the latest change.")] = None,
    json: Json = False,
) -> None:
    """Take back a run, a command or a hand edit. Repeat it to go further back."""
    tell(undone := App().undo(change), json, _undo_lines(undone))
