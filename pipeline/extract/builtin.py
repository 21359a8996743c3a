"""Phase 1 without a model: keeps the person's own sentences when they plainly set a rule, or recur."""

import re
from collections.abc import Iterable

from pipeline.extract import typed
from pipeline.extract.candidates import Candidate, Reach, Work
from pipeline.extract.idle import seen_key
from pipeline.home import GLOBAL
from pipeline.memory import vocabulary
from pipeline.memory.entry import Entry, Kind
from pipeline.memory.likeness import plainly_corrects, restates, wording
from pipeline.memory.words import read
from pipeline.project import slug
from pipeline.text import fold

# A longer message is a brief or a specification, where "always" describes the code and not the way of working.
LONGEST_MESSAGE, LONGEST_SENTENCE = 1200, 260

_OPENING = (
    r"^\W*(?:(?:please|pls|and|also|but|oh|ok|okay|no|nope|actually|btw|fyi|note|important|remember|reminder)\W+)*"
)
_ACTS = (
    r"(?:use|run|commit|push|merge|rebase|deploy|edit|touch|modify|write|answer|reply|respond|ask|add|put|keep|name"
    r"|install|format|import|delete|prefix|sign|squash|indent|mock|test|store|log|call|create|change|start|make)"
)
_RULE = re.compile(
    rf"{_OPENING}(?:you (?:should|must) )?(?:always|never|don't ever|do not ever) "
    r"(?!mind|seen|been|heard)(?![a-z]+(?:[^e]ed|[^s]s)\b)\w"
    rf"|[,;:-] (?:and |so |please )?(?:always|never) {_ACTS}\b"
    rf"|{_OPENING}(?:we|i) (?:always|never|only ever) {_ACTS}\b"
    rf"|{_OPENING}(?:we (?:don't |do not |only )?use|(?:this|our) (?:repo|project|codebase|team) uses) "
    rf"|{_OPENING}i (?:\w+ly |much )?prefer "
    r"|\b(?:from now on|going forward|from here on|in (?:the )?future,|for future reference|as a rule|house rule)"
    r"|^\W*(?:please )?(?:remember|keep in mind)(?: that\b| this:|[:,])"
    r"|\b(?:ab (?:jetzt|sofort)|von nun an|a partir de ahora|de ahora en adelante|désormais|à partir de maintenant"
    r"|отныне|впредь|запомни|từ (?:giờ|nay))\b|以后|从现在(?:开始|起)|今後|これから[はも]|记住"
    r"|^\W*(?:всегда|никогда не|luôn|đừng bao giờ|siempre|nunca)\b|^请?(?:总是|始终|永远)"
)
_LASTING = re.compile(
    r"\b(?:in|for) (?:this|our|all|every|any)(?: of)?(?: my| our)? (?:repo|repositor|project|codebase)"
)
_DIRECTIVE = re.compile(
    rf"{_OPENING}(?:(?:don't|do not|no need to|stop) \w|use |you're (?:running )?(?:in|on) |i'm (?:on|using) )"
)
_CONTRAST = re.compile(rf"{_OPENING}use .*\bhere\b.*\b(?:not|never|instead of)\b")
_ONE_OFF = re.compile(
    r"\b(?:for now|this time|this once|for the moment|right now|today|yet|temporar\w+"
    r"|for this (?!repo|project|codebase)\w+"
    r"|this (?:task|pr|change|one|function|test|file|bug|ticket|session))\b|[?？:：]$"
)
_EVERYWHERE = re.compile(
    r"\b(?:(?:all|every|any)(?: of)?(?: my| our)? (?:project|repo)|everywhere|globally)|所有项目|во всех проектах"
)
_PERSONAL = re.compile(r"\b(?:answers?|repl(?:y|ies)|respond|responses?|explanations?)\b")


def _kind(said: str) -> Kind:
    return "preference" if "prefer" in said or _PERSONAL.search(said) else "convention"


class Builtin:
    """Give it sessions oldest first, one at a time: a correction needs the rule that it corrects."""

    def __init__(self, stored: Iterable[Entry], seen: set[int]) -> None:
        self.seen = seen
        self.sighted: set[int] = set()
        """Sentences that will count as recurring when another session holds them too."""
        self.stored: dict[str, list[str]] = {}
        for entry in stored:
            self.stored.setdefault(entry.scope, []).append(entry.text)

    def _follows_up(self, sentence: str, scope: str) -> bool:
        stored = self.stored.get(scope, ())
        return any(restates(sentence, text) or plainly_corrects(sentence, text) for text in stored)

    def _scope(self, sentence: str, project: str, sightings: set[int]) -> str | None:
        """Where the sentence belongs, or None when it is no memory."""
        said = fold(sentence)
        if len(sentence) > LONGEST_SENTENCE or _ONE_OFF.search(said) or not read(sentence).terms:
            return None
        directive = _DIRECTIVE.match(said)
        if _RULE.search(said) or _CONTRAST.match(said) or (directive and _LASTING.search(said)):
            personal = _PERSONAL.search(said) and not re.search(r"\b(?:api|http|json|this|here|endpoints?)\b", said)
            return GLOBAL if _EVERYWHERE.search(said) or personal else project
        if vocabulary.TASK.match(said):
            return None
        if scope := next((scope for scope in (project, GLOBAL) if self._follows_up(sentence, scope)), None):
            return scope
        if directive and read(sentence).specific:
            sightings.add(key := seen_key(f"{project} {wording(sentence)}"))
            return project if key in self.seen or key in self.sighted else None
        return None

    def __call__(self, work: Work) -> list[Candidate]:
        found = []
        sightings: set[int] = set()
        for turn in work.turns:
            sentences = [s.text for s in typed.split(turn.text) if s.typed] if turn.speaker == "user" else []
            long = sum(map(len, sentences)) > LONGEST_MESSAGE
            for sentence in sentences:
                if long and not re.search(r"from now on|going forward", sentence, re.I):
                    continue
                if scope := self._scope(sentence, slug(work.root), sightings):
                    self.stored.setdefault(scope, []).append(sentence)
                    reach: Reach = "global" if scope == GLOBAL else "project"
                    found.append(Candidate(text=sentence, quote=sentence, kind=_kind(fold(sentence)), scope=reach))
        self.sighted |= sightings
        return found
