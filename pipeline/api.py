"""The Python API: every use case of the application, with plain data for results."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from pipeline.app import App
from pipeline.app.base import Folder
from pipeline.home.paths import Home
from pipeline.plain import plain

P = ParamSpec("P")


def _offered(use_case: Callable[Concatenate[App, P], object]) -> Callable[Concatenate["Memory", P], Any]:
    @wraps(use_case)
    def method(self: "Memory", /, *arguments: P.args, **options: P.kwargs) -> Any:
        return plain(use_case(App(self._home, clock=self._now), *arguments, **options))

    return method


class Memory:
    """One Nightcap home. Results are plain data, in the same shapes as the commands' `--json` output."""

    def __init__(self, home: Folder | None = None, *, now: datetime | None = None) -> None:
        self._home, self._now = Home(home), now

    def run(
        self, *, now: datetime | None = None, dry_run: bool = False, sessions: tuple[str, ...] = (), batch: bool = False
    ) -> dict[str, Any]:
        """Do the main job once. Work that failed is in the result, whose `ok` is then false."""
        return dict(plain(App(self._home, clock=now or self._now).run(dry_run=dry_run, sessions=sessions, batch=batch)))

    def remember(self, text: str, *, cwd: Folder | None = None, pin: bool = False, **more: str) -> dict[str, Any]:
        """Add an entry to the project at `cwd`, or without one to all projects. It takes `replaces` and `check` too."""
        return App(self._home, clock=self._now).remember(text, cwd=cwd, pin=pin, **more).entries[0].json()

    def forget(self, id: str, *others: str) -> dict[str, Any]:
        """Remove entries, and give the first."""
        return App(self._home, clock=self._now).forget(id, *others).entries[0].json()

    entries = _offered(App.entries)
    show = _offered(App.show)
    context = _offered(App.context)
    recall = _offered(App.recall)
    review = _offered(App.review)
    log = _offered(App.log)
    status = _offered(App.status)
    weeks = _offered(App.weeks)
    repeats = _offered(App.repeats)
    history = _offered(App.history)
    summary = _offered(App.summary)
    try_moment = _offered(App.try_moment)
    add_moment = _offered(App.add_moment)
    remove_moment = _offered(App.remove_moment)
    health = _offered(App.health)
    edit = _offered(App.edit)
    move = _offered(App.move)
    pin = _offered(App.pin)
    purge = _offered(App.purge)
    restore = _offered(App.restore)
    undo = _offered(App.undo)
    approve = _offered(App.approve)
    reject = _offered(App.reject)
    verify = _offered(App.verify)
    audit = _offered(App.audit)
    checks = _offered(App.checks)
    add_check = _offered(App.add_check)
    remove_check = _offered(App.remove_check)
    approve_check = _offered(App.approve_check)
    moments = _offered(App.moments)
    set_moments = _offered(App.set_moments)
    approve_moments = _offered(App.approve_moments)
    reject_moments = _offered(App.reject_moments)
    tidy = _offered(App.tidy)
    replay = _offered(App.replay)
    digest = _offered(App.digest)
    eval = _offered(App.eval)
    make_dataset = _offered(App.make_dataset)
    sync = _offered(App.sync)
    stop_syncing = _offered(App.stop_syncing)
    projects = _offered(App.projects)
    link = _offered(App.link)
    set_apart = _offered(App.set_apart)
    export = _offered(App.export)
    export_skills = _offered(App.export_skills)
    import_ = _offered(App.import_)
    init = _offered(App.init)
    connect = _offered(App.connect)
    schedule = _offered(App.schedule)
    unschedule = _offered(App.unschedule)
    doctor = _offered(App.doctor)
    leave = _offered(App.leave)
