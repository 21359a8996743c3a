"""`nightcap when`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.app.moments import ListedMoment
from pipeline.cli.looking import place
from pipeline.cli.output import Cwd, Json, chosen_folder, hanging, tell
from pipeline.errors import UsageError

_EFFECTS = {
    "after": "the entry comes with the call's result",
    "before": "the first try is held",
    "never": "every try is refused",
    "finishing": "a turn that edited files is continued once",
}


def moment_lines(listed: Sequence[ListedMoment]) -> Iterator[str]:
    for (scope, root), in_scope in groupby(listed, lambda item: (item.entry.scope, item.root)):
        yield place(scope, root)
        for entry, items in groupby(in_scope, lambda item: item.entry):
            yield hanging(f"  {entry.id}  {entry.text}", 12)
            for item in items:
                yield hanging(f"    {item.moment}", 8)
                yield f"      {_EFFECTS[item.moment.kind]}; {item.back_test}"
                yield from (f"        {example}" for example in item.back_test.examples)
    if not all(item.moment.in_force for item in listed):
        yield "`nightcap when ID --approve` puts an entry's proposed moments in force, and `--reject` drops them."


def when(
    id_: Annotated[str | None, typer.Argument(metavar="ID", help="An entry's id. Without one, list all.")] = None,
    moments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MOMENT",
            help='Each in quotes: "after X", "before X", "never X" or "finishing", where X is a command or '
            "`editing GLOB`. They replace the entry's moments, and `none` clears them.",
        ),
    ] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Put its proposed moments in force.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Drop its proposed moments.")] = False,
    cwd: Cwd = None,
    json: Json = False,
) -> None:
    """Have an entry speak at a command, an edit or the end of a turn, or list the moments with their back-tests."""
    app, given = App(), moments or []
    if (approve and reject) or ((approve or reject) and not id_):
        raise UsageError("--approve and --reject each take one entry", "Give its id, and one of the two.")
    # Without quotes, one moment arrives as several words, its flags among them.
    if given and " " not in "".join(given):
        given = [" ".join(given)]
    had = app.read().find(id_).moments if id_ and given else ()
    if id_ and (approve or reject):
        (app.approve_moments if approve else app.reject_moments)(id_, *given)
    elif id_ and given:
        app.set_moments(id_, *([] if given[0].lower() == "none" and len(given) == 1 else given))
    listed = app.moments(id_, cwd=None if id_ else cwd and chosen_folder(cwd))
    none = f"{id_} has no moments." if id_ else 'No entry has a moment. Try `nightcap when ID "before git commit"`.'
    kept = {item.moment.text for item in listed}
    lifted = [f"No longer in force: {moment.text}" for moment in had if moment.in_force and moment.text not in kept]
    tell(listed, json, [*(list(moment_lines(listed)) or [none]), *lifted])
