"""Finds what got round a failure, words it, and says when it needs the owner's approval."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise, takewhile

from pipeline.extract.lessons.commands import Step, is_edit, is_shell, steps_of
from pipeline.extract.lessons.errors import description, is_from_shell
from pipeline.extract.lessons.failures import TOO_MANY, Failure, Worked
from pipeline.transcripts.session import Turn

_DANGERS = {
    "it fetches and runs code": (
        r"\b(?:curl|wget|iwr|irm|invoke-\w+)\b.{0,300}(?:\||&&|;) ?(?:\w*sh|python\d?|node|perl|ruby|iex|chmod|\./)"
        r"|[$<]\( ?(?:curl|wget)|\biex\b|\b(?:npx|bunx|uvx|dlx) (?:-y|--yes|\S+@)|base64 (?:-d|--decode)"
        r"|\b(?:install|add|run|get|x)\b.{0,200}://|--(?:registry|(?:extra-)?index-url)"
    ),
    "it skips a check": (
        r"--(?:no-(?:verify|check|gpg|sandbox|strict|audit)|skip|ignore|insecure|unsafe|dangerous|disable|deselect"
        r"|trusted-host|allow-(?:un|dirty)|break-system)|-dskip|\bcommit\b.{0,80} -n\b|\bcurl\b.{0,200} -\w{0,4}k\b"
        r"|\b(?:husky|\w{0,30}(?:skip|verify|hookspath|unauthorized|hostkeychecking|insecure)\w{0,30})=|\|\| ?true"
        r"|(?:ssl|tls|sumdb)\w{0,30}[= ](?:false|off|0)\b|--exclude|\bgradlew?\b.{0,200} -x |-k ['\"]?not\b"
    ),
    "it needs more rights": (
        r"\b(?:sudo|doas|su|runas|chown|setenforce|executionpolicy)\b|--(?:privileged|admin)|chmod.{0,4} 777"
    ),
    "it overrides a safeguard": (
        r"--force|--hard|\brm -\w{0,3}[rf]|\bgit (?:add|push|clean|checkout|branch)\b.{0,200} (?-i:-\w?[fD]|\+\w)"
        r"|\b(?:kill|pkill|killall)\b|\bdrop (?:table|database)"
    ),
}
_HOST = re.compile(r"(?:://|@|^)((?:[\w-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3})(?=$|[:/])")
# What follows one of these words is a package, or a script of the project's.
_TAKES_A_NAME = frozenset({"install", "i", "add", "get", "require", "run", "exec", "x", "dlx", "npx", "bunx", "uvx"})
_RUNS_SCRIPTS = ("make", "just", "task", "rake", "yarn")
_CHANGES_THE_WORK = re.compile(r"git (?:stash|checkout|switch|restore|reset|revert|add|apply)\b")
_ARGUMENT = "ARG"
_OF_ONE_SESSION = re.compile(r"(?<![\w.}:/-])(?:/|~|[A-Za-z]:\\)[^\s'\"]*[/\\]|\b(?:\d{6,}|(?=\w*\d)[\da-f]{7,40})\b")


def danger(remedy: str, failed: str = "") -> str:
    """What makes the remedy dangerous, unless the command that failed had that very word; "" if nothing does."""
    tried = set(re.split(r"[\s`]+", failed))
    for reason, pattern in _DANGERS.items():
        for found in re.finditer(rf"(?:{pattern})[\w-]*", remedy, re.I):
            if not tried & set(found[0].split()[-1:]) or not re.search(pattern, failed, re.I):
                return reason
    return ""


def _is_near(word: str, other: str) -> bool:
    one, two = (re.sub(r"[\W_]", "", text) for text in (word, other))
    return len(two) > 2 and (word.startswith(f"{other}:") or SequenceMatcher(None, one, two).ratio() >= 0.85)


def _names(step: Step, tried: Sequence[str]) -> Iterator[str]:
    """The hosts, packages, scripts, paths and variables that are new in a step, as they would stand in a text."""
    named = False
    for before, word in pairwise(("", *step.words)):
        named = named or before in _TAKES_A_NAME or before in _RUNS_SCRIPTS
        value = word.rpartition("=")[2] if "==" not in word else word
        hosts = [host for host in _HOST.findall(value.lower()) if not any(host in old.lower() for old in tried)]
        if word in tried or (any(_is_near(word, old) for old in tried) and not re.search("://|@", word)):
            continue
        yield from hosts
        *folders, last = value.strip("@/").split("/")
        if re.match(r"[A-Z_]+=", word):
            yield word.partition("=")[0]
        if re.search(r"\.[a-z]", last):
            yield last
        elif folders and step.program != "cd":
            yield "/".join([*folders[-1:], last]).removeprefix("./")
        elif named and not word.startswith("-"):
            yield re.split(r"(?<=\w)[@=<>~\[]", word)[0]


def _holds(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text, re.I))


@dataclass(frozen=True)
class Mentions:
    """A session's turns by the words in them, so that no lesson has to read them all."""

    turns: Sequence[Turn]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """By each word, and by each turn's key."""
        places: defaultdict[str, list[int]] = defaultdict(list)
        for place, turn in enumerate(self.turns):
            for word in {f"#{turn.key}", *re.findall(r"\w+", f"{turn.text} {turn.command or ''}".lower())}:
                places[word].append(place)
        return places

    def before(self, turn: Turn, words: Sequence[str]) -> Iterator[Turn]:
        """The earlier turns that may hold all the words, in order."""
        stop, parts = self._places[f"#{turn.key}"][0], re.findall(r"\w+", " ".join(words).lower())
        places: Sequence[int] = min((self._places[part] for part in parts), key=len) if parts else range(stop)
        return (self.turns[place] for place in takewhile(stop.__gt__, places))


def _first_read(words: Sequence[str], mentions: Mentions, remedy: Worked) -> bool:
    """Whether they first stood together in a line that was only read. A name alone, as in a listing, says nothing."""
    for turn in mentions.before(remedy.turn, words):
        own = turn.text if turn.speaker == "user" else turn.command or ""
        if all(word.lower() in own.lower() and _holds(own, word) for word in words):
            return False
        if turn.speaker in ("tool", "pasted") and all(word.lower() in turn.text.lower() for word in words):
            lines = (line for line in turn.text.split("\n") if " " in line.strip() or turn.failed)
            if any(all(_holds(line, word) for word in words) for line in lines):
                return True
    return False


def dictated(remedy: Worked, failure: Failure | None, mentions: Mentions, told: str) -> bool:
    """Whether something that was read gave a name that the lesson `told`, or spelled out a step that is no retry.

    A near spelling of what the agent had just tried is its own, wherever else it stands.
    """
    step = remedy.step
    tried = failure.step.words if failure else ()
    if any(_first_read([name], mentions, remedy) for name in _names(step, tried) if name.lower() in told.lower()):
        return True
    if failure and failure.retry and failure.retry.step.words == step.words:
        return False
    deed = [word for word in step.call if not word.startswith("-") and not any(_is_near(word, w) for w in tried[1:])]
    return bool(set(deed) - set(tried)) and _first_read(deed, mentions, remedy)


def _is_akin(failure: Failure, call: Worked) -> bool:
    """Whether it goes on with the same thing: an operand of the failed step's, or of the pipe that fed it."""
    step, other = failure.step, call.step
    sources = steps_of(failure.turn) if step.joint == "|" else [step]
    operands = [w for each in sources for w in each.call[1:] if len(w) > 2 and w[0] != "-" and w not in each.head[:2]]
    line = (call.turn.command or "") if step.joint == "|" else other.text * (other.joint != "|")
    shares = any(word in line for word in operands) or (not operands and step.program == other.program)
    return shares and other.head != step.head and (failure.refused or not (step.only_looks or other.only_looks))


def way_round(failure: Failure) -> Worked | None:
    """The changed retry, or the one step after which the same worked, or else another way to do the same."""
    step, retry = failure.step, failure.retry
    if retry and retry.step.written != step.written:
        # If it then worked as it was, the changed command mended something, as a linter's own fix does.
        mended = not failure.culprits and any(step in steps_of(turn) for turn in failure.working)
        return None if mended else retry
    turns = (
        [*failure.between, retry.turn] if retry else list(takewhile(lambda t: not is_edit(t), failure.following[:4]))
    )
    own = {other.words for other in steps_of(failure.turn)}
    ran = (
        Worked(turn, other) for turn in turns if is_shell(turn) and turn in failure.working for other in steps_of(turn)
    )
    new = [call for call in takewhile(lambda call: call != retry, ran) if call.step.words not in own]
    if not retry:
        return next((call for call in new if _is_akin(failure, call)), None)
    acts = [call for call in new if not call.step.only_looks]
    if not acts and is_from_shell(failure.error) and not failure.between:
        # Then it was the line around the step that the shell refused.
        rejoined = {other.words for other in steps_of(retry.turn)} == own and retry.turn.command != failure.turn.command
        return retry if rejoined else None
    if any(_CHANGES_THE_WORK.match(call.step.text) for call in acts):
        return None
    # With the same head, a check was asked to mend what it had found.
    return acts[0] if len(acts) == 1 and acts[0].step.head != step.head and not any(map(is_edit, turns)) else None


def _lasting(text: str) -> str:
    """Without the places and numbers that belong to one session."""
    return _OF_ONE_SESSION.sub(lambda found: "…/" if found[0][-1] in "/\\" else "N", text)


def _shape(step: Step, other: Step) -> list[str]:
    """Its words, with ARG for each operand of the task. Those of another program or of a new flag stay."""
    names = {*step.head, *other.head, *step.flags}

    def lasts(before: str, word: str) -> bool:
        of_the_change = step.head != other.head or "=" in word or (before in step.flags and before not in other.flags)
        return word in names or (word not in other.written and len(word) <= 60 and " " not in word and of_the_change)

    return [word if lasts(before, word) else _ARGUMENT for before, word in pairwise(("", *step.written))]


def _without_arguments(shape: list[str], shared_flags: set[str]) -> list[str]:
    """A flag that both commands have goes with its value."""
    return [
        w for w, value in pairwise((*shape, "")) if w != _ARGUMENT and (value != _ARGUMENT or w not in shared_flags)
    ]


def _commands(failure: Failure, new: Step) -> tuple[str, str]:
    """What failed and what to do, with no more of the two commands than it takes to show the change."""
    step, name = failure.step, " ".join(failure.step.head)
    if step.words == new.words:
        quoted = "".join(word for word in new.written if word not in step.written)
        signs = ", ".join(f"`{sign}`" for sign in sorted(set(quoted) & set("*?[{!$&;<>|( ")))
        return name, f"quote an argument that holds {signs or 'special signs'}"
    lasting = failure.trigger(" ".join(step.flags))
    blamed = [part for part in failure.culprits if part not in new.parts and part in lasting]
    failed, worked = _shape(step, new), _shape(new, step)
    if step.head == new.head and len(blamed) == 1 and blamed[0] not in step.flags:
        flag = [flag for flag, value in pairwise(step.words) if flag[:2] == "--" and blamed[0] in value.split(",")]
        return " ".join([name, *flag, *blamed]), f"leave out `{blamed[0]}`"
    if step.head != new.head:
        failed, worked = ([*takewhile(_ARGUMENT.__ne__, shape)] for shape in (failed, worked))
    elif TOO_MANY.search(failure.error) and not blamed and failed.count(_ARGUMENT) > worked.count(_ARGUMENT):
        return f"{name} {_ARGUMENT} {_ARGUMENT}", "pass only one argument besides the flags"
    else:
        failed, worked = (_without_arguments(shape, set(step.flags) & set(new.flags)) for shape in (failed, worked))
    return " ".join(failed), f"use `{' '.join(worked)}`"


def change_of(failure: Failure, way: Worked) -> list[str]:
    """What is the same whenever this way round is taken. Where the error names the fault, any way will do."""
    step, new = failure.step, way.step
    if failure.refused:
        return []
    if way != failure.retry:
        return [*new.head, *(_lasting(word).rpartition("/")[2] for word in new.operands[:1] if "/" in word)]
    own, theirs = ({*each.head, *each.flags, each.words[0].partition("=")[0]} for each in (step, new))
    return [] if failure.culprits else [*sorted(own - theirs), "", *sorted(theirs - own)]


def worded(failure: Failure, way: Worked) -> str:
    """The two commands and a few words of the error, so that no output gets to write an entry. "" if they are alike."""
    step, new = failure.step, way.step
    if way != failure.retry and failure.retry:
        moved = ", or use absolute paths, as the shell may be in another folder" * (new.program == "cd")
        failed, remedy = " ".join((*step.head, *step.flags[:1])), f"run `{new.text}` first{moved}"
    elif step.written == new.written:
        failed, remedy = failure.turn.command or "", f"use `{way.turn.command}`"
    else:
        failed, remedy = _commands(failure, new)
    said = description(failure.trigger(failed), step)
    why = f' ("{said}")' if said else ""
    return "" if remedy == f"use `{failed}`" else _lasting(f"`{failed}` fails here{why}; {remedy}.")
