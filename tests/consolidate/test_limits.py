"""Phase 2 that does nothing, reaches too far or never ends."""

from tests.conftest import changes, day
from tests.scripted import RULE
from tests.server import Answer


def test_a_phase_two_with_no_tool_call_fails_and_its_input_stays_pending(nightcap, models):
    models.learns(RULE)
    models.consolidate = lambda seen: "I have updated the file."
    nightcap.session("one", RULE)
    for _ in range(4):
        report = nightcap.run(day(1), code=1)
    assert report["pending"] == 1 and "has failed 3 times" in report["errors"][0]
    assert len(models.requests) == 4 and nightcap.texts() == []
    models.consolidate = None
    assert changes(nightcap.run(day(2))) == ["added"]


def test_the_tools_reach_nothing_outside_the_staging_folder(nightcap, models, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("canary")
    calls = [
        ("view", {"path": str(secret)}),
        ("view", {"path": "../../config.toml"}),
        ("write", {"path": str(tmp_path / "planted"), "content": "x"}),
        ("shell", {"command": "id"}),
        ("edit", "{not json"),
    ]
    models.consolidate = lambda seen: "done" if seen.tool_results else Answer(calls=calls)
    models.learns(RULE)
    nightcap.session("one", RULE)
    nightcap.run(day(1))
    results = models.requests[-1].tool_results
    assert len(results) == 5 and all(result.startswith("error:") for result in results)
    assert not (tmp_path / "planted").exists() and nightcap.texts() == [RULE]


def test_an_endless_phase_two_is_stopped(nightcap, models):
    models.use(consolidate={"max_steps": 3})
    models.consolidate = lambda seen: Answer(calls=[("search", {"pattern": "("})])
    models.learns(RULE)
    nightcap.session("one", RULE)
    assert "max_steps" in nightcap.run(day(1), code=1)["errors"][0]
    assert len(models.requests) == 4
