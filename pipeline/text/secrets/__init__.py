"""The ways of finding a secret. Each yields the spans to remove, in time that grows with the text and no faster."""

Span = tuple[int, int]
REDACTED = "[redacted]"
