"""Turns a posted form into a call of the application, and says what came of it."""

import secrets
from dataclasses import dataclass, field, replace

from starlette.datastructures import URL, FormData

from pipeline.app import App
from pipeline.app.base import Changed
from pipeline.app.changing import Mended
from pipeline.app.checking import Checked
from pipeline.app.setting_up import Examined
from pipeline.app.surveying import Step
from pipeline.errors import UsageError
from pipeline.home.paths import GLOBAL
from pipeline.owner.history import Undone
from pipeline.owner.purge import Purged
from pipeline.page.views import Visit

Result = Changed | Checked | Examined | Mended | Purged | Undone


@dataclass(frozen=True, slots=True)
class Notice:
    action: str
    result: Result
    step: Step | None
    """What to undo in order to take it back."""
    id: str = field(default_factory=lambda: secrets.token_hex(4))


def _versions(form: FormData, *names: str) -> dict[str, str]:
    """A form names an entry as ID@VERSION, so that it cannot change one that has changed since it was shown."""
    return dict(str(value).partition("@")[::2] for name in names for value in form.getlist(name))


def _folder(visit: Visit, scope: str) -> str | None:
    if scope not in ("", GLOBAL, *visit.folders):
        raise UsageError(f"No project here has the name {scope}", "Choose another.")
    return visit.folders.get(scope)


def _call(app: App, visit: Visit, form: FormData) -> Result:
    fields = ("do", "text", "to", "topic", "change", "name")
    action, text, to, topic, change, name = (str(form.get(key, "")).replace("\r\n", "\n") for key in fields)
    match action, list(_versions(form, "entry")):
        case "add", _:
            return app.remember(text, cwd=_folder(visit, to), pin="pin" in form)
        case "undo", _ if change:
            return app.undo(change)
        case "doctor", _:
            return app.doctor(call=False)
        case _, []:
            raise UsageError("No entry was chosen", "Tick at least one.")
        case "edit", [id_]:
            return app.edit(id_, text)
        case "move", ids:
            if not (to or topic):
                raise UsageError("No place to move to was given", "Choose a project, or type a topic.")
            return app.move(*ids, cwd=_folder(visit, to), everywhere=to == GLOBAL, topic=topic or None)
        case "pin" | "unpin", ids:
            return app.pin(*ids, remove=action == "unpin")
        case "forget", ids:
            return app.forget(*ids)
        case "restore", ids:
            return app.restore(*ids)
        case "purge", ids:
            return app.purge(*ids)
        case "approve" | "both", ids:
            place, wording = _folder(visit, to), text if "text" in form else None
            return app.approve(*ids, text=wording, cwd=place, everywhere=to == GLOBAL, keep_both=action == "both")
        case "reject", ids:
            return app.reject(*ids)
        case "add-moment", [id_]:
            return app.add_moment(id_, name)
        case "remove-moment", [id_]:
            return app.remove_moment(id_, name)
        case "approve-check", [id_]:
            return app.approve_check(id_, name)
        case "remove-check", [id_]:
            return app.remove_check(id_, name)
    raise UsageError("The form asks for nothing that the page can do", "Load the page again.")


def _step_of(app: App, result: Result) -> Step | None:
    """A run may have published since, so the latest step need not be this one."""
    made = {(change.id, change.change) for change in result.changes} if isinstance(result, Changed) else set()
    made |= {(entry.id, "checked") for entry in result.entries} if isinstance(result, Checked) else set()
    steps = app.history(limit=5) if made else []
    return next((s for s in steps if s.changes and made >= {(c.id, c.change) for c in s.changes}), None)


def carry_out(visit: Visit, view: str, form: FormData, url: URL) -> tuple[Notice, URL]:
    """What happened, and where to show it."""
    visit.app.require_owner("change memory here")
    result = _call(replace(visit.app, seen=_versions(form, "entry", "rival")), visit, form)
    if isinstance(result, Purged):
        url = URL(f"/{visit.place}/entries")
    elif isinstance(result, Changed) and view in ("add", "entry"):
        # A new wording has a new id.
        url = URL(f"/{visit.place}/entry").include_query_params(id=result.entries[0].id)
    elif isinstance(result, Undone) and view == "entry":
        restored = [each.id for each in result.changes if each.change == "restored"]
        url = url.include_query_params(id=restored[0]) if restored else url
    return Notice(str(form["do"]), result, _step_of(visit.app, result)), url
