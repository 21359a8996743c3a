"""Says what is due and what it would cost, with no call and no write."""

from dataclasses import replace

from pipeline.config import BUILTIN
from pipeline.extract import idle
from pipeline.extract.asking import Asker
from pipeline.extract.phase import unread_sessions
from pipeline.extract.recurrence import Recurrences
from pipeline.extract.scan import scan
from pipeline.flow.spending import calls_of, total
from pipeline.flow.steps import Options
from pipeline.models import open_model
from pipeline.models.call import Call, estimate
from pipeline.report import NOTHING_NEW, Report, Run, SessionOutcome
from pipeline.store.ledger import open_ledger
from pipeline.text.clean import plural

# Most answers are empty, and the rest is a little reasoning. An assumption, not a limit.
ASSUMED_ANSWER = 300


def dry_run(run: Run, options: Options) -> Report:
    report, config = run.report, run.config.extract
    report.dry_run = True
    found = scan(run, options.transcripts, options.by_hand, {})
    asker = None if config.model == BUILTIN else Asker(open_model(config), run.config, {})
    calls, recurrences = list[Call](), Recurrences(run.home)
    for due, unread in unread_sessions(run, found):
        if isinstance(unread, Exception):
            report.sessions.append(SessionOutcome(due.row.id, "failed", str(unread)))
        elif unread is None:
            report.sessions.append(idle.NotDue(NOTHING_NEW).outcome(due.row.id))
        else:
            if asker:
                recurrences.meet(unread)
                requests = (replace(asker.request(c), max_output_tokens=ASSUMED_ANSWER) for c in asker.chunks(unread))
                calls += (estimate(request, config, options.batch) for request in requests)
            reason = f"due: {plural(len(unread.turns), 'new turn')}"
            report.sessions.append(SessionOutcome(due.row.id, "skipped", reason, due=True))
    report.spend = total(calls)
    with open_ledger(run.home) as ledger:
        report.pending = len(ledger.pending())
    whole, budget = total([*calls, *calls_of(run.home, run.now)]), run.config.budget
    share = 1 - budget.consolidate_share
    if calls and (whole.usd > budget.daily_usd * share or whole.input_tokens > budget.daily_tokens * share):
        report.warn("That is more than today's budget allows: the newest sessions would go first, and the rest wait.")
    return report
