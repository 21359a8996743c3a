"""Replaces secrets with `[redacted]` and leaves everything else as it is."""

from pipeline.text.secrets import REDACTED, Span

__all__ = ["REDACTED", "ends_are_clean", "redact"]

_PASSES = 8
# Apart from private keys and tables, no secret lies further than this from the word that gives it away.
_CONTEXT = 600


def redact(text: str) -> str:
    # Compiling the patterns takes longer than many commands do.
    from pipeline.text.secrets.search import secrets

    # One replacement can bring a neighbour within a label's reach. The bound keeps the time linear.
    for number in range(_PASSES):
        before, text = text, _without(text, sorted(secrets(text, again=number > 0)))
        if text == before:
            return text
    return REDACTED


def ends_are_clean(text: str, reach: int) -> bool:
    """True only if `redact` would change nothing within `reach` characters of either end. It skims the middle."""
    head_end = text.find("\n", reach + _CONTEXT)
    tail_start = text.rfind("\n", 0, max(0, len(text) - reach - _CONTEXT))
    if not 0 <= head_end < tail_start or "PRIVATE KEY" in text:
        return False
    from pipeline.text.secrets.search import has_secret_column, secrets

    return not any(secrets(text[:head_end] + text[tail_start:])) and not has_secret_column(text)


def _without(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        if start >= done:
            pieces += text[done:start], REDACTED
        done = max(done, end)
    return "".join([*pieces, text[done:]])
