"""Splits a memory into sentences, and tells whether a sentence says that a thing is here, now."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

CODE = re.compile(r"`+([^`\n]+)`+")
_LONGEST = 4000
_TAG = re.compile(r"\[m:\w+[^\]\n]{0,200}\]")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_SENTENCE = re.compile(r"(?:`[^`]*`|\b(?:e\.g|i\.e|vs|etc)\.|(?![.;!?]\s).)+[.;!?]?")
_NOT_PROSE = re.compile(r"`[^`]*`|(?<!\S)[^\s`]*/[^\s`]*")
_SHELLS = ("sh", "bash", "zsh", "shell", "console")
_CHANGES_THE_SCENE = re.compile(r"\b(?:cd|pushd|ssh|exec|install|mkdir|clone|source|export|chmod)\b|<<|\(\) *\{")

_ABSENT = re.compile(
    r"\b(?:removed|deleted|dropped|gone|retired|deprecated|obsolete|uninstalled|no longer|any ?more|used to|was|were"
    r"|former(?:ly)?|previously|originally|missing|absent|unavailable|banned|forbidden|not (?:yet|be used)"
    r"|(?:not|n't|never) (?:exists?|installed|available|present|found|there|work|used|on)|there is no"
    r"|for (?:example|instance)|examples?"
    r"|(?:if|when) (?:it|present|available|installed|you have)|optional(?:ly)?|might|would|could|planned|proposed|todo"
    r"|will|to be \w+ed|(?:is|are|gets?|be) (?:auto-?)?(?:created|generated|written|produced|built|saved)"
    r"|generated|temporary|scratch|git-?ignored|at runtime|on first|(?:build|compiler) (?:outputs?|artifacts?))\b",
    re.IGNORECASE,
)
_DISOWNED_BEFORE = re.compile(
    r"\b(?:never|not|no|if|unless|avoid|stop|instead of|rather than|e\.g|such as|like|say|replace[sd]?"
    r"|creates?|creating"
    r"|generates?|produces?|emits?|outputs?|(?:moved|renamed|migrated|switched)(?: away)? from|delete|remove"
    r"|(?:writes?|saves?|dumps?|exports?|builds?|logs?|go(?:es)?|clone|copy|move|rename)\b.{0,60}\b(?:to|into)"
    r"|(?:put|add|place|save|write)\b.{0,60}\b(?:in|under|at|as)|an? new|over)\b|n't\b"
    r"|\b(?:old|new|add|write)(?: an?)?\W*$",
    re.IGNORECASE,
)
_DISOWNED_AFTER = re.compile(r"\W*(?:\w+ ){0,3}(?:moved|renamed|replaced|became|superseded)\b|\s*(?:->|→)")
_FRESH_CLAUSE = re.compile(r"\bbut\b|\bforget to\b|[,:—] *(?:always |just )?(?:use|run|see|read|check)\b")
_REFERS_BACK = re.compile(r"\s*(?:it|they|this|that|these|both|since|now|but)\b", re.IGNORECASE)
_OTHER_SYSTEM = "linux|ubuntu|debian" if sys.platform == "darwin" else "mac(?:os|memory)?|homebrew"
_ELSEWHERE = re.compile(
    rf"\b(?:{_OTHER_SYSTEM}|windows|wsl|(?:dev)?containers?|dockerfile|pods?|ssh|remote(?:ly)?"
    r"|vms?|vps|github actions)\b"
    r"|\b(?:on|in|inside|within) (?!this |my machine)(?:[\w'-]+ ){0,3}(?:servers?|hosts?|box|machines?|laptop|image"
    r"|docker|ci|runners?|prod|production|staging|cluster|nodes?|instances?|bastion|nas|pi|device|bucket|sandbox)\b"
    r"|\bon [a-z][a-z-]*\d+\b|\b(?:ci|server|host)(?:'s| has| runs| uses| keeps| reads)\b"
    r"|^\W*(?:prod|production|staging|server|docker|ci)(?: \w+)?\W*(?::|$)",
    re.IGNORECASE | re.MULTILINE,
)
_HOME = re.compile(r"(?<![\w.~/-])/(?:Users|home)/[\w.-]+(?=/)")


@dataclass(frozen=True)
class Sentence:
    text: str
    line: int
    entry: str  # The bullet or paragraph around it.
    lead_in: str  # Its heading, and the line that introduces its list.
    follow_up: str  # The next sentence, if that speaks of this one.

    @cached_property
    def prose(self) -> str:
        return _prose(self.text)

    @cached_property
    def elsewhere(self) -> bool:
        """Whether the entry may be about another machine."""
        foreign_home = any(not os.path.exists(home) for home in _HOME.findall(self.entry))
        return foreign_home or bool(_ELSEWHERE.search(_prose(f"{self.lead_in}\n{self.entry}")))

    def vouches_for(self, start: int, end: int) -> bool:
        """False for what is said to be gone, unwanted, yet to come or only an example."""
        before = _FRESH_CLAUSE.split(_prose(self.text[:start]))[-1]
        introduction = _prose(self.lead_in.partition("\n")[2])
        return not (
            _ABSENT.search(_prose(f"{self.lead_in} {self.text} {self.follow_up}"))
            or _DISOWNED_BEFORE.search(f"{introduction} {before}")
            or _DISOWNED_AFTER.match(self.text, end)
            or re.search(r"(?i)\b(?:avoid|don't|do not|never|history|archived?|ideas|plans?)\b", self.lead_in)
        )


def _prose(text: str) -> str:
    return _NOT_PROSE.sub("_", text).replace("’", "'")


def entries(text: str) -> Iterator[tuple[int, str, str]]:
    """Each bullet, paragraph and line of a shell block, with its line number and its lead-in."""
    text = re.sub(r"(?s)<!--.{0,2000}?-->", lambda comment: "\n" * comment[0].count("\n"), text)
    lines = [line[:_LONGEST] for line in text.split("\n")]
    heading = introduction = previous = ""
    index = 0
    while index < len(lines):
        start, line = index, lines[index].strip()
        index += 1
        if line.startswith(("```", "~~~")):
            while index < len(lines) and not lines[index].strip().startswith(line[:3]):
                index += 1
            block = lines[start + 1 : index]
            if line[3:].strip() in _SHELLS and not _CHANGES_THE_SCENE.search("\n".join(block)):
                for offset, command in enumerate(block):
                    typed = line[3:].strip() != "console" or command.startswith("$ ")
                    if typed and "`" not in command and not lines[start + offset].endswith("\\"):
                        yield start + offset + 2, f"`{command.strip()}`", f"{heading}\n{previous}"
            index += 1
        elif re.match(r"#+ ", line) or line == "§":
            heading, introduction, previous = line.strip("#§ "), "", ""
        elif line:
            while index < len(lines) and len(line) < _LONGEST and _continues(line, lines[index]):
                line += " " + lines[index].strip()
                index += 1
            listed = _BULLET.match(line)
            yield start + 1, line, f"{heading}\n{introduction if listed else ''}"
            previous = line
            if line.rstrip("*").endswith(":") or not listed:
                introduction = line if line.rstrip("*").endswith(":") else ""


def _continues(line: str, following: str) -> bool:
    if not following.strip() or _BULLET.match(following) or re.match(r"\s*(?:```|~~~|\w+: )", following):
        return False
    return following[0].isspace() or (not line.endswith((".", ":", "]")) and bool(re.match(r"[a-z`/~(]", following)))


def sentences(text: str) -> Iterator[Sentence]:
    for line, entry, lead_in in entries(text):
        entry = re.sub(r"~~[^~]+~~", "", _TAG.sub("", entry))
        parts = _SENTENCE.findall(entry)
        for part, following in zip(parts, [*parts[1:], ""], strict=False):
            yield Sentence(part, line, entry, lead_in, following if _REFERS_BACK.match(following) else "")
