"""Each kind of check tells true from false from unknown."""

import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pipeline.config import Config
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.report import Report, Run
from pipeline.sandbox.launch import Sandbox, open_sandbox
from pipeline.verify import checks
from pipeline.verify.phase import apply, inspect
from pipeline.verify.shell import run_command
from tests.conftest import day

sandboxed = pytest.mark.skipif(open_sandbox(required=False).kind == "none", reason="no sandbox starts here")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop/src").mkdir(parents=True)
    (tmp_path / "shop/src/a.py").write_text("print('Permission denied')\n")
    (tmp_path / "beside.txt").write_text("x")
    return tmp_path / "shop"


def answer(check, project, timeout=30):
    return checks.evaluate(check, str(project), Config(verify={"timeout_seconds": timeout})).passed


@sandboxed
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("! grep -rn absent src", True),
        ("! grep -rn absent src | grep -v store", True),
        ("[[ -d src ]]", True),
        ("! grep -rn print src", False),
        ("grep -q print src/deleted.py", False),
        ("test -f src/deleted.py", False),
        ("no-such-tool", None),
        ("./no-such-script", None),
        ("! no-such-tool src", None),
        ("! no-such-tool src 2>/dev/null", None),
        ("! grep -rn x missing", None),
        ("! grep -rsn x missing 2>/dev/null", None),
        ('test -z "$(grep -r x missing)"', None),
        ("! git grep print", None),
        ("grep -E '(' src/a.py", None),
        ("if true; then", None),
        ("touch src/new", None),
        ("grep -q x ../beside.txt", None),
        ("! test -f ../beside.txt", None),
        ("! grep -rq /etc src", True),
        ("grep -rq /etc src", False),
        ("test -f ~/.profile", None),
        ("kill -9 $$", None),
    ],
)
def test_a_command_that_could_not_do_its_work_is_unknown(project, command, expected):
    assert answer(checks.command_check(command), project) is expected
    assert not (project / "src/new").exists()


@sandboxed
def test_a_slow_command_is_unknown(project):
    assert answer(checks.command_check("sleep 60"), project, timeout=0.3) is None


def test_without_a_sandbox_no_command_runs(project):
    assert run_command("touch ran", project, Sandbox("none"), 5, runtime=False).passed is None
    assert not (project / "ran").exists()


@sandboxed
def test_a_tool_in_the_home_folder_runs_and_cannot_read_the_rest_of_it(project, tmp_path, monkeypatch):
    (programs := tmp_path / "user/.tool/bin").mkdir(parents=True)
    private = [tmp_path / "user/notes", programs.parent / "login"]
    for file in private:
        file.write_text("x")
    reads = "".join(f"cat {file} 2>/dev/null && exit 1\n" for file in private)
    (programs / "mine").write_text(f"#!/bin/sh\n{reads}exit 0\n")
    (programs / "mine").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{programs}:{tmp_path / 'user'}:/usr/bin:/bin")
    assert answer(checks.command_check("mine"), project) is True


def test_a_log_is_searched_and_a_rotated_one_says_nothing(project):
    pair = [checks.log_check("app.log", r"pool=\d+", str(project), absent=absent) for absent in (False, True)]
    assert [answer(check, project) for check in pair] == [None, None]
    (project / "app.log").write_bytes(b"\xff start\n")
    assert [answer(check, project) for check in pair] == [False, True]
    (project / "app.log").write_text("start\npool=5\n")
    assert [answer(check, project) for check in pair] == [True, False]


@pytest.mark.parametrize(
    ("name", "key", "template"),
    [
        ("a.json", "db.v1.ports.0", '{"other": %d, "db.v1": {"ports": [%d]}}'),
        ("a.toml", "db.port", "other = %d\n[db]\nport = %d\n"),
        ("a.yml", "db.port", "other: !Ref %d\ndb:\n  port: %d\n"),
        (".env.local", "PORT", "OTHER=%d\nexport PORT=%d\n"),
    ],
)
def test_a_keys_fingerprint_ignores_the_rest_of_the_file(project, name, key, template):
    (file := project / name).write_text(template % (1, 80))
    pair = [checks.fingerprint_check(name, part, str(project)) for part in (key, "")]
    file.write_text(template % (2, 80))
    assert [answer(check, project) for check in pair] == [True, False]
    file.write_text(template % (1, 81))
    assert answer(pair[0], project) is False
    file.write_text("{[")
    assert answer(pair[0], project) is (False if "env" in name else None)
    file.unlink()
    assert answer(pair[0], project) is False


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        places = {"/near": "/200", "/far": f"http://localhost:{self.server.server_port}/elsewhere", "/loop": "/loop"}
        self.send_response(302 if self.path in places else int(self.path[1:]))
        self.send_header("Location", places.get(self.path, ""))
        self.end_headers()
        self.wfile.write(b'{"version": 2}')

    def log_message(self, *arguments):
        pass


def test_a_probe_fails_only_on_an_answer_about_the_api(project):
    def ask(path, status=None, contains=""):
        return answer(checks.http_check(f"http://127.0.0.1:{server.server_port}{path}", status, contains), project)

    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert [ask("/200", contains='"version": 2'), ask("/near"), ask("/401", 401)] == [True] * 3
        assert [ask("/404"), ask("/200", contains='"version": 3')] == [False] * 2
        assert [ask("/503"), ask("/401"), ask("/far"), ask("/loop")] == [None] * 4
        server.shutdown()
        assert "/elsewhere" not in server.asked
    assert ask("/200") is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: checks.command_check(" "),
        lambda: checks.command_check("true \x1b[8m; false"),
        lambda: checks.command_check("true\nfalse"),
        lambda: checks.log_check("a.log", "(", None, absent=False),
        lambda: checks.fingerprint_check("missing.json", "", None),
        lambda: checks.http_check("file:///a", None, ""),
        lambda: checks.http_check("http://me@example.com/", None, ""),
        lambda: checks.http_check("http://example.com:port/", None, ""),
    ],
)
def test_a_malformed_check_is_refused(make):
    with pytest.raises(UsageError):
        make()


def look(book):
    return inspect(Run(Home(), Config(), day(1), Report(day(1))), {book.scope: book})


def verified(book):
    return apply(book, look(book), day(1))


def book_about_a_file(project):
    said = [Entry(f"m:{by}", "shop", "Routes live in `src/routes.py`.", by, day(0)) for by in ("stated", "tool")]
    return ScopeMemory("shop", str(project)).with_entries(said)


def test_a_dead_path_flags_a_stated_entry_and_hides_an_observed_one_until_it_is_back(project):
    book = verified(book_about_a_file(project))
    assert [(e.state, e.flag) for e in book.entries.values()] == [
        ("active", "src/routes.py does not exist"),
        ("stale", ""),
    ]
    assert verified(book) == book
    (project / "src/routes.py").touch()
    assert [(e.state, e.flag) for e in verified(book).entries.values()] == [("active", "")] * 2


def test_an_absent_project_changes_nothing_either_way(project):
    check = replace(checks.fingerprint_check("src/a.py", "", str(project)), approved=True)
    fresh = book_about_a_file(project)
    fresh = fresh.with_entries([replace(fresh.entries["m:stated"], checks=(check,))])
    rotten = verified(fresh)
    project.rename(project.with_name("moved"))
    assert (verified(fresh), verified(rotten)) == (fresh, rotten)


def test_a_passing_check_protects_an_observed_entry(project):
    check = replace(checks.fingerprint_check("src/a.py", "", str(project)), approved=True)
    book = book_about_a_file(project)
    entry = verified(book.with_entries([replace(book.entries["m:tool"], checks=(check,))])).entries["m:tool"]
    assert (entry.state, entry.protected) == ("active", True)


def test_a_result_is_ignored_when_its_entry_changed_meanwhile(project):
    results = look(book := book_about_a_file(project))
    book = book.with_entries(entry.moved("forgotten", day(1)) for entry in book.entries.values())
    assert apply(book, results, day(1)) == book
