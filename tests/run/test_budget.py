"""A run keeps to the day's budget, and later runs do the rest."""

from tests.conftest import changes, day, outcomes, snapshot
from tests.scripted import RULE


def test_the_budget_takes_the_newest_first_and_the_rest_on_later_days(nightcap, models):
    models.use(budget={"daily_tokens": 12_000})
    for number in range(20):
        nightcap.session(f"s{number:02}", "hello", at=day(0, number / 10))
    first = outcomes(nightcap.run(day(1)))
    assert first["s19"] == "empty" and first["s00"] == "skipped"
    nightcap.run(day(1, 1))
    status = nightcap.json("status", "--now", day(1).isoformat())
    assert 0 < status["today"]["input_tokens"] + status["today"]["output_tokens"] <= 12_000
    assert [(row["phase"], row["model"]) for row in status["spend"]] == [("extract", "openai/small")]
    for number in range(2, 5):
        nightcap.run(day(number))
    assert len(models.requests) == 20


def test_a_small_budget_keeps_publishing(nightcap, models):
    models.use(budget={"daily_tokens": 12_000})
    rules = [f"Always deploy service{n} with the flag --zone{n}." for n in range(60)]
    models.learns(*rules)
    for number, rule in enumerate(rules):
        nightcap.session(f"s{number}", rule, at=day(0, number / 10))
    added = ["added" in changes(nightcap.run(day(number))) for number in (1, 2, 3, 4)]
    assert any(added[:2]) and any(added[2:])


def test_a_session_larger_than_a_days_budget_is_read_over_several_days(nightcap, models):
    models.use(budget={"daily_tokens": 20_000})
    nightcap.session("long", *(f"Question {n}: " + "what about the cart total " * 100 for n in range(45)))
    assert [outcomes(nightcap.run(day(number)))["long"] for number in (1, 2, 3, 4)].count("empty") == 1


def test_a_dry_run_prices_the_work_and_touches_nothing(nightcap, models):
    models.use({"model": "openai/gpt-5.4-mini"})
    nightcap.session("one", RULE)
    before = snapshot(nightcap.user)
    report = nightcap.run(day(1), "--dry-run")
    assert report["sessions"][0]["due"] and report["spend"]["usd"] > 0
    assert not models.requests and snapshot(nightcap.user) == before
