"""The owner's tasks, done in real Chromium."""

import os
import shutil
import socket
from functools import cache
from threading import Thread
from urllib.parse import urljoin, urlsplit

import pytest
import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from pipeline.app import App
from pipeline.home.paths import Home
from pipeline.page.server import Site
from pipeline.page.views import opening_place
from tests.conftest import day, snapshot
from tests.page.conftest import AGENTS_SHELL, MARKUP, VIEWS, id_of
from tests.scripted import output

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(
    not (CHROMIUM or os.environ.get("REQUIRE_BROWSER")), reason="the page's browser tests need `chromium` on the PATH"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def window():
    """One with scripts and one without, shared because each takes seconds to open."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])

        @cache
        def opened(script):
            page = browser.new_page(java_script_enabled=script)
            page.on("pageerror", lambda error: opened.errors.append(error))
            page.on("console", lambda said: "Content Security" in said.text and opened.errors.append(said.text))
            return page

        yield opened


@pytest.fixture
def address(nightcap):
    """Of a server in this process, which saves each test seconds of imports."""
    site = Site(App(Home(nightcap.home), agent=None), str(nightcap.project), demo=False)
    server = uvicorn.Server(uvicorn.Config(site.application(), log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := Thread(target=server.run, args=[[listener]])).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{opening_place(site.app, site.folder)}/?token={site.token}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def open_page(window, address):
    """With no script unless it is asked for, since the forms must work without."""
    window.errors = []

    def open_(view, start=address, script=False):
        (page := window(script)).set_viewport_size({"width": 1280, "height": 800})
        page.goto(urljoin(start, view) + "?&"["?" in view] + urlsplit(start).query)
        assert "token" not in page.url
        return page

    yield open_
    assert window.errors == []


def go(page, view):
    page.goto(urljoin(page.url, view))


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def key(page, letter):
    with page.expect_navigation():
        page.keyboard.press(letter)


def test_an_entry_is_added_reworded_pinned_moved_forgotten_and_restored(nightcap, open_page):
    page = open_page("add")
    page.get_by_label("Wording").fill(MARKUP)
    press(page, "Add")
    expect(page.locator("h1")).to_have_text(MARKUP.replace("`", ""))
    assert page.locator("#price, main img").count() == 0 and nightcap.texts() == [MARKUP]
    page.get_by_text("Reword or move it").click()
    page.get_by_label("Wording").fill("Zeige Preise in €.")
    press(page, "Save wording")
    expect(page.locator("section", has_text="Earlier wordings")).to_contain_text("Always wrap prices")
    press(page, "Undo")
    expect(page.locator("h1")).to_contain_text("Always wrap prices")
    press(page, "Pin")
    page.get_by_text("Reword or move it").click()
    page.get_by_label("To project").select_option(label="All projects")
    page.get_by_label("To topic").fill("Money")
    press(page, "Move")
    assert [(e["scope"], e["topic"], e["pinned"]) for e in nightcap.json("list")] == [("global", "Money", True)]
    press(page, "Forget")
    assert nightcap.texts() == []
    go(page, "entries?state=forgotten")
    page.get_by_label("Choose: Always wrap").check()
    press(page, "Restore")
    assert nightcap.texts() == [MARKUP]


def test_several_are_found_forgotten_brought_back_from_the_history_and_erased(nightcap, open_page):
    for text in ("Deploy with harbor.", "Deploy on Mondays.", "Use pnpm."):
        nightcap("remember", text)
    page = open_page("entries", script=True)
    page.keyboard.press("/")
    page.keyboard.type("deploy")
    key(page, "Enter")
    page.get_by_role("button", name="Choose all").click()
    press(page, "Forget")
    assert nightcap.texts() == ["Use pnpm."]
    go(page, "history")
    press(page, "Undo")
    expect(page.locator("section", has_text="You forgot")).to_contain_text("taken back")
    go(page, "entries")
    page.get_by_label("Choose: Deploy with harbor.").check()
    press(page, "Erase…")
    assert len(nightcap.texts()) == 3
    press(page, "Erase for good")
    assert nightcap.texts() == ["Deploy on Mondays.", "Use pnpm."]
    go(page, "history")
    assert "harbor" not in page.content() and not any(b"harbor" in data for data in snapshot(nightcap.home).values())


def test_a_form_made_stale_elsewhere_overwrites_nothing_and_keeps_what_was_typed(nightcap, open_page):
    id_ = nightcap.json("remember", "Use pnpm.")["id"]
    page = open_page(f"entry?id={id_}")
    nightcap("edit", id_, "Use pnpm 9.")
    page.get_by_text("Reword or move it").click()
    page.get_by_label("Wording").fill("Use yarn.")
    press(page, "Save wording")
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was shown")
    expect(page.get_by_role("alert")).to_contain_text("Use yarn.")
    assert nightcap.texts() == ["Use pnpm 9."]


def test_review_is_done_from_the_keyboard_with_rivals_side_by_side(nightcap, open_page):
    old = nightcap.json("remember", "The dev server runs on port 9000.")["id"]
    nightcap("remember", "The dev server runs on port 3000.", "--replaces", old, env=AGENTS_SHELL)
    for text in ("Sign tags.", "Squash commits.", "Write a changelog."):
        nightcap("remember", text, env=AGENTS_SHELL)
    page = open_page("review", script=True)
    first, _, _, _ = (item["text"] for item in nightcap.json("review"))
    key(page, "r")
    assert len(nightcap.json("review")) == 3
    key(page, "u")
    expect(page.locator(".sides")).to_contain_text(first)
    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Rebase, and break nothing.")
    page.keyboard.press("Tab")
    key(page, "Enter")
    page.get_by_role("button", name="Choose all").click()
    press(page, "Approve chosen")
    new, rival = (side.bounding_box() for side in page.locator(".sides > *").all())
    assert new["y"] == rival["y"] and "port 9000" in page.locator(".sides").inner_text()
    key(page, "a")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    kept = {"Sign tags.", "Squash commits.", "Write a changelog."} - {first}
    assert set(nightcap.texts()) == {*kept, "Rebase, and break nothing.", "The dev server runs on port 3000."}


def test_the_owner_sees_repeats_quotes_and_recall_and_takes_back_a_replacement(learned, open_page):
    page = open_page("repeats")
    expect(page.locator(".repeats li")).to_contain_text(["3 sessions"])
    expect(page.locator(".repeats li")).to_contain_text(["1 since it was learned"])
    page.get_by_role("link", name="Always use pnpm").click()
    expect(page.locator("figcaption")).to_contain_text(["You, 2 Mar 2026", "You, 3 Mar 2026", "You, 10 Mar 2026"])
    go(page, "agent")
    assert page.locator("pre").text_content() == learned.context()
    page.get_by_label("Try a prompt").fill("Conventions")
    press(page, "Recall")
    assert page.locator("pre").first.text_content().strip() == learned("recall", "Conventions").stdout.strip()
    go(page, "overview")
    press(page, "Take back")
    assert learned.json("show", id_of(learned, "8000"))["state"] == "active"
    go(page, "health")
    press(page, "Try hooks and sources too")
    expect(page.get_by_text("3 sessions in")).to_be_visible()


def test_a_moment_is_approved_or_set_beside_its_back_test(nightcap, open_page):
    nightcap.configure()
    calls = [output("ok", command) for command in ("git push --force origin x", "git commit -m x", "ls")]
    nightcap.session("a", "Ship it.", *calls, "Never run `git push --force`.")
    nightcap.run(day(1))
    page = open_page("moments")
    expect(page.locator(".moment")).to_contain_text("git push --force origin x")
    press(page, "Put in force")
    page.get_by_role("link", name="Never run").first.click()
    for moment, said in (("whenever", "is not a moment"), ("before git commit", "Matches 1 of 3 past calls")):
        page.get_by_label("New moment").fill(moment)
        press(page, "Try on past calls")
        expect(page.locator("#moments > :last-child")).to_contain_text(said)
    assert len(nightcap.json("when")) == 1
    press(page, "Put in force")
    assert [item["in_force"] for item in nightcap.json("when")] == [True, True]
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(page.locator("#notice")).to_be_focused()
    press(page, "Remove")
    assert [item["moment"] for item in nightcap.json("when")] == ["before git commit"]


def test_a_procedure_is_shown_as_ordered_steps_and_edited_as_lines(nightcap, open_page):
    text = "To release:\n1. Run `make test`.\n2. Tag it."
    page = open_page("entry?id=" + nightcap.json("remember", text)["id"])
    page.get_by_text("Reword or move it").click()
    expect(page.get_by_label("Wording")).to_have_value(text)
    page.get_by_label("Wording").fill(text + "\n3. Push the tag.")
    press(page, "Save wording")
    expect(page.locator("ol").first.locator("li")).to_have_text(["Run make test.", "Tag it.", "Push the tag."])
    assert nightcap.texts() == [text + "\n3. Push the tag."]


def test_every_view_is_accessible_in_light_and_dark_and_fits_a_narrow_window(open_page, serve):
    page, axe, faults = open_page("entries", serve("--demo"), script=True), Axe(), []
    entry = page.get_by_role("link", name="port 9000").get_attribute("href")
    views = (*VIEWS, entry + "&try=after+make", entry.replace("entry?id", "purge?entry"), "nope")

    def check(view):
        page.evaluate(axe.axe_script)
        for scheme, width, options in (
            ("light", 1280, {"resultTypes": ["violations"]}),
            ("dark", 360, {"runOnly": ["color-contrast"]}),
        ):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
            faults.extend((view, scheme, fault["id"], fault["nodes"][0]["html"]) for fault in found)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, view

    for view in views:
        go(page, view)
        check(view)
    go(page, entry)
    press(page, "Forget")
    check("a notice")
    assert faults == []
