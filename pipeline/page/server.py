"""Serves the page on loopback to its owner alone. A view is read with GET, and its forms post back to it."""

import re
import secrets
import signal
import socket
import sys
import webbrowser
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import jinja2
import tomlkit
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pipeline.agents import NAMES, agent_named
from pipeline.app import App
from pipeline.app.base import Outdated, version_of
from pipeline.errors import NightcapError, UsageError, explained
from pipeline.health.diagnosis import together
from pipeline.home.paths import Home, bundled
from pipeline.memory.markdown import topic_of
from pipeline.memory.review import awaits_review, plainly, why_it_waits
from pipeline.page.actions import Notice, carry_out
from pipeline.page.views import EVERYTHING, VIEWS, Visit, opening_place
from pipeline.text.clean import plural, visible
from pipeline.text.redact import redact

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no referrer at all, a browser would not name the origin of our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_loader = jinja2.PackageLoader("pipeline.page")
_templates = jinja2.Environment(loader=_loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
_templates.filters |= {
    each.__name__: each for each in (plainly, plural, redact, together, topic_of, version_of, why_it_waits)
}
# Plain text, with code in backticks and ids at the odd places.
_templates.filters["pieces"] = re.compile(r"(`[^`\n]+`|\bm:[0-9a-z]{6}\b)").split
_templates.filters["day"] = lambda at: f"{at.astimezone():%-d %b %Y}"
_templates.tests["waiting"] = awaits_review
_templates.globals["agents"] = {name: agent_named(name).TITLE for name in NAMES}


def _render(template: str, status: int, /, **values: Any) -> Response:
    return HTMLResponse(visible(_templates.get_template(f"{template}.html").render(values)), status)


def _refusal(status: int, cause: str, fix: str = "Open the address that `nightcap view` printed last.") -> Response:
    return _render("refusal", status, problem=NightcapError(cause, fix))


@dataclass
class Site:
    app: App
    folder: str
    """Where it was started."""
    demo: bool
    token: str = field(default_factory=secrets.token_urlsafe)
    notice: Notice | None = None
    """What the last form did. Only one is kept, so that no purged words linger."""

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())

    async def _admit(self, request: Request, answer: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        if not (local := re.fullmatch(r"(?:127\.0\.0\.1|localhost)(?::(\d{1,5}))?", host)):
            return _refusal(400, "This page answers only at 127.0.0.1")
        if request.method not in ("GET", "HEAD") and request.headers.get("origin") != f"http://{host}":
            return _refusal(403, "This form did not come from Nightcap's page", "Nothing was changed.")
        # A browser keeps one set of cookies for all ports of a host.
        cookie = f"nightcap-{local[1]}"
        if self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return response
        if self._is_token(request.cookies.get(cookie, "")) or request.url.path.startswith("/static/"):
            return await answer(request)
        return _refusal(403, "This page is locked")

    async def _guard(self, request: Request, answer: RequestResponseEndpoint) -> Response:
        response = await self._admit(request, answer)
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "max-age=600" if request.url.path.startswith("/static/") else "no-store"
        return response

    def _respond(self, request: Request, form: FormData, problem: NightcapError | None = None) -> Response:
        """A form that is refused gets its view again, with the `problem` and with what was typed."""
        name, query, url = request.path_params["view"], request.query_params, request.url.remove_query_params("done")
        posting = request.method == "POST" and not problem
        try:
            visit = Visit(self.app, self.folder, request.path_params["place"], query)
            if posting:
                self.notice, url = carry_out(visit, name, form, url)
                return RedirectResponse(url.include_query_params(done=self.notice.id), 303)
            values = VIEWS[name](visit) | {"visit": visit, "view": name, "url": url, "demo": self.demo, "draft": form}
        except (NightcapError, OSError) as error:
            problem = problem or (explained(error) if isinstance(error, OSError) else error)
            if posting:
                return self._respond(request, form, problem)
            return _render("refusal", 404 if isinstance(error, UsageError) else 500, problem=problem, draft=form)
        if problem:
            return _render(name, 409 if isinstance(problem, Outdated) else 400, **values, problem=problem)
        notice = self.notice if self.notice and self.notice.id == query.get("done") else None
        return _render(name, 200, **values, notice=notice)

    async def _view(self, request: Request) -> Response:
        if request.path_params.get("view") not in VIEWS:
            return _refusal(404, "There is no such page", "")
        async with request.form(max_files=0) as form:
            return await run_in_threadpool(self._respond, request, form)

    def application(self) -> Starlette:
        routes = [
            Route("/", lambda _: RedirectResponse(f"/{EVERYTHING}/overview", 303)),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            Route("/{place}/{view}", self._view, methods=["GET", "POST"]),
            Route("/{other:path}", self._view),
        ]
        return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)])


def _demo(scratch: Path) -> tuple[App, str]:
    """The samples' memory on the day that they end, and their main project. No model of the owner's is called."""
    steps = App(Home(scratch / "unconfigured")).replay(keep=scratch / "demo").steps
    app, folder = App(Home(scratch / "demo"), clock=steps[-1].report.now), steps[0].cwd or "."
    samples = [{"type": path.name, "path": str(path)} for path in bundled("fixtures", "demo").iterdir()]
    app.home.config.write_text(tomlkit.dumps({"sources": samples}), encoding="utf-8")
    # The built-in rules hold nothing back, so an agent's proposal is what shows the review.
    replace(app, agent="Claude Code").remember("The dev server runs on port 3000.", cwd=folder)
    return app, folder


def serve(port: int, *, demo: bool, browser: bool) -> None:
    """Until it is interrupted."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used: {error.strerror}", "Leave out --port for a free one.") from error
    # So that the demo's home is deleted however the server is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), listener, TemporaryDirectory(prefix="nightcap-view-") as scratch:
        app, folder = _demo(Path(scratch)) if demo else (App(), str(Path.cwd()))
        site, port, place = Site(app, folder, demo), listener.getsockname()[1], opening_place(app, folder)
        print(address := f"http://127.0.0.1:{port}/{place}/overview?token={site.token}", flush=True)
        rights = f" It is read-only, because this is {app.agent}'s shell." * bool(app.agent)
        print(f"Keep this address to yourself.{rights} Ctrl-C stops the page.", file=sys.stderr)
        if browser:
            # A browser in the terminal does not return until it is closed.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(site.application(), log_level="error", access_log=False, lifespan="off", ws="none")
        uvicorn.Server(config).run([listener])
