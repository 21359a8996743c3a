"""Finds a value near a credential word. The more loosely the two are tied, the odder the value must look."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache

from pipeline.text.secrets import Span, values
from pipeline.text.secrets.labels import REACH, Announces, SecretLabel
from pipeline.text.words import UNSPACED

OTHER_SCRIPTS = rf"{UNSPACED}\u2010-\u2027\u3000-\u303f\uff00-\uffef«»"
_WORDS_AFTER = re.compile(r"\S*+(?:[^\S\n]++\S++){0,10}")
_WORDS_BEFORE = re.compile(r"\S*+(?:[^\S\n]++\S++){0,6}")
_CANDIDATE = re.compile(
    rf"""(?:[^\s"'`\\,;:=|<>()\[\]{{}}&{OTHER_SCRIPTS}]|&(?!\w{{1,40}}=)){{4,}}+(?:={{1,2}}(?![\w"'$]))?"""
)
# A value alone on the next line, perhaps in a fence or a tag, or as the `value` or `default` of the label's block.
_BELOW = re.compile(
    r"""(?P<rest>[^\n]{0,100}+)\n\s{0,80}+(?:```\w{0,20}+\s{1,40}+)?"""
    r"""(?:(?:(?:type|description|sensitive|required)\b[^\n]{1,100}+\n\s{0,80}+){0,3}+"""
    r"""(?:value|default) {0,12}[:=] ?|<\w{1,9}>|[>*-] )?"""
    r"""["'`]?(?P<value>[^\s"'`<>,|:]{6,1000}+)["'`]?(?:</\w{1,9}>)?[ \r]{0,40}$""",
    re.MULTILINE,
)
_IS = re.compile(
    r"(?i)(?:\b(?:is|was|to|now|be|by|ist|lautet|auf|est|es|é|è|är|er|là|это)|'s|->|[—是为為は는은:=：])\W{0,3}$"
)
# Another clause, or another subject, as in "the password timeout is".
_ABOUT_ANOTHER = re.compile(r"[.,;] |[(){}\[]|\w=|\w:...|^ (?!t?here|which|that)[a-z]{4,} (?:is|was)\b")
_IS_THE = re.compile(
    r"""(?i)["'`]? (?:is|was|as|for|ist|als|est|comme|es|como|é|è|[是—=-]|<-|\(?that's) |["']? ?\||[是が]"""
)
_AFTER_ACCOUNT = re.compile(
    r"""(?:[\w.@-]{2}(?:[/:]|["'`]?(?: / |, ?| (?:and|with|und|mit|et|avec|y|con|e|com|и) ))|\bp: ?)["'`]?$"""
)
# A name and then the value, with nothing else between the label and it.
_AS_A_PAIR = re.compile(
    r"""(?:(?: are| is)?[ :=(\[]{1,4}["'`]?[\w.@-]{2,40}["'`]?)?(?: / |(?<=["']), ?(?=["']))["'`]?"""
    r"""|(?: are | is |: |=)["'`]?[\w.@-]{2,40}[:/]"""
)
# Only the punctuation of a call, a cell or a quotation.
_ADJOINS = re.compile(r""" |[ (]["'`]|[*`]{0,2} {0,40}(?:[|│\t-]|=>) {0,40}["'`]?""")
_SAYS_IT_IS = re.compile(r"(?: (?:for|of|on|to)(?: [\w.@-]{1,40}){1,4})? is(?: now| just| still)?:? ")
_CLAUSE_END = re.compile(r"[.,;!)]?(?:\s*\n|\s*\Z)|[.,;] ")
_IN_FOURS = re.compile(r"""["'`]((?:[a-z]{4} ){3}[a-z]{4})["'`]""")
# Only `_plain_words` takes a value that has no digit, symbol, inner capital or third hyphen.
_ODD = re.compile(r"[\d!@#$%^&*+?]|[A-Z](?<=\S.)|-[a-z]{3,}+-[a-z]{3,}+-")
# Nor is any but a PIN shorter than six characters.
_AMONG_SIX = "|".join(rf"(?<=\S{{{before}}})(?=\S{{{6 - before}}})" for before in range(1, 7))
_ODD_WORD = re.compile(f"(?:{_ODD.pattern})(?:{_AMONG_SIX})")
_LONGEST_VALUE = 1000
# The end of the longest value on a later line of the label's block.
FURTHEST = 3 * REACH + _LONGEST_VALUE
_AFTER_ID = re.compile(r"(?i)(?:(?<![a-z])id|(?-i:Id)|sha\d*|commit|hash|model)\W{1,5}$")


def around(text: str, labels: Iterable[SecretLabel]) -> Iterator[Span]:
    """The labels come in order, so that the text is searched only once for what could be a value."""
    odd = -1
    for label in labels:
        yield from _plain_words(text, label)
        if odd < (start := label.start - len(label.line_before)):
            odd = found.start() if (found := _ODD_WORD.search(text, start)) else sys.maxsize
        if odd < label.end + FURTHEST or label.word == "pin":
            yield from _odd_words(text, label)


def _odd_words(text: str, label: SecretLabel) -> Iterator[Span]:
    if label.word == "pass" and not label.line_before.endswith(("_", ".", ", ")):
        label = label._replace(announces=Announces.ACCOUNT)
    reach = label.end + _length(_WORDS_AFTER, text[label.end : label.end + REACH])
    for value, span in _candidates(text, label.end, reach):
        if _follows(value, label, text[label.end : span[0]]):
            yield span
    if label.announces is Announces.ACCOUNT:
        return
    start = label.start - _length(_WORDS_BEFORE, label.line_before[::-1])
    for value, span in _candidates(text, start, label.start) if _IS_THE.search(text, start, label.start + 10) else ():
        if span[1] < label.start and _IS_THE.match(text, span[1]) and _stands_out(value, label):
            yield span
    if (below := _BELOW.match(text, label.end)) and _could_be_secret(below["value"]):
        test = _stands_out if below["rest"].strip(" :?|>\r") or label.suffix else fits
        if test(below["value"], label):
            yield below.span("value")


def fits(value: str, label: SecretLabel) -> bool:
    """The test for a value that a sentence or a column gives as the credential."""
    if not _could_be_secret(value):
        return False
    if label.announces is not Announces.PASSWORD:
        given = len(value) > 12 and values.is_generated(value)
        return _stands_out(value, label) or (
            label.announces is Announces.KEY and (given or values.has_password_symbols(value))
        )
    if value.isdigit() or label.word == "pin":
        return value.isdigit() and len(value) >= (4 if label.word == "pin" else 6)
    phrase = re.fullmatch(r"[a-z]{3,}(?:-[a-z]{3,}){3,}", value)
    return (
        bool(phrase)
        or values.is_generated(value)
        or (len(value) >= 6 and values.is_no_word(value) and "/" not in value)
    )


def _plain_words(text: str, label: SecretLabel) -> Iterator[Span]:
    """A password of letters alone: an app password, or the word that ends "the password is"."""
    fours = _IN_FOURS.search(text[label.end : label.end + 80].partition("\n")[0])
    # Four real words have more vowels.
    if fours and len(re.findall("[aeiou]", fours[1])) <= 4:
        yield label.end + fours.start(1), label.end + fours.end(1)
    if label.name.lower() in ("password", "passphrase", "pw") and (said := _SAYS_IT_IS.match(text, label.end)):
        word = _CANDIDATE.match(text, said.end(), said.end() + 60)
        value = word[0].rstrip(".!") if word else ""
        end = said.end() + len(value)
        if values.is_no_description(value) and _could_be_secret(value) and _CLAUSE_END.match(text[end : end + 80]):
            yield said.end(), end


def _stands_out(value: str, label: SecretLabel) -> bool:
    """The test for a value that is merely near the label."""
    if label.word == "pin" or label.announces is Announces.ACCOUNT:
        return False
    if (label.announces is Announces.PASSWORD or label.word == "secret") and values.is_password_like(value):
        return True
    long_enough = len(value) >= (12 if label.announces is Announces.KEY else 16)
    path = re.search(r"(?:^|/)[a-z_.-]{3,40}/", value)
    return long_enough and values.is_generated(value) and not values.is_hash(value) and not path


def _follows(value: str, label: SecretLabel, between: str) -> bool:
    pins_something = label.word == "pin" and label.name != "PIN" and len(between.split()) > 1
    if pins_something or _AFTER_ID.search(between[-14:]):
        return False
    names_account = label.announces is Announces.ACCOUNT or label.word == "credential"
    if names_account and _goes_with_account(value, label, between):
        return True
    given = _ADJOINS.fullmatch(between) or (_IS.search(between[-12:]) and not _ABOUT_ANOTHER.search(between))
    return fits(value, label) if given and not label.suffix else _stands_out(value, label)


def _goes_with_account(value: str, label: SecretLabel, between: str) -> bool:
    if values.has_password_symbols(value) or (label.word == "login" and between == " " and values.is_generated(value)):
        return True
    if _AS_A_PAIR.fullmatch(between) and values.is_words_and_digits(value):
        return True
    account = label.word if label.word in ("admin", "root") and not label.suffix else ""
    # As in `add_user NAME VALUE` and `/user:NAME VALUE`.
    in_command = label.line_before.endswith(("_", "/", "add")) and re.fullmatch(r"[ :][\w.@-]{2,40} ", between)
    paired = _AFTER_ACCOUNT.search((account + between)[-12:])
    # "Pass" is a noun after a user's name or before "is".
    after_user = between == " " and re.search(r"(?i)\b(?:user\w*|login|admin|root)\b", label.line_before[-50:])
    given = label.name == "AUTH" or (label.word == "pass" and (after_user or _IS.fullmatch(between.lstrip())))
    return bool(in_command or paired or (given and len(between) <= 5)) and values.is_password_like(value)


def _length(words: re.Pattern[str], text: str) -> int:
    return match.end() if (match := words.match(text)) else 0


def _candidates(text: str, start: int, end: int) -> Iterator[tuple[str, Span]]:
    """The words that begin between two positions and could be a secret."""
    for match in _CANDIDATE.finditer(text, start, end):
        first, word = match.start(), match[0]
        if word[0] == "-" or (word.isalpha() and word[1:].islower()):
            continue
        if match.end() == end and (whole := _CANDIDATE.match(text, first, first + _LONGEST_VALUE)):
            word = whole[0]
        if not _ODD.search(word):
            continue
        value = word.removeprefix("**").rstrip(".").removesuffix("**").removesuffix("?")
        first += word.index(value)
        # In `ana/secret` the second half is the value.
        if pair := re.fullmatch(r"(?:[a-z][a-z.@-]{1,40})?/([^/]+)", value):
            value, first = pair[1], first + pair.start(1)
        if _could_be_secret(value):
            yield value, (first, first + len(value))


@lru_cache(maxsize=256)
def _could_be_secret(value: str) -> bool:
    value = value[:200]
    return value.isdigit() or not (values.is_stand_in(value) or values.is_named_thing(value) or values.is_code(value))
