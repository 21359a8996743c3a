"""The page serves its owner alone, looking changes nothing, and a bad request gets a cause. No browser is needed."""

import html
import re
import shutil
from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin, urlsplit

import httpx

from pipeline.home.paths import Home
from pipeline.store import locks
from tests.conftest import snapshot
from tests.page.conftest import AGENTS_SHELL, MARKUP, VIEWS, id_of


def visitor(address, *, unlock=True):
    parts = urlsplit(address)
    base, origin = urljoin(address, "."), f"http://{parts.netloc}"
    client = httpx.Client(base_url=base, headers={"origin": origin}, follow_redirects=True, trust_env=False, timeout=60)
    assert not unlock or client.get(address).is_success
    return client


def crawl(client):
    pages, waiting = {}, [str(client.base_url.join("overview"))]
    for url in waiting:
        if url not in pages:
            pages[url] = client.get(url)
            links = re.findall(r'(?:href|src)="([^"#]+)', pages[url].text)
            waiting += [link for each in links if "/all/" not in (link := urljoin(url, html.unescape(each)))]
    return pages


def form_value(client, id_):
    return re.search(rf'value="({id_}@\w+)"', client.get(f"purge?entry={id_}").text)[1]


def test_every_link_leads_somewhere_and_looking_writes_nothing(learned, serve, tmp_path):
    learned("remember", MARKUP)
    learned("remember", "The dev server runs on port 3000.", env=AGENTS_SHELL)
    learned.memory_file().write_text(learned.memory_file().read_text() + "- Written by hand.\n")
    shutil.rmtree(learned.home / "index")
    before, address = snapshot(learned.user), serve()
    pages = crawl(client := visitor(address))
    pages |= {view: client.get(urljoin(address, f"/all/{view}")) for view in VIEWS}
    pages["recall"] = client.get("agent?prompt=Conventions")
    assert len(pages) > 30 and [url for url, page in pages.items() if page.status_code != 200] == []
    assert snapshot(learned.user) == before
    assert all("default-src 'none'" in page.headers["content-security-policy"] for page in pages.values())
    everything = "".join(page.text + str(page.url) for page in pages.values()) + (tmp_path / "view.log").read_text()
    assert "Written by hand." in everything and "&lt;b id=" in everything
    assert not any(text in everything for text in ("<b id=", "<img src=x", address.partition("token=")[2]))


def test_only_the_owners_own_page_is_answered(nightcap, serve):
    id_ = nightcap.json("remember", "Use pnpm.")["id"]
    address, other = serve(), serve()
    owner, stranger = visitor(address), visitor(address, unlock=False)
    forget = {"do": "forget", "entry": form_value(owner, id_)}
    refused = [
        stranger.get("entries"),
        stranger.get("entries?token=é"),
        stranger.get("entries?" + urlsplit(other).query),
        stranger.post("entries", data=forget),
        owner.get("entries", headers={"host": "example.com"}),
        *(owner.post("entries", data=forget, headers={"origin": o}) for o in ("", "null", urljoin(other, "/")[:-1])),
    ]
    assert [reply.status_code for reply in refused] == [403] * 4 + [400] + [403] * 3
    assert not any("pnpm" in reply.text for reply in refused)
    owner.get("entries", params=forget)
    assert nightcap.texts() == ["Use pnpm."]
    # One browser, two servers.
    assert owner.get(other).is_success and owner.post("entries", data=forget).is_success
    assert nightcap.texts() == []


def test_from_an_agents_shell_it_has_no_forms_and_takes_none(learned, serve):
    learned("remember", "The dev server runs on port 3000.", env=AGENTS_SHELL)
    client, before = visitor(serve(env=AGENTS_SHELL)), snapshot(learned.user)
    pages = [client.get(view).text for view in (*VIEWS, f"entry?id={id_of(learned, 'pnpm')}")]
    assert all("Read-only" in page and 'name="do"' not in page for page in pages)
    for form in (
        {"do": "add", "text": "Use yarn."},
        {"do": "forget", "entry": id_of(learned, "pnpm")},
        {"do": "doctor"},
    ):
        assert "only the owner" in client.post("entries", data=form).text
    assert snapshot(learned.user) == before


def test_a_bad_request_gets_its_cause_and_keeps_what_was_typed(nightcap, serve):
    id_ = nightcap.json("remember", "Use pnpm.")["id"]
    client = visitor(address := serve())
    for view in ("entries?from=²&state=x", "entries?from=999", "review?n=" + "9" * 5000, "agent?agent=os", "purge"):
        assert client.get(view).is_success
    for view, cause in {
        "entry?id=m:nope": "No entry has",
        "nope": "no such page",
        "no/such/page": "no such page",
        "../gone/review": "No project",
    }.items():
        assert (reply := client.get(view)).status_code == 404 and cause in reply.text
    long = client.post("add", data={"do": "add", "text": "word " * 3000})
    assert long.status_code == 400 and "at most" in long.text and "word " * 3000 in long.text
    assert "No entry was chosen" in client.post("entries", data={"do": "forget"}).text
    assert "nothing that the page can do" in client.post("entries", data={"entry": form_value(client, id_)}).text
    assert client.post("entries", data={"do": "forget", "entry": id_}).status_code == 409
    assert "cannot be used" in nightcap("view", "--port", urlsplit(address).port, code=2).stderr
    nightcap.home.joinpath("config.toml").write_text("[broken")
    reply = client.post("add", data={"do": "add", "text": "Sign tags."})
    assert "config.toml" in reply.text and "Sign tags." in reply.text


def test_a_refused_form_keeps_its_ticks_and_lends_its_wording_to_no_other_entry(nightcap, serve):
    gone, other = (nightcap.json("remember", text, env=AGENTS_SHELL)["id"] for text in ("Sign tags.", "Use pnpm."))
    client = visitor(serve())
    shown = form_value(client, gone)
    reply = client.post("entries?state=waiting", data={"do": "move", "entry": shown})
    assert re.findall(r'value="(m:\w+)@[^>]+ checked>', reply.text) == [gone]
    nightcap("review", "reject", gone)
    reply = client.post("review", data={"do": "approve", "entry": shown, "text": "Sign every tag."})
    assert reply.status_code == 409 and other in reply.text and "<pre>Sign every tag.</pre>" in reply.text
    assert re.findall(r">([^<]*)</textarea>", reply.text) == ["Use pnpm."]


def test_right_after_a_first_run_old_sessions_are_plotted_and_no_repeat_is_said_to_have_stopped(nightcap, serve):
    nightcap.configure(max_age_days=365)
    now = datetime.now(UTC)
    for ago in (100, 98):
        nightcap.session(f"s{ago}", "Always use pnpm in this repo.", at=now - timedelta(days=ago))
    nightcap("run")
    page = (client := visitor(serve())).get("overview").text
    assert "only just learned" in page and "None since" not in page
    assert re.findall(r'<circle cx="([\d.]+)%', page) == ["4.0", "96.0"]
    assert '<b>Learned</b> <span class="number">1<' in page
    page = client.get("../all/agent").text
    assert "Nothing yet" not in page and "In a project, agents get more" in page


def test_history_tells_a_rewording_once_and_an_agents_proposal_as_the_agents(nightcap, serve):
    nightcap("edit", nightcap.json("remember", "Use pnpm.")["id"], "Use pnpm 9.")
    nightcap("forget", old := nightcap.json("remember", "Deploy on Mondays.")["id"])
    nightcap("remember", "Deploy on Fridays.", "--replaces", old, env=AGENTS_SHELL)
    page = (client := visitor(serve())).get("history").text
    assert page.count("Use pnpm 9.") == page.count("An agent proposed") == 1 and page.count("You added") == 2
    page = client.get("review").text
    assert "Like one that was forgotten" in page and "and replace" not in page and "Keep both" not in page


def test_the_removal_of_a_check_can_be_undone_at_once(nightcap, serve):
    id_ = nightcap.json("remember", "Use pnpm.", "--check", "test -f pnpm-lock.yaml")["id"]
    client, view = visitor(serve()), f"entry?id={id_}"
    name = re.search(r'name="name" value="(\w+)"', client.get(view).text)[1]
    page = client.post(view, data={"do": "remove-check", "entry": form_value(client, id_), "name": name}).text
    assert "pnpm-lock" not in nightcap("show", id_).stdout
    client.post(view, data={"do": "undo", "change": re.search(r'name="change" value="(\w+)"', page)[1]})
    assert "pnpm-lock" in nightcap("show", id_).stdout


def test_it_works_while_a_run_is_going(nightcap, serve):
    id_ = nightcap.json("remember", "Use pnpm.")["id"]
    client = visitor(serve())
    with locks.running(Home(nightcap.home)):
        assert all(client.get(view).is_success for view in VIEWS)
        assert client.post("entries", data={"do": "pin", "entry": form_value(client, id_)}).is_success
        assert "Another run" in client.post("entries", data={"do": "purge", "entry": form_value(client, id_)}).text
    assert nightcap.json("show", id_)["pinned"]


def test_with_no_home_each_view_is_shown_and_none_is_made(nightcap, serve):
    client = visitor(address := serve(cwd=nightcap.user))
    assert "/all/overview" in address and "nightcap run" in client.get("overview").text
    assert all(client.get(view).is_success for view in VIEWS) and not nightcap.home.exists()


def test_the_demo_needs_no_setup_calls_no_model_and_leaves_nothing(nightcap, models, serve, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    before = snapshot(nightcap.user)
    client = visitor(serve("--demo", env={"TMPDIR": str(scratch)}))
    assert re.search(r"(?s)<b>4</b> sessions.{0,200}changelog", client.get("repeats").text)
    assert "Would replace" in client.get("review").text and "--force origin staging" in client.get("moments").text
    assert "with 7 entries" in (page := client.get("agent").text) and "did not fit" not in page
    assert "Sign tags." in client.post("add", data={"do": "add", "text": "Sign tags."}).text
    serve.process.terminate()
    assert serve.process.wait() == 0 and not any(scratch.iterdir())
    assert snapshot(nightcap.user) == before and not models.requests
