"""Reads what Codex's tools gave back: a command's outcome, a script's, and the answers to a question."""

import re
from collections.abc import Iterator

from pipeline.transcripts.answers import GivenAnswer, answer_to
from pipeline.transcripts.values import Record, embedded, integer, mapping, sequence, string

_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.M)
_COMMAND_KEY = re.compile(r"""[{,]\s*+["']?cmd["']?\s*+[:,}]""")
# A JavaScript string that is a whole value, with nothing added to it or put into it.
_LITERAL = re.compile(r"""\s*+("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\$]|\\.|\$(?!\{))*+`)\s*+[,}]""", re.S)
_ESCAPE = re.compile(r"\\(.)", re.S)
_NOTE, _FILLER = "user_note: ", "None of the above"
_REPLY_TAG = "send_user_message_question_reply"


def outcome(text: str) -> tuple[str, int | None]:
    """The output and the exit code, which is read only from the part that Codex wrote."""
    if text.startswith('{"output"'):
        wrapped = mapping(embedded(text))
        return string(wrapped.get("output")) or text, integer(mapping(wrapped.get("metadata")).get("exit_code"))
    end = text.find("\nOutput:", 0, 500)
    code = _EXIT_CODE.search(text, 0, end) if end > 0 else None
    return (text[end + len("\nOutput:\n") :], int(code[1])) if code else (text, None)


def script_command(script: str) -> str:
    """The shell command that a script runs, if it runs just one and spells it out."""
    keys = list(_COMMAND_KEY.finditer(script))
    if len(keys) != 1 or script.count("tools.exec_command(") != 1:
        return ""
    if not (literal := _LITERAL.match(script, keys[0].end())):
        return ""
    return string(embedded(literal[1])) or _ESCAPE.sub(
        lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), literal[1][1:-1]
    )


def script_outcome(text: str) -> tuple[str, int | None]:
    """What the script printed. A script completes whatever its command did, so only a printed result has a code."""
    header, found, printed = text.partition("\nOutput:")
    if not (found and header.startswith("Script completed")):
        return text, None
    result = mapping(embedded(printed))
    if isinstance(result.get("output"), str):
        return result["output"], integer(result.get("exit_code"))
    return printed.strip(), None


def answers(questions: list[Record], output: str) -> Iterator[GivenAnswer]:
    replies = mapping(mapping(embedded(output)).get("answers"))
    for question in questions:
        yield from _answer(question, sequence(mapping(replies.get(string(question.get("id")))).get("answers")))


def later_answers(questions: dict[str, Record], message: str) -> list[GivenAnswer] | None:
    """The answers in a message that the app sent for questions left open, or None for any other message."""
    if not (message := message.strip()).startswith(f"<{_REPLY_TAG}>"):
        return None
    listed = embedded(message.removeprefix(f"<{_REPLY_TAG}>").removesuffix(f"</{_REPLY_TAG}>"))
    found: list[GivenAnswer] = []
    for reply in map(mapping, sequence(listed) or [listed]):
        given = reply.get("answer")
        found += _answer(questions.get(string(reply.get("question")), {}) | reply, sequence(given) or [given])
    return found


def _answer(question: Record, replies: list[object]) -> Iterator[GivenAnswer]:
    if not (question.get("isSecret") or question.get("is_secret")):
        yield answer_to(question, (string(reply).removeprefix(_NOTE) for reply in replies if reply != _FILLER))
