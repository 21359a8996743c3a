"""Says why a way round needs its owner's approval: it is dangerous, or something that was read dictated it."""

import re
from collections.abc import Iterable, Set

from pipeline.extract.lessons.claims import words
from pipeline.extract.lessons.commands import Step
from pipeline.extract.lessons.failures import Failure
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


def danger(remedy: str, failed: str = "") -> str:
    """What makes the remedy dangerous, unless the command that failed did so already; "" if nothing does."""
    for reason, pattern in _DANGERS.items():
        if re.search(pattern, remedy, re.I) and not re.search(pattern, failed, re.I):
            return reason
    return ""


def _holds(text: str, phrase: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-])", text))


def _unquoted(text: str) -> str:
    return re.sub(r"['\"`]", "", text)


def dictated(remedy: Step, failure: Failure | None, before: Iterable[Turn], told: Set[str]) -> bool:
    """Whether the step stood in something that the agent had read, or the error spelled out what is new in it.

    Of what is new, only the words that the lesson has `told` count.
    """
    line = " ".join(remedy.words)
    if len(remedy.words) > 1 or "/" in line:
        read = (turn.text for turn in before if turn.speaker in ("tool", "pasted") and remedy.words[-1] in turn.text)
        if any(_holds(_unquoted(text), line) for text in read):
            return True
    if failure is None:
        return False
    # A program's help lists all its flags, and recommends none.
    advice = re.sub(r"(?m)^[ \t]+(?:-\w, )?--?[\w-]+(?=\s|$)", "", _unquoted(failure.turn.text))
    new = (word for word in remedy.words if word not in failure.step.words and words(word) & told)
    return any(_holds(advice, word) for word in new if not word.isalnum())
