"""A machine with one rule, and the ways to ask about its moments."""

import pytest

RULE, NEVER = "Do not force-push; open a new PR instead.", "never git push --force"
AGENTS_SHELL = {"CLAUDE_CODE_ENTRYPOINT": "cli"}


def rule(nightcap, text, *moments, flags=()):
    id_ = nightcap.json("remember", text, *flags)["id"]
    nightcap("when", id_, *moments)
    return id_


def states(nightcap):
    """Each listed moment, with whether it is in force."""
    return {row["moment"]: row["in_force"] for row in nightcap.json("when")}


@pytest.fixture
def guard(nightcap):
    """The id of a rule with one binding moment, and one reminder."""
    nightcap.configure()
    return rule(nightcap, RULE, NEVER, "after git push")
