"""Picks reverts, decisions and conventions out of commit messages and pull requests. Most messages hold none."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import msgspec

from pipeline.errors import NightcapError, UsageError
from pipeline.imports.proposals import Harvest, Proposal, Signal
from pipeline.memory.entry import Kind
from pipeline.text.blocks import blocks, joined
from pipeline.text.clean import decode
from pipeline.text.words import sentences

EXPORT = "gh pr list --state merged --limit 1000 --json number,title,body,url,mergedAt,mergeCommit,author"

_BOT = re.compile(r"(?i)\[bot\]|^app/|^(?:dependabot|renovate)\b")
_MERGE = re.compile(r"Merge (?:pull request|branch|remote-tracking|tag)\b")
_DRAFT = re.compile(r"(?i)(?:fixup|squash)!|\W*wip\b")
_PREFIX = re.compile(r"(?i)^(?:feat|fix|chore|refactor|docs|build|ci|test|perf|style)(?:\([^)]*\))?!?: *| *\(#\d+\)$")
_REVERT = re.compile(r"""(?i)revert(?:\([^)]*\))?!?:? +(?:["“](.+)["”]|(.+))""")
_REVERTED = re.compile(r"(?i)this reverts commit\s+([0-9a-f]{7,64})(?:, reversing\s+changes made to \w+)?[.,]?")
_REAPPLY = re.compile(r"""(?i)(?:reapply|reland):? +"?(.+?)"?$""")
_TRAILER = re.compile(
    r"(?im)^(?:[\w-]+-(?:by|id|on|to)|cc|link|refs?|bug|bugzilla):.*|^(?:fixes|closes|reverts):? \S*[#/]\S+$"
)
_CONFLICTS = re.compile(r"(?m)^(?:# )?Conflicts:")
_LABEL = re.compile(r"(?i)(?:decision|convention|rule|policy|adr(?:[- ]?\d+)?): +(?=\S+ \S+ \S)")
_STANDING = re.compile(
    r"(?i)\b(?:from now on|going forward|from here on|henceforth|by convention|our (?:convention|policy|rule) is)\b"
    r"|^(?:all|every|any) (?:new|future) .{1,60}\b(?:must|should|go(?:es)?|needs?)\b"
)
_DECIDED = re.compile(
    r"(?i)^(?:we|the team)(?:'ve| have| has)? (?:decided|agreed|chose|settled on|standardi[sz]ed? on)\b"
    r"|^standardi[sz]e on\b"
)
_ORDER = re.compile(
    r"(?i)^(?:please )?(?:always|never|do not|don't) (?:use|run|commit|edit|import|call|push|store|log|put|add|modify"
    r"|hand-edit|upgrade|bump|go|write|pin)\b"
    r"|^(?:all|every) (?:\S+ ){1,5}must\b|^(?:\S+ ){1,4}must (?:never|always)\b"
)
_SWITCH = re.compile(r"(?i)(?:switch|migrate)\w*\b.{0,40}\bfrom \S+(?: \S+)? to (?!v?\d)\S+|adopt \S+ (?:for|as) ")
# With a capital, underscore or bracket in a name, this is an edit to a few lines and no choice of tool.
_SWAP = re.compile(
    r"(?:[Rr]eplace [a-z\d.@/-]+ with|[Uu]se [a-z\d.@/-]+ (?:instead of|rather than)) [a-z\d.@/-]+"
    r"(?: for .+| everywhere)?"
)
_VAGUE = re.compile(r"(?i)^(?:to|back|that|this|some|parts?)\b|\b(?:previous|last|recent\w*|[0-9a-f]{7,64})\b|^\S+$")
_CAUSE = re.compile(
    r"(?i)\b(?:because|since|due to|caus\w+|br(?:oke|eak)\w*|fail\w*|crash\w*|regress\w+|leak\w*|deadlock\w*|corrupt\w*"
    r"|slow\w*|faster|flaky|incompatible|unmaintained|deprecated|cannot|can't|doesn't|does not|so that|too \w+"
    r"|tim(?:es?|ed) ?outs?|exhaust\w+|stale|wrong\w*|los[est]\w*)\b"
)
_PASSING = re.compile(
    r"(?i)\b(?:for now|temporar\w+|accident\w*|by mistake|wrong branch|will re-?\w+|maybe|probably|not sure|no idea"
    r"|investigat\w+|further work|before the release)\b"
)
_LEANS = re.compile(r"(?i)^(?:\w+[ ,]+){0,5}?(?:it|they|them|this|these|that one|those)\b|\b(?:here|above|below)\W*$")
_EXCEPTION = re.compile(r"(?i)(?:except|unless|but|however|only|(?:the )?(?:one |only )?exceptions?)\b")
_HINT = re.compile(
    r"revert|decision|convention|rule|policy|adr|now on|forward|here on|hencef|must|decided|agreed|chose|settled"
    r"|standardi|always|never|do not|don't|switch|migrat|replace|instead|rather|adopt|new |future"
)


@dataclass(frozen=True, slots=True)
class CommitMessage:
    commit: str
    source: str
    at: datetime
    author: str
    subject: str
    body: str


def commits(folder: Path) -> list[CommitMessage]:
    """The current branch, oldest first."""
    # Plumbing runs no hook, pager or signature check, and reads none of the `log.*` settings.
    shape = "--format=%x00%H%x00%at%x00%an%x00%B"
    options = ("--reverse", "--date-order", "--encoding=UTF-8", "--no-commit-header", "--ignore-missing")
    listing = _git(folder, "rev-list", *options, shape, "HEAD", "--")
    fields = listing.decode("utf-8", "replace").split("\0")[1:]
    found = []
    for id_, seconds, author, text in zip(*(fields[start::4] for start in range(4)), strict=True):
        subject, _, body = text.replace("\r\n", "\n").strip().partition("\n")
        at = datetime.fromtimestamp(int(seconds) if seconds.isdecimal() and len(seconds) < 12 else 0, UTC)
        found.append(CommitMessage(id_, f"commit {id_[:12]}", at, author, subject.strip(), body))
    return found


def _git(folder: Path, *arguments: str) -> bytes:
    # The person's own config says which repositories are safe. A hook's GIT_DIR must not come along.
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ}
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
    try:
        command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise NightcapError("git was not found on PATH", "Install it.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"git cannot read the history of {folder}: {cause}", "Give a repository's folder.")
    return done.stdout


class _PullRequest(msgspec.Struct, rename="camel"):
    title: str
    body: str | None = None
    number: int | None = None
    url: str = ""
    state: str = ""
    merged_at: datetime | msgspec.UnsetType | None = msgspec.UNSET
    merge_commit: dict[str, str] | None = None
    author: dict[str, object] | None = None


def pull_requests(file: Path, now: datetime) -> list[CommitMessage]:
    """Without those that the export shows were not merged."""
    try:
        requests = msgspec.json.decode(decode(file.read_bytes()), type=list[_PullRequest])
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not an export of pull requests: {error}", f"Make one with `{EXPORT}`.") from error
    found = []
    for request in requests:
        if request.merged_at is None or request.state.upper() in ("OPEN", "CLOSED"):
            continue
        commit, author = (request.merge_commit or {}).get("oid", ""), request.author or {}
        source = f"pull request {request.url or request.number or file}" + f", commit {commit[:12]}" * bool(commit)
        at = request.merged_at.astimezone(UTC) if isinstance(request.merged_at, datetime) else now
        name = "[bot]" if author.get("is_bot") else str(author.get("login", ""))
        found.append(CommitMessage(commit, source, at, name, request.title, (request.body or "").replace("\r\n", "\n")))
    return found


def mine(messages: Sequence[CommitMessage], root: str) -> Iterator[Proposal]:
    """`messages` are oldest first."""
    newest = max((message.at for message in messages), default=None)
    for found in _standing(messages, root):
        old = bool(newest and (newest - found.at).days > 365)
        yield replace(found, signals=found.signals + (("it is over a year older than the newest commit", -0.2),) * old)


def _standing(messages: Sequence[CommitMessage], root: str) -> Iterator[Proposal]:
    """What was later reverted, or put back, teaches nothing."""
    undone: set[str] = set()
    later: set[str] = set()
    for message in reversed(messages):
        subject, body = _parts(message)
        revert = _REVERT.fullmatch(subject)
        if {subject, message.commit[:7]} & undone:
            continue
        if revert:
            what = _PREFIX.sub("", revert[1] or revert[2])
            undone |= {what, *(id_[:7] for id_ in _REVERTED.findall(body))}
            vague = not revert[1] and _VAGUE.search(what)
            if not (vague or _REVERT.match(what) or what in later or _BOT.search(message.author)):
                yield _revert(message, what, _prose(body), root)
            continue
        later.add(_PREFIX.sub("", again[1]) if (again := _REAPPLY.match(subject)) else subject)
        if _HINT.search(f"{subject}\n{body}".lower()) and not (_BOT.search(message.author) or _DRAFT.match(subject)):
            yield from _statements(message, subject, _prose(body), root)


def _parts(message: CommitMessage) -> tuple[str, str]:
    subject, body = message.subject, message.body[:20_000]
    if _MERGE.match(subject):
        subject, _, body = body.strip().partition("\n")
    return _PREFIX.sub("", subject[:1000]), body


def _prose(body: str) -> list[str]:
    """Its author's own sentences: no code, quotation, checklist or trailer."""
    found: list[str] = []
    label = ""
    for block in blocks(_TRAILER.sub("", _REVERTED.sub("", _CONFLICTS.split(body)[0]))):
        if block.form in ("paragraph", "item", "step") and not re.match(r"\[[ xX]\]", block.text):
            found += sentences(label + block.text)
        labels = block.form == "heading" and _LABEL.match(f"{block.text}: a b c")
        label = f"{block.text}: " if labels else ""
    return [sentence for sentence in found if len(sentence) <= 400]


def _found(message: CommitMessage, root: str, text: str, kind: Kind, *signals: Signal) -> Proposal:
    signals += (("it may have been meant for a while only", -0.3),) * bool(_PASSING.search(text))
    quote = f"{message.subject}\n{message.body}"[:20_000]
    return Proposal(text, quote if len(quote) < 600 else text, message.source, message.at, root, kind, signals)


def _revert(message: CommitMessage, what: str, prose: list[str], root: str) -> Proposal:
    # People finish git's own sentence: "This reverts commit …, which broke the build."
    reason = re.sub(r"^(?:because|since|as|and) ", "", re.sub(r"^which ", "it ", " ".join(prose[:3])))
    reason = re.sub(r"^[a-z]+\b(?![.(/])", lambda word: word[0].capitalize(), reason)
    signals = [("a change was reverted", 0.2)]
    if _CAUSE.search(reason):
        signals.append(("the message says what went wrong", 0.4))
    elif len(reason.split()) >= 4:
        signals.append(("the message explains it", 0.2))
    return _found(message, root, f"“{what}” was tried and reverted. {reason}".strip(), "pitfall", *signals)


def _statements(message: CommitMessage, subject: str, prose: list[str], root: str) -> Iterator[Proposal]:
    for sentence, following in pairwise([subject, *prose, ""]):
        in_subject = sentence == subject
        if sentence.endswith(("?", ":")) or len(sentence.split()) < 4:
            continue
        if _LABEL.match(sentence) or _STANDING.search(sentence):
            signal = "it declares a convention or decision", 0.6
        elif _DECIDED.match(sentence):
            signal = "it records a decision", 0.5
        elif _ORDER.search(sentence) and not (sentence.lower().startswith("do") and (in_subject or len(prose) < 2)):
            # "Always use the cache" may only describe what the code now does.
            signal = "it is worded as a rule", 0.3 if in_subject else 0.4
        else:
            continue
        text = _LABEL.sub("", sentence, 1) if _LABEL.match(sentence) else sentence
        text = f"{subject}: {text}" if _LEANS.search(text) and not in_subject else text
        text = joined([text, following]) if _EXCEPTION.match(following) else text
        yield _found(message, root, text, "convention", signal)
    reason, switch = next(filter(_CAUSE.search, prose), ""), _SWITCH.match(subject)
    if switch or (reason and _SWAP.fullmatch(subject)):
        signals = [("it changes from one tool or way to another", 0.3 if switch else 0.2)]
        signals += [("it says why", 0.2)] * bool(reason)
        yield _found(message, root, f"Decided: {subject.rstrip('.')}. {reason}".strip(), "fact", *signals)


def harvest_history(folder: Path, root: str, export: Path | None, now: datetime) -> Harvest:
    messages = commits(folder)
    if export:
        messages = sorted([*messages, *pull_requests(export, now)], key=lambda message: message.at)
    return Harvest(list(mine(messages, root)))
