"""The wordings by which the builtin rules know a standing rule from a piece of work."""

import re
from functools import lru_cache
from itertools import permutations

from pipeline.text.clean import fold
from pipeline.text.comparison import Comparison
from pipeline.text.terms import NEGATION, distinctive, negative, terms

CHANGE = re.compile(
    r"\b(?:switch(?:ed|ing)?|moved|moving|migrat(?:ed|ing)|changed|replaced|renamed|instead|no longer|any ?more"
    r"|correction|stattdessen|ya no|désormais|вместо|теперь)\b|改用|改成|改为|换成"
)
_TASK = re.compile(
    r"^\W*(?:(?:please|now|ok|okay|then|and|also|can you|could you)\W+)*"
    r"(?:fix|add|implement|create|look|check|read|show|explain|review|investigate|debug|find|continue|summari[sz]e"
    r"|refactor|update|rename|restart|remove|delete|open|try|why|what|how)\b"
)
_AHEAD = re.compile(
    r"\b(?:from now on|going forward|from here on|in future|for future reference|as a rule|house rule"
    r"|ab (?:jetzt|sofort)|von nun an|a partir de a[gh]ora|de ahora en adelante|désormais|à partir de maintenant"
    r"|отныне|впредь|запомни|từ (?:giờ|nay))\b|(?:^|[,。])(?:以后|从现在(?:开始|起)|今後は|これからは|记住)"
)
_PLACE = r"(?:(?:in|for|across) (?:this|our|all|every|any)(?: of)?(?: my| our)?|whatever) (?:repo|project|codebase)\w*"
_OPENING = (
    r"^\W*(?:(?:please|pls|and|also|but|so|oh|ok|okay|no|nope|actually|btw|by the way|fyi|note|rule|important"
    rf"|remember(?: to| that)?|reminder|{_PLACE})\W+)*"
)
# What an agent does while it works, as opposed to what the program that it writes does.
_HABIT = (
    r"(?:use|run|commit|push|force|merge|rebase|amend|deploy|edit|touch|modify|write|answer|reply|ask|install|format"
    r"|lint|prefix|name|sign|squash|indent|mock|bump|branch)"
)
_BEHAVIOUR = re.compile(
    r"\b(?:returns?|shows?|displays?|renders?|throws?|raises?|redirects?|retry|retries|emits?|sorts?|rounds?|accepts?"
    r"|rejects?|appears?|crash\w*|fails?|hangs?|when (?:the|an?))\b"
)
_ALWAYS = r"(?:you (?:should|must) )?(?:always|never|don't ever|do not ever) "
_HABIT_RULE = re.compile(rf"(?:{_OPENING}(?:we |i )?|[,;:-] (?:and |so |please )?){_ALWAYS}{_HABIT}\b")
# Any bare verb will do, but not "never mind", "always worked" or "never loads".
_OTHER_RULE = re.compile(rf"{_OPENING}{_ALWAYS}(?!mind|seen|been|heard|happy|good|the\b|an?\b|\w+(?:[^e]ed|[^s]s)\b)\w")
_CUSTOM = re.compile(
    rf"{_OPENING}(?:(?:we (?:don't |do not |only )?use|(?:this|our) (?:repo|project|codebase|team) uses) "
    r"|i (?:\w+ly |much )?prefer (?!the |option|this|that|it\b|your|\w\b)"
    r"|use .*\bhere\b.*\b(?:not|never|instead of)\b)"
    r"|^\W*(?:please )?remember(?: that\b| this:|:)"
    r"|^\W*(?:(?:всегда|никогда не) \w+(?:й|и|йте|ите)\b|(?:hãy )?luôn (?:dùng|chạy|viết|trả lời)|đừng bao giờ"
    r"|(?:siempre|nunca) (?:us|utili|ejecut|hag|haz|respond|escrib)|请(?:总是|始终)|永远(?:不要|别))"
)
# Words that speak of more than one occasion, of a habit of the agent's, or of the person's own machine.
_RECURRING = re.compile(
    r"\b(?:(?:whenever|every time|each time|any ?time) (?:you|we|i ask)|(?:before|after) (?:every|each|any) "
    r"(?:commit|push|pr|release|merge|deploy)|(?:general|standing|team|our|my) (?:rule|convention|policy|preference)"
    r"|(?:i want you to|make sure (?:to|you)) (?:always|never)|in the future|for the future|next time)\b|, ever\b"
    rf"|{_OPENING}(?:stop (?:using|adding|putting|writing|asking|apologi)"
    r"|we (?:always|never|don't|do not|only) (?!\w+ed\b"
    r"|need|have|know|see|get|want)|i(?:'m| am) on (?:an? )?(?:windows|mac|linux|wsl|nixos|arch|ubuntu|fedora|debian)"
    r"|(?:all )?my (?:laptop|machines?|shell) (?:is|runs?|has|uses?)\b"
    r"|i (?:hate|don't like|dislike) (?!th|it\b|how|\w\b))"
    r"|\bbitte (?:immer|nie)\b|(?:常に|必ず).*(?:ください|して)|一律"
)
_DIRECTIVE = re.compile(
    rf"{_OPENING}(?:(?:don't|do not|no need to|stop) \w|use |you're (?:running )?(?:in|on) |i'm (?:on|using) )"
)
# A statement of how things stand, as opposed to an order, which starts with its verb.
_STATES = re.compile(
    rf"{_OPENING}(?:correction\W+)?(?:we|the|our|my|it's)\b|^[^,]{{1,40}} (?:is|are) |改用|改成|改为|换成"
)
_CHOOSES = re.compile(rf"{_OPENING}(?:use|switch to) ")
_NEWS = re.compile(r"\b(?:now|actually|these days)\b")
_ONE_OFF = re.compile(
    r"\b(?:for now|this time|this once|for the moment|right now|today|yet|temporar\w+"
    r"|wonder\w*|maybe|perhaps|what if|should we|thinking (?:about|of)"
    r"|(?:for|in) this (?!repo|project|codebase)\w+|this (?:task|pr|change|one|function|test|file|bug|ticket))\b|[?:]$"
)
_SUBORDINATE = re.compile(r"(?<!^ok)(?<!^okay) (?:so|because|since|which|whether|how) ")
_MUSING = re.compile(r"\b(?:i (?:think|guess|feel)(?!.{0,30} (?:should|must))|seems?|looks like|we (?:can|could) )")
_MAKING = re.compile(
    rf"{_OPENING}(?:now )?(?:\w+ly )?"
    r"(?:implement|add|fix|build|write|make|change|convert|generate|port|plot|draw|replace|set up|i need)\b"
)
_EVERYWHERE = re.compile(
    r"\b(?:(?:all|every|any)(?: of)?(?: my| our)? (?:project|repo)|whatever project|globally"
    r"|my (?:laptop|machine|shell))|所有项目|во всех проектах"
)
_REPLIES = re.compile(r"\b(?:answers?|repl(?:y|ies)|respond|responses?|explanations?)\b")
_LOCAL = re.compile(r"\b(?:api|http|json|this|here|endpoints?)\b")


def asks_for_work(sentence: str) -> bool:
    return bool(_TASK.match(fold(sentence)))


def is_brief(sentences: list[str]) -> bool:
    """Whether a message describes something to be made."""
    return any(asks_for_work(sentence) or _MAKING.match(fold(sentence)) for sentence in sentences)


def looks_ahead(sentence: str) -> bool:
    return bool(_AHEAD.search(fold(sentence)))


def directs(sentence: str) -> bool:
    """An order or a fact about the setup, which may or may not outlast the task."""
    return bool(_DIRECTIVE.match(fold(sentence)))


def is_one_off(sentence: str) -> bool:
    return bool(_ONE_OFF.search(fold(sentence)))


def is_personal(sentence: str) -> bool:
    said = fold(sentence)
    return bool(_EVERYWHERE.search(said) or (_REPLIES.search(said) and not _LOCAL.search(said)))


def sets_rule(sentence: str, in_brief: bool) -> bool:
    """In a message that asks for work, "always" most often describes that work. In quotation marks it is reported."""
    said = re.sub(r'"[^"]*"|“[^“”]*”', '""', fold(sentence))
    if _HABIT_RULE.search(said) or _CUSTOM.search(said) or (directs(sentence) and re.search(_PLACE, said)):
        return True
    # Words about the future make a rule only of a main clause that they frame, and only of one that is meant firmly.
    first, *others = _SUBORDINATE.split(said)
    main = next(filter(_AHEAD.match, others), "" if _MUSING.search(first) else first)
    general = (_RECURRING.search(main) or re.search(_PLACE, main)) and not is_brief([sentence])
    worded_as_rule = general or _AHEAD.search(main) or (not in_brief and _OTHER_RULE.search(said))
    return bool(worded_as_rule and not _BEHAVIOUR.search(said))


@lru_cache(maxsize=4096)
def changes_rule(sentence: str) -> bool:
    """Whether it may replace a rule: it sets one, or says that things have changed. A task never does."""
    said = fold(sentence)
    is_news = CHANGE.search(said) or _NEWS.search(said)
    states = _STATES.search(said) or (_CHOOSES.match(said) and (CHANGE.search(said) or negative(said)))
    return sets_rule(sentence, False) or bool(is_news and states)


_CLAUSE = re.compile(r"[,;:.!?] |[，。；]| - |\bbut\b")
_LIMIT = re.compile(r"\b(?:unless|except|if|when|before|after|until)\b")
_CHOICE = re.compile(r"\b(?:uses?|using|with|from|to|on|is|prefer) (?:the )?(?=(\S+))")
_ANNOUNCING = terms(
    "switch moved migrated changed replaced renamed longer anymore more correction actually going forward"
    " i'd like ensure"
)

# Verbs that only carry their object, and words that only stress.
_PADDING = terms("create open write try sure directly straight really branch")


@lru_cache(maxsize=16384)
def _sides(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """The terms that a rule asks for, and those that it forbids."""
    said = re.sub(r"\bprs\b", "pr", fold(text).replace("don't", "not"))
    clauses = [NEGATION.split(clause, maxsplit=1) for clause in _CLAUSE.split(said)]
    asked, forbidden = (terms(" ".join(" ".join(c[side : side + 1]) for c in clauses)) for side in (0, 1))
    return asked - _ANNOUNCING, forbidden - _ANNOUNCING


@lru_cache(maxsize=16384)
def _limits(text: str) -> frozenset[str]:
    return frozenset(_LIMIT.findall(fold(text)))


def restates(new: str, old: str) -> bool:
    """Whether they ask for and forbid the same. One of them may say so at more length."""
    both = f"{new}\n{old}"
    gained, lost = (
        (one[0] - other[0]) | (one[1] - other[1]) for one, other in permutations((_sides(new), _sides(old)))
    )
    padding = not (gained and lost) and gained | lost <= _PADDING | (terms(both) - distinctive(both))
    return any(_sides(new)) and any(_sides(old)) and padding and _limits(new) == _limits(old)


def extends(new: str, old: str) -> bool:
    """Whether it asks for just the same, and also names what not to do instead."""
    (asks, forbids), (asked, forbade) = _sides(new), _sides(old)
    return bool(asks) and asks == asked and bool(forbids) and not forbade and _limits(new) == _limits(old)


def plainly_corrects(new: str, old: str) -> bool:
    """Whether `new` gives another value for the same thing, or takes back what `old` asked for."""
    (asks, forbids), (asked, forbade) = _sides(new), _sides(old)
    if not terms(new) & terms(old) or _limits(new) != _limits(old):
        return False
    if (forbids - asks) & asked or (asks - forbids) & (forbade - asked):
        # "Never push to main" turns a word of "Deploy from main", but it forbids something else.
        no_more = forbids <= terms(old) and (bool(forbids & asked) or asks <= terms(old))
        subject = asked or forbade
        return no_more and 3 * len(subject & terms(new)) >= 2 * len(subject)
    gained, lost = asks - terms(old), asked - terms(new)
    if len(gained) != 1 or len(lost) != 1:
        return False
    if Comparison(" ".join(sorted(asks)), " ".join(sorted(asked))).changes_number or CHANGE.search(fold(new)):
        return True
    # A flag is no other value for a tool's name, and names with numbers come in sets.
    numbered = any(re.search(r"\d|^-", term) for term in gained | lost)
    return lost <= terms(" ".join(_CHOICE.findall(fold(old)))) and not numbered
