"""Reduces a text to the short hash that is all a purged entry keeps of it.

Stored hashes can never be made again, so nothing here may change. That is why it shares no tokenizer, stemmer or word
list with the rest of the package.
"""

import re
from functools import lru_cache

from pipeline.memory.entry import make_id
from pipeline.text.clean import fold

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|&&|\|\||(?:(?![{_UNSPACED}])[\w'./\\~@$=:+#%*-])+")
_VALUE = re.compile(r"[\d/\\._~@$=:+#%&|]|^-")
_NUMBERS = {"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "ten": "10"}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLER = _words("""
    der die das ein eine und ist sind wir ich bitte immer mit für zu im den dem
    el la los las un una y es en de del con para por siempre favor le les et est des du pour toujours avec
    и в на с для по это мы я всегда пожалуйста используй luôn hãy dùng và là của cho
    a an the this that these those it its it's i i'm i've i'd i'll me my we we're we've we'll our us you you're your
    they their them there here is are was were be been being am do does did done have has had will would shall should
    must need needs needed to of in on at by for with from as into via through and so then than also too just really
    very please pls thanks thank ok okay oh hey yes yeah yep sure right well actually now again still already
    always ever every each all any some remember note btw fyi sorry wait ugh told said let's lets that's what which who
    how use uses used using run runs running prefer prefers preferred preference want wants wanted like likes keep keeps
    get gets got go going forward onwards onward henceforth future user user's person owner project project's projects
    repo repository codebase rule policy convention standard set put way thing things time times one because since but
""")
# Format 1 left these out as well, and so took a rule for its opposite.
_NEGATIONS_AND_CONDITIONS = _words("""
    not no never don't dont doesn't doesnt didn't isn't aren't can't cannot won't shouldn't mustn't avoid avoids stop
    nor neither without instead rather forbidden banned prohibited
    nicht nie niemals kein keine keinen statt nunca jamás sin não ne pas jamais sans non mai
    не нет никогда нельзя вместо без không đừng chớ
    unless except excepting exception only if when whenever until while or otherwise before after sometimes
    usually optional optionally may maybe might temporarily today once first last least most more less over under
    außer nur wenn oder excepto salvo solo si sauf seulement кроме только если или trừ nếu chỉ hoặc
""")


def _tokens(folded: str) -> list[str]:
    found: list[str] = []
    for token in _TOKEN.findall(folded):
        if re.match(f"[{_UNSPACED}]", token):
            found += [token[i : i + 2] for i in range(max(1, len(token) - 1))]
        elif re.search(r"[\w&|]", token := token.rstrip(".:'*").lstrip("'*:")):
            found += token.split("-") if re.fullmatch(r"[^\W\d_]+(?:-[^\W\d_]+)+", token) else [token]
    return found


def _stem(word: str) -> str:
    if _VALUE.search(word) or word in _NUMBERS:
        return _NUMBERS.get(word, word)
    if not word.isascii():
        return word[:5]
    word = re.sub(r"(?<=..)ies$", "y", word.removesuffix("'s"))
    word = re.sub(r"(?<=\w{3})(?:ing|ed|(?<!s)s)$", "", word)
    return re.sub(r"(?<=\w{3})e$", "", re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word))


@lru_cache(maxsize=16384)
def terms(text: str, leaving_out: frozenset[str] = _FILLER) -> tuple[str, ...]:
    """The stems of the words that carry the text's meaning, in order."""
    return tuple(_stem(word) for word in _tokens(re.sub(r"\bbut\b", " ", fold(text))) if word not in leaving_out)


def qualifiers(text: str) -> frozenset[str]:
    """Its negations and conditions."""
    return _NEGATIONS_AND_CONDITIONS.intersection(_tokens(fold(text)))


def frozen_wording(text: str) -> str:
    """For stored ids: equal for texts that differ only in case, spacing and punctuation."""
    return " ".join(_tokens(fold(text))) or fold(text)


@lru_cache(maxsize=4096)
def fingerprint(text: str) -> str:
    """Equal for texts that differ only in filler, word endings, case and punctuation."""
    signs = re.findall(r"[<>]=?|!=", text)
    return make_id("purged 2", *terms(text) or [frozen_wording(text)], *signs)


@lru_cache(maxsize=4096)
def format_1_fingerprint(text: str) -> str:
    return make_id("purged", *dict.fromkeys(terms(text, _FILLER | _NEGATIONS_AND_CONDITIONS)) or [frozen_wording(text)])
