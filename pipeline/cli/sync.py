"""`nightcap sync`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from pipeline.api import clock, open_store, root_of
from pipeline.cli.options import Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.report import change_lines
from pipeline.errors import UsageError
from pipeline.owner.changes import require_owner
from pipeline.store import identities
from pipeline.sync import session, state
from pipeline.sync.remote import address
from pipeline.text.clean import plural


def sync(
    remote: Annotated[
        str | None, typer.Argument(metavar="[REMOTE]", help="A private git repository's URL or path. It is remembered.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop syncing this machine. Its memory stays.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Keep memory the same on all your machines, through a private git repository. After this, every run does it."""
    store = open_store()
    if stop:
        if remote is not None:
            raise UsageError("--stop takes no REMOTE", "Run `nightcap sync --stop`.")
        require_owner("stop syncing")
        was = session.stop(store.home)
        told = f"Stopped syncing. Memory stays as it is, here and in {was}." if was else "This machine does not sync."
        return emit({"remote": None, "stopped": was or None}) if json else say(told)
    known, at_terminal = state.read(store.home).remote, sys.stdin.isatty() and not json
    remote = known if remote is None else address(remote)
    if not remote:
        raise UsageError(
            "This machine has no remote yet", "Make an empty, private git repository, and run `nightcap sync REMOTE`."
        )
    if remote != known:
        require_owner("choose where memory is sent")
        warn(
            f"Every entry goes to {remote}, with the quotes from your sessions that it rests on, so keep that "
            "repository private. Transcripts, keys and the ledger stay here."
        )
        if at_terminal:
            typer.confirm("Go on?", default=True, abort=True)
    synced = session.sync(store, remote, clock(now), may_ask=at_terminal)
    # A folder that this machine knows keeps its memory when its remote is renamed.
    with suppress(FileNotFoundError):
        identities.meet(store.home, [(root_of("."), None)])
    for warning in synced.warnings:
        warn(warning)
    if json:
        return emit({"remote": remote, "changes": synced.changes, "sent": synced.sent, "warnings": synced.warnings})
    for line in change_lines(synced.changes) if synced.changes else ():
        say(line)
    say(f"Synced with {remote}: {plural(len(synced.changes), 'change')} here, {plural(synced.sent, 'entry')} sent.")
    return say("Every `nightcap run` syncs from now on, until `nightcap sync --stop`.") if remote != known else None
