"""What a prompt, a question or a failed command brings."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Memory
from pipeline.recall import common_words
from pipeline.recall.choice import Recallable, render
from pipeline.recall.terms import COMMON_WORDS, terms, weight
from pipeline.recall.triggers import error_words, occurs, passages
from tests.conftest import day
from tests.recall.conftest import INVOICES

HARBOR = "Always deploy staging with the harbor script."


def recall_lessons(home, cwd, output):
    return render(Recallable(home, cwd).for_failure(output))


@pytest.mark.parametrize(
    "text", ["a customer says the invoice total is off by a cent", "what did we decide about credit notes?", "billing"]
)
def test_a_topic_comes_whole_and_alone(published, text):
    published.add(*INVOICES, topic="Billing")
    published.crowd()
    found = published.recall(text)
    assert all(line in found for line in INVOICES) and "svc" not in found


@pytest.mark.parametrize(
    "text", ["", "thanks, commit it", "continue", "why is the footer blue?", "fix the tests", "谢谢"]
)
def test_most_prompts_bring_nothing(published, text):
    published.add(*INVOICES, topic="Invoices")
    published.add(HARBOR, "Write commit messages in the imperative.")
    assert published.recall(text) == ""


@pytest.mark.parametrize("topic", ["", "Notes", "Everything else"])
def test_a_catch_all_heading_gives_only_the_entry_that_matches(published, topic):
    published.crowd(topic=topic)
    published.add(HARBOR, topic=topic)
    found = published.recall("please deploy this branch to staging")
    assert HARBOR in found and found.count("[m:") == 1


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("deploy this to staging", "harbor"),
        ("what did we decide about commits?", "imperative"),
        ("commits", "imperative"),
        ("The PDF shows another amount than the ledger for some invoices, can you find out why", "half-cents"),
    ],
)
def test_a_memory_of_three_entries_works(published, text, wanted):
    published.add(HARBOR, INVOICES[0], "Write commit messages in the imperative.")
    assert wanted in published.recall(text) and published.recall(text).count("[m:") == 1


def test_entries_about_one_name_in_the_code_come_together(published):
    published.add("`pick_slot` skips locked shelves.", "Ties in pickSlot go to the lowest aisle.", HARBOR)
    assert published.recall("pick_slot returns locked shelves, so the forklift waits for ages").count("[m:") == 2


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("客户说发票的总额差了一分钱，帮我看一下", "发票"),
        ("我们关于数据库迁移是怎么决定的？", "迁移"),
        ("把这个分支部署到预发布环境", "预发布"),
        ("請求書の合計金額が1円ずれていると言われました", "請求書"),
        ("キャッシュが古いままなので直してください", "キャッシュ"),
        ("Warum stimmt die Rechnung beim Runden nicht?", "Rechnungen"),
        ("почему миграция не откатывается?", "Миграции"),
        ("登录页面的按钮为什么是蓝色的？", None),
        ("ログイン画面のボタンの色を変えてください", None),
        ("在庫がマイナスになっている", "在庫"),
        ("修改一下这个文件里的代码，然后运行", None),
        ("ありがとうございます、続けてください", None),
    ],
)
def test_other_languages_work(published, text, wanted):
    published.add(
        "发票总额的半分一律向下取整，与总账保持一致。",
        "数据库迁移必须可以回滚。",
        "生成的代码文件统一放在 gen 目录。",
        "在庫は出荷時に減らす。",
        "部署预发布环境时使用 harbor 脚本。",
        "請求書の金額は切り捨てで計算してください。",
        "設定を変えたらキャッシュを削除すること。",
        "Rechnungen immer auf ganze Cent nach unten runden.",
        "Миграции должны откатываться без потери данных.",
    )
    found = published.recall(text)
    assert found.count("[m:") == bool(wanted) and (wanted or "") in found


def test_search_words_find_an_entry_and_are_never_shown(published):
    published.add(*INVOICES, topic="Invoices", search_words=("overcharged", "penny"))
    found = published.recall("they were overcharged by a penny")
    assert INVOICES[1] in found and "penny" not in found + published.summary()


def test_global_entries_are_recalled_unless_the_project_overrides_them(published):
    shared = published.add(HARBOR, everywhere=True)
    assert HARBOR in published.recall("deploy to staging")
    published.add("Here, deploy staging with kamal.", overrides=(shared,))
    assert "kamal" in published.recall("deploy to staging") and HARBOR not in published.recall("deploy to staging")


@pytest.mark.parametrize(
    "fields",
    [
        *({"state": state} for state in ("superseded", "forgotten", "stale", "sighted", "proposed", "competing")),
        {"state": "dismissed"},
        {"state": "archived", "cause": "audit"},
        {"authority": "inferred"},
    ],
)
def test_what_is_not_current_or_not_borne_out_is_never_recalled(published, fields):
    published.add(HARBOR, trigger="harbor: no such target", **fields)
    assert published.recall("deploy staging") == published.recall("harbor: no such target") == ""


def test_a_dropped_entry_is_recalled_with_its_age(published):
    published.add(HARBOR, state="archived", cause="unused", since=day(40_000))
    assert f"(unused for 40000 days, so it may be out of date) {HARBOR}" in published.recall("deploy staging")
    assert HARBOR not in published.summary()


@pytest.mark.parametrize(
    ("trigger", "same", "other"),
    [
        (
            "ModuleNotFoundError: No module named 'shop'",
            "Traceback\nE   \x1b[31mModuleNotFoundError\x1b[0m: No module named 'shop'\n1 error",
            "ModuleNotFoundError: No module named 'yaml'\n\n\ncollected 0 items\nin /home/dev/shop",
        ),
        (
            "cannot lock /tmp/x81/build.lock: held by pid 4121 for 3.2s",
            "cannot lock /tmp/k07/build.lock:\n  held by pid 77 for 19s",
            "cannot lock /tmp/x81/index.lock: permission denied",
        ),
        ("त्रुटि: काम नहीं मिला", "लॉग\nत्रुटि: काम नहीं मिला।", "त्रुटि: कम नहीं मिला"),
        ("error[E0502]: cannot borrow", "error[E0502]: cannot borrow `v`", "error[E0499]: cannot borrow `v`"),
    ],
)
def test_a_lesson_comes_for_its_own_error_only(published, trigger, same, other):
    published.add("Prepare with `make setup` first.", authority="tool", kind="pitfall", trigger=trigger)
    published.add(HARBOR, kind="pitfall")
    for found in (recall_lessons(published.home, published.cwd, "ok\n" * 50_000 + same), published.recall(same)):
        assert "make setup" in found and HARBOR not in found
    assert recall_lessons(published.home, published.cwd, other) == ""


def test_an_error_that_an_entry_quotes_calls_for_it(published):
    published.add('If the tests fail with "database is locked", stop the dev server.')
    assert "dev server" in recall_lessons(published.home, published.cwd, "sqlite3.OperationalError: database is locked")


@pytest.mark.parametrize("damage", [b"", b"\xff{", None])
def test_a_damaged_or_outdated_index_is_written_again(published, damage):
    published.add(HARBOR)
    published.recall("staging")
    (index,) = published.home.root.glob("index/shop-*")
    if damage is not None:
        index.write_bytes(index.read_bytes().partition(b"\n")[0] + b"\n" + damage)
    else:
        published.add(HARBOR, state="forgotten")
    assert (HARBOR in published.recall("staging")) == (damage is not None)


def test_an_index_of_an_earlier_release_is_written_again(published):
    published.add(HARBOR)
    published.recall("staging")
    (index,) = published.home.root.glob("index/shop-*")
    stamp, fields = index.read_text().splitlines()
    earlier = {name: value for name, value in json.loads(fields).items() if name != "common"} | {"holding": {}}
    index.write_text(f"[5,{stamp.partition(',')[2]}\n{json.dumps(earlier)}\n")
    assert HARBOR in published.recall("deploy staging")


def test_lines_in_the_first_format_are_summarised_and_recalled(published):
    published.add(HARBOR)
    row = {"id": "m:aaaaaa", "heading": "## Conventions", "text": f"- {HARBOR} [m:aaaaaa stated 2026-03-02]"}
    row |= {"tokens": 25, "heading_tokens": 5, "tier": 1, "used": 0, "hides": []}
    header = {"generated": 1, "memory": 1, "max_tokens": 5000, "include_inferred": False}
    (published.home.folder(published.scope) / "summary.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(row)}\n")
    assert row["text"] in published.summary() and row["text"] in published.recall("deploy staging")


def test_the_command_and_the_api_agree_and_a_forgotten_entry_leaves_the_index(nightcap):
    id_ = nightcap.json("remember", HARBOR)["id"]
    assert "harbor" in "".join(path.read_text() for path in nightcap.home.glob("index/*"))
    text = nightcap("recall", "deploy", "to", "staging").stdout
    assert id_ in text and text == Memory(nightcap.home).recall("deploy to staging", nightcap.project)
    assert nightcap.json("recall", "staging")["ids"] == [id_]
    assert nightcap("recall", "staging", "--cwd", nightcap.user).stdout == ""
    nightcap("forget", id_)
    assert "harbor" not in "".join(path.read_text() for path in nightcap.home.glob("index/*"))


def test_the_table_of_common_words_matches_the_stemmer():
    assert Path(COMMON_WORDS).read_text(encoding="utf-8") == common_words.table()


@given(st.text(max_size=60))
def test_any_text_has_terms_of_some_weight_and_is_its_own_error(text):
    assert all(0 < weight(term, {}) <= 1.5 for term in terms(text))
    line = " ".join(text.split())
    assert not error_words(line) or occurs(error_words(line), passages(f"before\n{line}\nafter"))
