"""Times our own parsers and patterns on their worst inputs."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from benchmarks.figure import Figure, Settings, require
from benchmarks.machine import Machine, Timed, fastest
from benchmarks.synthetic import NOW, WORDS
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
CREDENTIAL_WORDS = (
    *(["password "], ["password: "], ["api_key="], ["密码"]),
    ["password ", "token ", "secret ", "key ", "login ", "user ", "pin ", "auth ", "is ", "admin\n", "pw, ", "1234 "],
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


def _seconds(parse: Callable[[str], object], repeats: int, paste: str, small: int) -> tuple[float, float]:
    """For ten times the size, and for the size itself. The best of short tries would be luck, so ten are one try."""

    def mean(attempt: int, size: int, times: int) -> float:
        # Another text each time, since some results are cached.
        texts = [f"see {attempt} {number}\n{paste * (size // len(paste))}x" for number in range(times)]
        start = time.process_time()
        for text in texts:
            parse(text)
        return max(_FLOOR, (time.process_time() - start) / times)

    tries = [(mean(attempt, 10 * small, 1), mean(attempt, small, 10)) for attempt in range(repeats)]
    return min(large for large, _ in tries), min(tenth for _, tenth in tries)


def growth(settings: Settings) -> Iterator[Figure]:
    small = settings.scaled(20_000)
    for name, parse in PARSERS.items():
        pairs = [_seconds(parse, 2 * settings.repeats, paste, small) for paste in PASTES]
        yield Figure(
            f"Ten times the paste, worst of {len(PASTES)}: {name}", *max(pairs, key=lambda p: p[0] / p[1]), "s", 15
        )


def credentials(settings: Settings) -> Iterator[Figure]:
    machine, size, secret = Machine(settings.folder), settings.scaled(200_000), "Xk9fLq2vTb7w"

    def digest(words: list[str]) -> Timed:
        paste = "".join(Random(0).choices(words, k=size)).encode()[:size].decode(errors="ignore")
        message = {"role": "user", "content": f"{paste}\nDB_PASSWORD={secret}"}
        (machine.transcripts / "paste.jsonl").write_text(json.dumps(message), encoding="utf-8")
        done = machine.nightcap("digest", machine.transcripts, "--json")
        require(b"[redacted]" in done.stdout and secret.encode() not in done.stdout, "the password was not redacted")
        return done

    pastes = ([f"{word} " for word in WORDS], *CREDENTIAL_WORDS)
    plain, *dense = (t.processor_seconds for t in fastest(settings.repeats, *(partial(digest, w) for w in pastes)))
    yield Figure(f"Digest {size / 1000:g} KB of credential words, worst of {len(dense)}", max(dense), plain, "s", 5)
