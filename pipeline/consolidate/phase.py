"""Takes each scope's pending raw memories through triage, the editor and the gate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.config import BUILTIN
from pipeline.consolidate.briefing import Edit, Task
from pipeline.errors import NightcapError, UsageError
from pipeline.home import GLOBAL
from pipeline.job import Job
from pipeline.memory import markdown
from pipeline.memory.authority import speaks_to
from pipeline.memory.changes import Change
from pipeline.memory.entry import Book, Entry
from pipeline.memory.gate import gate
from pipeline.memory.likeness import nearly_repeats, plainly_corrects, restates
from pipeline.memory.summary import render_summary, summary_lines, with_outline
from pipeline.memory.triage import triage
from pipeline.memory.vocabulary import CHANGE
from pipeline.models.base import Fatal, OverBudget
from pipeline.project import slug
from pipeline.store.ledger import Raw
from pipeline.store.memory import Shelf
from pipeline.text import fold

Editor = Callable[[Task], Edit]

RAWS_A_REQUEST = 25


@dataclass(slots=True)
class Filing:
    """One scope's new book, to be published if the scope has not changed in the meantime."""

    before: Book
    book: Book
    used: list[Raw] = field(default_factory=list)
    notes: list[Change] = field(default_factory=list)
    failed: bool = False


def _corrects(new: Entry, old: Entry) -> bool:
    return plainly_corrects(new.text, old.text) or (bool(CHANGE.search(fold(new.text))) and speaks_to(new, old))


def _placed(raw: Raw, books: Mapping[str, Book]) -> Entry:
    """A correction belongs where the entry that it corrects is, whichever scope Phase 1 guessed."""
    entry, project = raw.entry, books.get(slug(raw.root))
    if entry.scope == GLOBAL and project and any(_corrects(entry, other) for other in project.active()):
        in_global = any(nearly_repeats(entry.text, other.text) for other in books[GLOBAL].active())
        return entry if in_global else replace(entry, scope=project.scope)
    if entry.scope != GLOBAL and entry.authority == "stated":
        in_global = any(restates(entry.text, other.text) for other in books[GLOBAL].active())
        if in_global and not (project and any(nearly_repeats(entry.text, other.text) for other in project.active())):
            return replace(entry, scope=GLOBAL)
    return entry


def consolidate(job: Job, shelf: Shelf, pending: Sequence[Raw], open_editor: Callable[[], Editor]) -> list[Filing]:
    """Nothing is written here. The editor is opened only when something is new."""
    rules, books = job.config.consolidate, dict(shelf.books)
    scopes: dict[str, list[tuple[Raw, Entry]]] = {GLOBAL: []}
    for raw in pending:
        scopes.setdefault((entry := _placed(raw, books)).scope, []).append((raw, entry))
    filings, retirements, stopped = [], rules.max_retirements, False
    for done, (scope, raws) in enumerate(scopes.items()):
        if not raws or scope in shelf.lost:
            continue
        job.progress("Consolidating", done, len(scopes))
        before = books.get(scope) or Book(scope, raws[0][0].root)
        book, left = triage(books, before, (entry for _, entry in raws), job.now)
        filing = Filing(before, book)
        shared = {} if scope == GLOBAL else books[GLOBAL].entries
        waiting = {entry.id: entry for entry in left}
        size = len(left) + 1 if rules.model == BUILTIN else RAWS_A_REQUEST
        try:
            for batch in [] if stopped else [left[start : start + size] for start in range(0, len(left), size)]:
                summary = render_summary(
                    summary_lines(filing.book, shelf.usage, job.config.summary), job.config.summary
                )
                edit = open_editor()(Task(filing.book, batch, shared, summary))
                verdict = gate(
                    filing.book,
                    batch,
                    edit.bullets,
                    shared,
                    job.now,
                    retirements=retirements,
                    review_everything=job.config.review.everything,
                )
                retirements -= verdict.retired
                filing.book = with_outline(replace(verdict.book, document=markdown.render(verdict.book)), edit.summary)
                filing.notes += verdict.notes
                for entry in batch:
                    if entry.id not in verdict.deferred:
                        del waiting[entry.id]
        except UsageError:
            raise
        except OverBudget as error:
            job.report.warn(f"Phase 2 waits: {error}")
            stopped = True
        except NightcapError as error:
            job.report.errors.append(f"Phase 2 failed for {scope}, whose raw memories stay pending: {error}")
            filing.failed, stopped = True, isinstance(error, Fatal)
        turns = {evidence.turn for entry in waiting.values() for evidence in entry.evidence}
        filing.used = [raw for raw, entry in raws if entry.evidence[0].turn not in turns or _settled(entry, filing)]
        books[scope] = filing.book
        filings.append(filing)
    return filings


def _settled(entry: Entry, filing: Filing) -> bool:
    return entry.id in filing.book.entries or any(
        note.id == entry.id and note.change == "declined" for note in filing.notes
    )
