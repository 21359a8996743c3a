"""Checks the paths, commands and deadlines in one text."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from pipeline.verify.audit.commands import missing_commands
from pipeline.verify.audit.deadlines import passed_deadlines
from pipeline.verify.audit.paths import dead_paths, present
from pipeline.verify.audit.prose import Sentence, sentences

Kind = Literal["path", "command", "credential", "link", "orphan", "expired"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    claim: str
    reason: str
    line: int = 1
    file: str = ""

    @property
    def sure(self) -> bool:
        """Whether this is rot. An entry may be true after its deadline, so expiry is for its owner to judge."""
        return self.kind != "expired"


def findings_in(text: str, root: Path | None, today: date) -> list[Finding]:
    """`root` is the project that the text is about, if it is known."""
    root = root if root and present(root, unknown=False) else None
    found: dict[tuple[str, str], Finding] = {}
    for sentence in sentences(text):
        for finding in _check(sentence, root, today):
            found.setdefault((finding.kind, finding.claim), finding)
    return list(found.values())


def _check(sentence: Sentence, root: Path | None, today: date) -> list[Finding]:
    line = sentence.line
    return [
        *(Finding("path", path, "does not exist", line) for path in dead_paths(sentence, root)),
        *(
            Finding("command", command, f"{program} is not on your PATH", line)
            for command, program in missing_commands(sentence, root)
        ),
        *(Finding("expired", words, "the date has passed", line) for words in passed_deadlines(sentence, today)),
    ]
