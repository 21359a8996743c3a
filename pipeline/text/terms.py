"""Reduces a text to what code can compare exactly: its values, and the stems of its other content."""

import re
import unicodedata
from functools import lru_cache

from pipeline.text.clean import fold
from pipeline.text.words import HIRAGANA, RUN_ON, UNSPACED_ALPHABETS, overlapping, script, stem, tokens

# English grammar, and the words that frame any rule. They are no evidence for a statement, nor against it.
COMMON = frozenset(
    """
    a an the this that these those it its i me my we our us you your they their them there here one ones
    is are was were be been being am do does did done doing have has had will would shall should can could may must
    of to in on at by for with from as into onto via through about up out off per than and or so then but because since
    if when whenever while before after until once which who what how where why also too just only very such both either
    not no never nor dont don't doesn't didn't isn't aren't can't cannot won't without instead rather avoid
    always ever every each all any some other own now again still already usually please ok okay yes
    use uses used using run runs running need needs prefer prefers want wants keep keeps get gets go make makes
    user person agent assistant project projects repo repository codebase rule policy remember
    """.split()  # noqa: SIM905
)
# Words that only say what kind of thing is meant, which a statement needs to stand alone.
_KINDS = "package manager dependency tool library command file folder directory code environment suite change task work"
NEGATION = re.compile(
    r"\b(?:not|never|dont|cannot|avoid|stop|without|instead of|rather than"
    r"|nicht|nie|niemals|nunca|jamais|не|никогда|không|đừng)\b|n't\b|不|别|没|勿|禁止|ない|ません|않"
)
_CONDITION = re.compile(r"\b(?:only|unless|except|if|when|before|after)\b|^(?:in|for|on|with|inside|during)\b")

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_SPELLED = {word: n for n, word in enumerate(_UNITS)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_SPELLED |= {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_SPELLED_RUN = re.compile(
    rf"\b(?:{'|'.join(_SPELLED)})\b(?:(?:[ -]|(?<=hundred) and )(?:{'|'.join(_SPELLED)})\b){{0,4}}"
)
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,6}(?!\d)(?:\.\d+)?|\d+(?:\.\d+){0,5}")
_NAME = re.compile(r"[\d/\\_~@$=]|\w\.\w\w|^\.\w|^--?\w")
_LETTERS = r"(?:[a-z0-9]|[^\x00-\x7f])+"
_HYPHENATED = re.compile(rf"{_LETTERS}(?:[-/]{_LETTERS})+")


def _spelled(run: re.Match[str]) -> str:
    total = 0
    for number in (_SPELLED[word] for word in re.split(" and |[ -]", run[0])):
        total = max(total, 1) * number if number >= 100 else total + number
    # These two are as often a pronoun or a "none".
    return run[0] if run[0] in ("one", "zero") else str(total)


def _digits(number: str) -> str:
    return re.sub(r"^0+(?=\d)", "", number.replace(",", ""))


def unnumbered(text: str) -> str:
    """A procedure's steps as sentences. Their numbers are none of its values."""
    return re.sub(r"\n\d+\. ", " ; ", text) if "\n" in text else text


def pieces(text: str) -> list[str]:
    """The words and values in order, with numbers in digits. Words that a hyphen or a slash joins come apart."""
    found: list[str] = []
    for token in tokens(_SPELLED_RUN.sub(_spelled, fold(unnumbered(text))).replace("*", " ")):
        piece = token.lstrip("':#+").removesuffix("'s")
        if script(token[0]) in RUN_ON:
            continue
        if piece.isalpha():
            found.append(piece)
        elif re.match(r"[$~-]?\d[\d.,:/%-]*[^\W\d]*(?:[-/][^\W\d]+)*$", piece[:60]):
            found += [*map(_digits, _NUMBER.findall(piece)), *re.findall(r"[^\W\d]{3,}", piece)]
        elif re.search(r"[^\W_]|=", piece):
            found += re.split("[-/]", piece) if _HYPHENATED.fullmatch(piece) else [piece]
    return found


def _characters(text: str) -> list[str]:
    """A character of Chinese, Korean or katakana counts as a word, and so does a pair of Thai. Hiragana is grammar."""
    runs = [] if text.isascii() else [run for run in tokens(fold(text)) if script(run[0]) in RUN_ON - {HIRAGANA}]
    return [part for run in runs for part in overlapping(run, 2 if script(run[0]) in UNSPACED_ALPHABETS else 1)]


def is_value(term: str) -> bool:
    """A number, path, flag, identifier, address or comparison."""
    return bool(_NAME.search(term))


def is_name(term: str) -> bool:
    """A path or an identifier, which names a thing and sets nothing. An address or a flag is none."""
    return bool(re.fullmatch(r"(?![\w-]+\.[\w.-]+/|-)(?=.*[_/])[\w./-]+", term[:200]))


def is_number(term: str) -> bool:
    return bool(_NUMBER.fullmatch(term))


@lru_cache(maxsize=65536)
def terms(text: str) -> frozenset[str]:
    """The text's values as they are written, and the stems of its words that are not common."""
    words = (piece for piece in pieces(text) if piece not in COMMON and (len(piece) > 1 or piece.isdigit()))
    return frozenset([*(word if is_value(word) else stem(word) for word in words), *_characters(text)])


def distinctive(text: str) -> frozenset[str]:
    """The terms, without those that only say what kind of thing is meant."""
    return terms(text) - terms(_KINDS)


def values(text: str) -> frozenset[str]:
    """The terms that must be exact: values, and whatever stands in backticks but for a `<placeholder>`."""
    code = " ".join(re.findall("`([^`]*)`", re.sub(r"<[\w -]{1,30}>", " ", text)))
    return frozenset(filter(is_value, terms(text))) | terms(code)


def numbers_in(text: str) -> set[str]:
    """Every number that the text can be read to give, inside a name or as a word."""
    folded = fold(text)
    found = {_digits(part) for number in _NUMBER.findall(folded) for part in (number, *re.split("[.,]", number))}
    found |= {f"{number}000" for number in re.findall(r"\b(\d+)k\b", folded)}
    found |= {f"{unicodedata.numeric(c, 2):.0f}" for c in re.findall("[一二两三四五六七八九十]", folded)}
    loose = {"0": "zero|none|no", "1": "one|once|single|first", "2": "twice|both|double[ds]?|second", "3": "third"}
    loose |= {"12": "dozen", "30": "half an hour"}
    found |= {str(int(hour) + 12) for hour in re.findall(r"\b(\d\d?)(?::\d\d)? ?pm\b", folded)}
    return found | {number for number, words in loose.items() if re.search(rf"\b(?:{words})\b", folded)}


def is_english(text: str) -> bool:
    words = tokens(fold(text))
    size = sum(len(word) if script(word[0]) in RUN_ON else 1 for word in words)
    return 5 * sum(word in COMMON for word in words) >= size or (len(words) < 4 and text.isascii())


def negative(text: str) -> bool:
    return bool(NEGATION.search(fold(text)))


def governs(lead: str) -> bool:
    """Whether a line such as "Never do these:" changes the sense of what is listed under it."""
    return negative(lead) or bool(_CONDITION.search(fold(lead)))
