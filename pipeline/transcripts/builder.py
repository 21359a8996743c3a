"""Collects one session's turns under the rules that every format shares."""

import os
import sys
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import blake2b
from typing import NamedTuple

from pipeline.errors import STOPPED, NightcapError
from pipeline.home.project import project_root
from pipeline.text.clean import encodable
from pipeline.transcripts.answers import GivenAnswer
from pipeline.transcripts.clock import in_order
from pipeline.transcripts.markup import MEMORY_TAG, Markup
from pipeline.transcripts.prompt import memory_in, split_prompt, without_memory
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Session, Speaker, Turn
from pipeline.transcripts.values import Record, embedded, integer, main_argument, mapping, moment, string

SUBAGENT = "a subagent's session"
OWN_TASK = "Nightcap's own call to the agent"
OPTED_OUT = "the thread opted out of memory"
REFUSED = "The person refused this."

OUTPUT_CHARACTERS = 8000
# A session's output is kept at full length up to this many characters, then ever more briefly.
_FULL_OUTPUT, _BRIEF_OUTPUT = 4_000_000, 12_000_000
_BRIEFEST = 160
_LOADED_CHARACTERS = 400_000
_WARNINGS, _STOPPED_WITHIN = 5, 500
_UNDATED = datetime.min.replace(tzinfo=UTC)


class NotATranscript(NightcapError):
    """The file can be read, and holds something else."""


class PendingCall(NamedTuple):
    """A tool call that awaits its result."""

    tool: str
    command: str
    """The shell command, or another tool's main argument."""
    arguments: Record


def head_and_tail(text: str, most: int) -> str:
    """Cut only at whitespace: half a secret would match no pattern, and so be kept."""
    if len(text) <= most:
        return text
    head, tail = text[: most // 2], text[-(most // 2) :]
    head = head[: max(head.rfind(" "), head.rfind("\n"), 0)]
    words = tail.split(None, 1)
    tail = tail if tail[0].isspace() else words[1] if len(words) == 2 else ""
    # One character outside ASCII doubles a string's memory, and a huge session has very many of the briefest.
    return f"{head}\n[{'…' if most > _BRIEFEST else '...'}]\n{tail}"


def _shortened(text: str, most: int) -> str:
    """The whole of a long text is searched for our summary only if what is kept shows a trace of it."""
    kept = head_and_tail(text, most)
    return head_and_tail(without_memory(text), most) if MEMORY_TAG in kept or "[m:" in kept else kept


class SessionBuilder:
    """A session while it is being read."""

    def __init__(self, agent: str, id: str, path: str, markup: Markup) -> None:
        self.agent, self.id, self.path, self.markup = agent, id, path, markup
        self.scope = id
        """What the keys of turns that have no id of their own are derived from, beside their text."""
        self.cwd = self.remote = self.branch = self.skip = self.front_end = ""
        self.opted_out = False
        self.turns: list[Turn] = []
        self.understood = False
        """Whether any record had a meaning we know, even if it gave no turn."""
        self._now = _UNDATED
        self._first_prompt = True
        self._moves: list[tuple[int, str]] = []
        self._calls: dict[str, PendingCall] = {}
        self._counts: dict[str, int] = {}
        self._loaded: dict[str, None] = {}
        self._loaded_size = self._output_size = self._warned = 0
        self._warnings: list[str] = []

    def warn(self, message: str) -> None:
        self._warned += 1
        if self._warned <= _WARNINGS:
            self._warnings.append(f"{self.path}: {message}")

    def version(self, found: object, newest: int) -> None:
        """Warn of a version of the format that is newer than those we know."""
        if found is not None and not 0 < (integer(found) or 0) <= newest:
            self.warn(
                f"its format has the unknown version {str(found)[:20]}, and was read as version {newest}; "
                "turns may be missing, so try a newer Nightcap"
            )

    def clock(self, timestamp: object) -> None:
        """Set the time of the turns that follow."""
        if found := moment(timestamp):
            self._now = found
        elif timestamp:
            shown = repr(timestamp[:40]) if isinstance(timestamp, str) else "value"
            self.warn(f"the timestamp {shown} is not ISO 8601 or epoch time; a nearby time was used")

    def move(self, cwd: str) -> None:
        """Set the folder of the turns that follow."""
        cwd = encodable(cwd).replace("\0", "")
        if not (self.cwd and self.turns):
            self.cwd = cwd or self.cwd
        elif cwd and project_root(cwd) != project_root(self._moves[-1][1] if self._moves else self.cwd):
            self._moves.append((len(self.turns), cwd))

    def load(self, text: str) -> None:
        self.understood = True
        text = text.strip()
        if text and text not in self._loaded and (room := _LOADED_CHARACTERS - self._loaded_size) > 100:
            text = encodable(head_and_tail(text, min(room, _LOADED_CHARACTERS // 4)))
            self._loaded[text] = None
            self._loaded_size += len(text)

    def prompt(self, text: str, id: str = "", *, headless: bool = False, vouched: bool = False) -> None:
        """Add a message in the user's role, as whichever turns it really holds."""
        self.understood = True
        prompt = split_prompt(text, self.markup, vouched=vouched)
        if prompt.typed:
            if self._first_prompt and prompt.typed.startswith("<nightcap-task>"):
                self.skip = OWN_TASK
            self._first_prompt = False
            self._add("user", prompt.typed, id, headless or prompt.automated, prompt.keyed)
        if not prompt.pieces:
            return
        for pasted in prompt.texts("pasted"):
            self.pasted(pasted, id)
        for loaded in prompt.texts("loaded"):
            self.load(loaded)
        if output := prompt.texts("output"):
            self.tool("\n".join(output), id)

    def prompt_parts(self, texts: list[str], id: str = "", *, headless: bool = False) -> None:
        """Add a message of several parts, of which any may be the harness's and the rest are one prompt."""
        typed = []
        for text in texts:
            if len(texts) == 1 or split_prompt(text, self.markup).typed:
                typed.append(text)
            else:
                self.prompt(text, id)
        self.prompt("\n".join(typed), id, headless=headless)

    def answer(self, answer: GivenAnswer, id: str = "", *, headless: bool = False) -> None:
        """Add a question and its answer. An option that was picked is the model's wording, and stays in its turn."""
        if answer.picked or answer.typed:
            choice = f"\nThe person chose: {'; '.join(answer.picked)}" if answer.picked else ""
            self._add("assistant", without_memory(answer.question + choice), id, keyed=answer.question.strip())
        for text in answer.typed:
            self.prompt(text, id and f"{id}:{answer.question}", headless=headless)

    def call(self, id: object, tool: str, arguments: object, command: str = "") -> None:
        given = mapping(embedded(arguments))
        self._calls[string(id)] = PendingCall(tool, command or main_argument(given), given)

    def called(self, id: object, otherwise: str = "") -> PendingCall:
        """The call that a result belongs to. `otherwise` names the tool if that call was not seen."""
        return self._calls.pop(string(id), None) or PendingCall(otherwise, "", {})

    def pasted(self, text: str, id: str = "") -> None:
        self._add("pasted", _shortened(text.strip(), self._room()), id)
        self._output_size += min(len(text), self._room())

    def assistant(self, text: str, id: str = "") -> None:
        self._add("assistant", without_memory(text), id)

    def tool(
        self,
        output: str,
        id: str = "",
        name: str = "",
        command: str = "",
        exit_code: int | None = None,
        failed: bool = False,
        *,
        keyed: str = "",
    ) -> None:
        """Add a tool's result. `keyed` stands in for its command and output in the key of a turn without an id."""
        self.understood = True
        # A call that Nightcap stopped never ran, so it shows nothing about the command or the project.
        if not (output or command or failed) or (exit_code != 0 and STOPPED in output[:_STOPPED_WITHIN]):
            return
        for ours in memory_in(output):
            self.load(ours)
        # A runner of checks may print what failed anywhere in its output.
        output = encodable(_shortened(output, self._room() * (4 if failed or exit_code else 1)))
        command = encodable(head_and_tail(command, OUTPUT_CHARACTERS))
        self._output_size += len(output)
        # Copies may shorten the output differently, so it is no part of a key that has an id.
        if key := self._key("tool", "" if id else encodable(keyed) or f"{command}\0{output[:200]}", id):
            tool, failed = sys.intern(encodable(name)) or None, failed or bool(exit_code)
            self.turns.append(Turn("tool", output, self._now, key, tool, command or None, exit_code, failed))

    def check(self, records: Records, recognised: bool) -> None:
        """Refuse a file that is not in this format, and warn of one that seems to be in a newer form of it."""
        if records.blank:
            return
        if not recognised:
            error = NightcapError if records.damaged else NotATranscript
            cause = f" ({self._warnings[0].removeprefix(f'{self.path}: ')})" if records.damaged else ""
            raise error(
                f"{self.path} is damaged or is not a transcript in the {self.agent} format{cause}",
                "Move it away, or check the source's type in config.toml.",
            )
        if not self.understood and records.offset > 2000:
            self.warn("no turn was found in it; the agent's format may have changed, so try a newer Nightcap")

    def finish(self) -> Session:
        whole = self._dated()
        skip = self.skip or (OPTED_OUT if self.opted_out else None)
        turns = tuple(turn for turn in whole if turn.speaker in ("assistant", "tool")) if skip else whole
        more = [f"{self.path}: and {self._warned - _WARNINGS:,} more warnings"] if self._warned > _WARNINGS else []
        return Session(
            id=encodable(self.id),
            agent=self.agent,
            # Our own prompts list entries by id, so the replies to them are not citations either.
            turns=() if skip == OWN_TASK else turns,
            cwd=encodable(self.cwd).replace("\0", "") or None,
            remote=encodable(self.remote) or None,
            branch=encodable(self.branch) or None,
            loaded=tuple(self._loaded),
            skip=skip,
            warnings=tuple(map(encodable, self._warnings + more)),
            front_end=encodable(self.front_end) or self.agent,
            opted_out=self.opted_out,
            withheld=whole if skip == OPTED_OUT else (),
            moves=() if skip else tuple(self._moves),
        )

    def _dated(self) -> tuple[Turn, ...]:
        turns = self.turns
        if turns and turns[0].at is _UNDATED:
            first = next((turn.at for turn in turns if turn.at is not _UNDATED), self._now)
            at = self._modified() if first is _UNDATED else first
            turns = [replace(turn, at=at) if turn.at is _UNDATED else turn for turn in turns]
        dated = in_order(turns, self._modified)
        if wrong := next((old.at for old, new in zip(turns, dated, strict=True) if old.at != new.at), None):
            self.warn(f"a record is dated {wrong:%Y-%m-%d}, which cannot be right; a nearby time was used")
        return dated

    def _modified(self) -> datetime:
        try:
            return datetime.fromtimestamp(os.stat(self.path).st_mtime, UTC)
        except OSError as error:
            raise NightcapError(f"{self.path} went away while it was being read", "Run again.") from error

    def _room(self) -> int:
        size = self._output_size
        return OUTPUT_CHARACTERS if size < _FULL_OUTPUT else 600 if size < _BRIEF_OUTPUT else _BRIEFEST

    def _add(self, speaker: Speaker, text: str, id: str, headless: bool = False, keyed: str = "") -> None:
        self.understood = True
        text = encodable(text.strip())
        if text and (key := self._key(speaker, encodable(keyed) or text, id)):
            self.turns.append(Turn(speaker, text, self._now, key, headless=headless))

    def _key(self, speaker: Speaker, text: str, id: str) -> str | None:
        """None for a second copy of a record. Without an id, the same words again are a new turn."""
        material = f"{self.agent}\0{id or self.scope}\0{speaker}\0{text}".encode("utf-8", "replace")
        key = blake2b(material, digest_size=12).hexdigest()
        count = self._counts.get(key, 0)
        self._counts[key] = count + 1
        return key if not count else None if id else f"{key}.{count}"
