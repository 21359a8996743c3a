"""Times our own parsers and patterns on their worst inputs, at one size and at ten times that size."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.figure import Figure, Settings
from benchmarks.synthetic import NOW
from pipeline.agents import NAMES, reader_of
from pipeline.extract.digest import digest_turns
from pipeline.memory import markdown
from pipeline.text import clean, redact, words
from pipeline.transcripts import prompt, typed
from pipeline.transcripts.session import Turn

PASTES = (
    *(" ", "\n", "<li>", "<li>\n", "<a ", "<skill>", "<nightcap-memory>", "```\n", "---\n", '"', 'says "', "- ", "[m:"),
    *("here is the log:\n", "password ", "password: ", "| a ", "a", "a.", "9", "<!--\n", "\\", "密码"),
)
# Faster than this, a time is mostly noise.
_FLOOR = 0.002


def _split_prompts(text: str) -> None:
    for name in NAMES:
        prompt.split_prompt(text, reader_of(name).MARKUP)


def _digest(text: str) -> None:
    failed = Turn("tool", text, NOW, "2", "shell", text, 1, failed=True)
    digest_turns([Turn("assistant", text, NOW, "1"), failed, Turn("user", text, NOW, "3")])


PARSERS: dict[str, Callable[[str], object]] = {
    "prompts": _split_prompts,
    "pastes": typed.split,
    "redaction": redact.redact,
    "cleaning": clean.fold,
    "words": lambda text: (words.sentences(text), words.tokens(text)),
    "digest": _digest,
    "MEMORY.md": markdown.parse,
}


def _seconds(parse: Callable[[str], object], repeats: int, paste: str, size: int) -> float:
    def once(attempt: int) -> float:
        # Another text each time, since some results are cached.
        text, start = f"see {attempt}\n{paste * (size // len(paste))}x", time.process_time()
        parse(text)
        return time.process_time() - start

    return max(_FLOOR, min(map(once, range(repeats))))


def growth(settings: Settings) -> Iterator[Figure]:
    small = settings.scaled(20_000)
    for name, parse in PARSERS.items():
        seconds = partial(_seconds, parse, settings.repeats)
        pairs = [(seconds(paste, 10 * small), seconds(paste, small)) for paste in PASTES]
        yield Figure(
            f"Ten times the paste, worst of {len(PASTES)}: {name}", *max(pairs, key=lambda p: p[0] / p[1]), "s", 15
        )
