"""Sessions built in memory, for tests of what is learned from commands."""

from pipeline.extract.candidates import UnreadSession
from pipeline.transcripts.session import Session, Turn
from tests.conftest import START


def ran(command, exit_code=0, output="", tool="shell"):
    return {"speaker": "tool", "text": output, "tool": tool, "command": command, "exit_code": exit_code}


def edited(path="src/app.py"):
    return ran(path, None, "", "Edit")


def answered(text):
    return {"speaker": "assistant", "text": text}


def turns(*rows, name="s"):
    """A row is what the person typed, or one of the above."""
    rows = [{"speaker": "user", "text": row} if isinstance(row, str) else row for row in rows]
    return tuple(
        Turn(at=START, key=f"{name}{n}", failed=bool(row.get("exit_code")), **row) for n, row in enumerate(rows)
    )


def unread(*rows, name="s"):
    made = turns(*rows, name=name)
    return UnreadSession(name, Session(name, "messages", made), made, "/shop", "shop")
