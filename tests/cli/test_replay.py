"""`nightcap replay`."""

from collections import Counter


def test_replay_tells_the_demo_story_and_leaves_no_home(nightcap):
    replay = nightcap.json("replay")
    assert {step["agent"] for step in replay["steps"]} == {"codex", "claude", "hermes", "messages"}
    states = Counter(entry["state"] for entry in replay["entries"])
    assert (states["superseded"], states["archived"]) == (1, 1)
    assert {"convention", "pitfall", "habit"} <= {e["kind"] for e in replay["entries"] if e["state"] == "active"}
    assert ["harbor" in item["text"] for step in replay["steps"] for item in step["recalled"]] == [True]
    assert not nightcap.home.exists()
