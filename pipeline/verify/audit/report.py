"""Audits whole memory folders, and counts what their always-loaded text costs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from pipeline.agents.memory_folders import MemoryFolder, memories_in
from pipeline.errors import NightcapError
from pipeline.store import files
from pipeline.text.clean import decode, one_line
from pipeline.text.redact import redact
from pipeline.text.tokens import count_tokens
from pipeline.verify.audit.credentials import Listing, dead_references, list_1password, references
from pipeline.verify.audit.findings import Finding, findings_in
from pipeline.verify.audit.links import broken_links, orphans
from pipeline.verify.audit.prose import entries


@dataclass(frozen=True)
class Cost:
    file: str
    line: int
    tokens: int
    text: str


@dataclass
class AuditReport:
    files: int = 0
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    tokens: int = 0
    costs: list[Cost] = field(default_factory=list)


def audit_folder(folder: Path, today: date, *, project: Path | None = None, op: bool = False) -> AuditReport:
    report = AuditReport()
    read = [(memory, _read(memory, report)) for memory in memories_in(folder)]
    listing = _listing([text for _, texts in read for text in texts.values()], op, report)
    for memory, texts in read:
        if project and (len(read) == 1 or memory.root is None):
            memory = replace(memory, root=project)
        if memory.root is None and len(read) == 1:
            report.unchecked.append("Relative paths: no project folder is known. Name it with --project.")
        for file, finding in _findings(memory, texts, today, listing):
            name = str(file.relative_to(folder))
            report.findings.append(replace(finding, file=name, claim=redact(finding.claim)))
        report.files += len(texts.keys() & memory.files)
        for file in texts.keys() & memory.loaded:
            report.tokens += count_tokens(texts[file])
            for line, entry, _ in entries(texts[file]):
                name = str(file.relative_to(folder))
                report.costs.append(Cost(name, line, count_tokens(entry), one_line(redact(entry))[:80]))
    report.findings = sorted(set(report.findings), key=lambda finding: (finding.file, finding.line, finding.claim))
    report.costs.sort(key=lambda cost: (-cost.tokens, cost.file, cost.line))
    return report


def _read(memory: MemoryFolder, report: AuditReport) -> dict[Path, str]:
    texts = {}
    for file in dict.fromkeys(memory.files + memory.loaded):
        try:
            texts[file] = decode(file.read_bytes())
        except OSError as error:
            report.unchecked.append(f"{file}: {error.strerror}.")
    return texts


def _listing(texts: list[str], op: bool, report: AuditReport) -> Listing | None:
    if not any(next(references(text), None) for text in texts):
        return None
    if not op:
        report.unchecked.append("1Password references: add --op.")
        return None
    try:
        return list_1password()
    except NightcapError as error:
        report.unchecked.append(f"1Password references: {error}.")
        return None


def _without_lessons(file: Path, text: str) -> str:
    """In Nightcap's own memory, a lesson names what is missing on purpose."""
    try:
        stored = files.load("", {files.ENTRIES: file.with_name(files.ENTRIES).read_bytes()})
    except (OSError, ValueError):
        return text
    tags = [f"[{entry.id} " for entry in stored.active() if entry.trigger]
    return "\n".join("" if any(tag in line for tag in tags) else line for line in text.split("\n"))


def _findings(
    memory: MemoryFolder, texts: dict[Path, str], today: date, listing: Listing | None
) -> Iterator[tuple[Path, Finding]]:
    for file in texts.keys() & memory.files:
        for finding in findings_in(_without_lessons(file, texts[file]), memory.root, today):
            # A memory may name its own files by a relative path.
            if finding.kind != "path" or not (file.parent / finding.claim).exists():
                yield file, finding
        yield from ((file, finding) for finding in broken_links(file, texts, memory.root))
        if listing:
            yield from ((file, finding) for finding in dead_references(texts[file], listing))
    # With a file unread, we cannot tell what it leads to. Hermes, whose entries end in §, has no index.
    if memory.index and len(texts) == len(memory.files) and not re.search("^§$", texts[memory.index], re.MULTILINE):
        for file in orphans(memory.index, texts):
            yield file, Finding("orphan", file.name, f"{memory.index.name} does not lead to it")
