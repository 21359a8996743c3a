"""`nightcap status`."""

from pipeline.agents.hook_event import AFTER, FAILURE, PROMPT, START, SUBAGENT
from pipeline.app import App
from pipeline.cli.output import Cwd, Json, Now, chosen_folder, emit, say, warn
from pipeline.config import BUILTIN
from pipeline.flow.log import spent
from pipeline.health.benefit import Benefit
from pipeline.health.status import Dropped, SyncStatus
from pipeline.text.clean import plural

_SHOWN = 10
_MOMENTS = {START: "at the start", PROMPT: "for a prompt", FAILURE: "for a failed command", SUBAGENT: "to subagents"}
_MOMENTS |= {AFTER: "at a moment"}


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _some(lines: list[str]) -> list[str]:
    shown = [line.replace("\n", " ") for line in lines[:_SHOWN]]
    return shown + [f"…and {len(lines) - _SHOWN:,} more"] * (len(lines) > _SHOWN)


def _delivered(benefit: Benefit) -> list[str]:
    if not benefit.delivered:
        return [f"nothing by a hook in {benefit.days} days: `nightcap doctor` checks the hooks"]
    moments = ", ".join(f"{count:,} {_MOMENTS.get(moment, moment)}" for moment, count in benefit.by_moment.items())
    entries, conversations = plural(benefit.delivered, "entry"), plural(benefit.conversations, "conversation")
    return [f"{entries} to {conversations} in {benefit.days} days", moments]


def _repeated(benefit: Benefit) -> list[str]:
    lines = [f"{rule.id}  in {plural(rule.sessions, 'session')}  {rule.text}" for rule in benefit.repeated]
    return lines and [
        *_some(lines),
        "You said these again although the agent had them. `nightcap edit ID` rewords one.",
    ]


def _dropped(entries: list[Dropped]) -> list[str]:
    lines = [f"{entry.id}  {entry.at:%Y-%m-%d}  {entry.text}" for entry in entries]
    return lines and [*_some(lines), "`nightcap restore ID...` brings some back, and `restore --dropped` the latest."]


def _models(models: dict[str, str]) -> str:
    if set(models.values()) == {BUILTIN}:
        return "none, so built-in rules are used: `nightcap init` chooses one"
    return f"{models['extract']} reads sessions, and {models['consolidate']} files what it finds"


def _sync(sync: SyncStatus) -> str:
    last = f"last at {sync.last_success:%Y-%m-%d %H:%M} UTC" if sync.last_success else "never yet"
    return f"{sync.remote}, {last}" + (f"; the last try failed: {sync.error}" if sync.error else "")


def status(cwd: Cwd = None, now: Now = None, json: Json = False) -> None:
    """Show the last run, what waits, whether memory is helping, what expires and what was spent."""
    found = App(clock=now).status(cwd and chosen_folder(cwd))
    if json:
        return emit(found)
    last, budget, benefit = found.last_run, found.budget, found.benefit
    ended = "" if not last else "ok" if last["ok"] else f"failed: {last['error']}"
    sections = {
        "Home": [found.home],
        "Models": [_models(found.models)],
        "Last run": [f"{last['at'][:16].replace('T', ' ')} UTC, {ended}" if last else "never: try `nightcap run`"],
        "Sync": [_sync(found.sync)] if found.sync else [],
        "Sessions": [f"{count:,}  {reason}" for reason, count in found.sessions.items()],
        "Pending": [plural(found.pending, "raw memory")] * bool(found.pending),
        "Entries": [f"{scope}: {_counts(counts)}" for scope, counts in found.entries.items()] or ["none"],
        "To review": [f"{found.to_review}: see `nightcap review`"] * bool(found.to_review),
        "Flagged": [f"{found.flagged}: see `nightcap list`"] * bool(found.flagged),
        "Delivered": _delivered(benefit),
        "Followed": [f"{plural(benefit.cited, 'entry')} cited, and {benefit.used:,} whose command an agent ran"]
        * bool(found.entries),
        "Repeated": _repeated(benefit),
        "Moments": _some([f"{each.id}  {each.text}  ({each})" for each in benefit.moments])
        + [f"{found.proposed_moments} proposed: see `nightcap when`"] * bool(found.proposed_moments),
        "Last cited": [f"{found.last_cited:%Y-%m-%d}" if found.last_cited else "never"],
        "Expiring": _some([f"{e.id}  in {plural(e.days_left, 'day')}  {e.text}" for e in found.expiring]),
        "Replaced": _some([f"{rule.at:%Y-%m-%d}  {rule}" for rule in found.replaced]),
        "Dropped": _dropped(found.dropped),
        "Today": [f"{spent(found.today)}, of ${budget['daily_usd']:.2f} and {budget['daily_tokens']:,} tokens"],
        "Spend": [
            f"{row.day}  {row.phase:<11}  {row.model}  {row.input_tokens + row.output_tokens:,} tokens  ${row.usd:.4f}"
            for row in found.spend
        ],
    }
    for label, lines in sections.items():
        for index, line in enumerate(lines):
            say(f"{'' if index else label:<12}{line}")
    return warn(*found.problems)
