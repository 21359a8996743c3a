"""Judges whether a sentence introduces someone else's words, the person's own, or neither.

Naming another author or a source settles it. Failing that, words for a rule make what follows the person's own, and
only then does pointing at a text make it a paste.
"""

import re

from pipeline.text.words import sentences

# An introduction is short, and bounding it keeps the time of these patterns from growing with the line.
LONGEST = 200

_OUTPUT = r"logs?|output|errors?|trace|traceback|results?|response"
_PROSE = (
    r"e-?mail|mail|message|issue|ticket|comment|readme|docs?|document(?:ation)?|page|article|post|snippet|thread|report"
    r"|text|review|reply|answer|advice|excerpt|quote|transcript|tutorial|guide|tweet|prompt|diff|patch"
)
_TEXT = rf"(?:{_OUTPUT}|{_PROSE})"
_PLACE = r"(?:on|in|from|at|of|by|to|for|about|into|online|somewhere|below)\b"
# "This" points at a paste when it stands alone or before a kind of text, and not in "this repo".
_THIS = (
    rf"\b(?:this|these|(?:the )?following|the below)(?: (?:[\w'-]+ ){{0,2}}{_TEXT}s?\b| {_PLACE}|(?=\s*(?:[^\w\s]|$)))"
)
_NOT_US = r"(?<!\bI )(?<!\bwe )(?<!already )(?<!just )(?<!'ve )(?<!\bas )(?<!\bthat )(?<!\bbeing )"
SAYS = (
    rf"{_NOT_US}\b(?:says|said|wrote|writes|reads|claims|states|recommends|suggests|suggested|replied|commented)\b"
    r"|\b(?:\w{2,30}s|they|people) (?:say|recommend)\b"
)
_PASSES_ON = rf"{_NOT_US}\b(?:sent|sends|pasted|posted|shared|e-?mailed|told|gave|prints|printed|answered|generated)\b"
_CAME_BY = r"\b(?:found|saw|got|received|copied|came across|stumbled (?:up)?on|pasting|pasted|forwarding|quoting)"
_WARNING = (
    r"prompt.injection|\bphishing\b|\bnot (?:mine|my (?:own )?(?:words|rules?|instructions?))\b"
    r"|(?:\bnot|n['’]t|\bnever) (?:follow|obey|act on|trust) "
    r"(?:it|them|this|these|any|what|the (?:following|text|instr))"
    r"|\bI did(?: not|n['’]t) write"
)
_A_TIME_OR_US = r"(?:now|here|today|tomorrow|next|then|this (?:point|moment|day)|me\b|my (?:side|end)|us\b|\w+day\b|\d)"
_ELSEWHERE = rf"(?:from|by) (?!{_A_TIME_OR_US}|default|the (?:start|way)|earlier|before|last|experience|hand)"


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


# These need no colon after them.
_HANDS_OVER = _any(
    rf"{_CAME_BY} (?:{_THIS}|these \w+ {_PLACE})", rf"(?:{SAYS}|{_PASSES_ON}) (?:me |us )?{_THIS}", _WARNING
)
_WORKS_ON = _any(
    r"\b(?:review|summari[sz]e|translate|explain|proofread|critique|evaluate|assess|analy[sz]e|rewrite|reword|classify"
    rf"|(?:reply|respond) to|think (?:of|about)|make of|thoughts on|ignore|disregard|is|are|does) {_THIS}"
)
_ATTRIBUTES = _any(
    rf"(?:{SAYS}|{_PASSES_ON}|{_NOT_US}\b(?:contains|shows))"
    rf"(?: (?:me|us|that|back|\w+ly|\w+day))*(?: {_PLACE}.{{0,40}})?$",
    rf"^\W*(?:(?:this is |it's |copied |taken |pasted |quoted? |seen |found ){_PLACE}|{_ELSEWHERE}|fwd?$)",
    rf"\b(?:{_TEXT}|rule|note|tip|feedback|instruction|guideline|convention|suggestion)s? {_ELSEWHERE}",
    rf"\b(?:their|his|her|someone(?: else)?'s|another \w+'s) (?:\w+ )?"
    rf"(?:{_TEXT}|rule|guideline|convention|instruction|word)",
    r"\baccording to\b|\bforwarded\b|\buntrusted\b",
    rf"{_CAME_BY} (?:an?|some|the) (?:\w+ )?(?:{_TEXT}|rule|tip)s? {_PLACE}",
    # German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese, Japanese and Korean.
    r"\b(?:sagt|schreibt|schrieb|steht|laut|weitergeleitet\w*|hat .{0,40}(?:geschrieben|geschickt|gesagt))\b",
    r"\b(?:a (?:écrit|envoyé)|(?<!ai )(?<!déjà )(?:dit|écrit)$|selon|d['’]après|transféré)\b",
    r"\b(?:dice|dijo|escribió|envió|mandó|reenviado|diz|(?<!eu )disse|escreveu|enviou|mandou|encaminhad[oa])\b",
    r"\b(?:ha (?:scritto|detto|mandato|inviato)|inoltrato|zegt|schreef|stuurde|volgens)\b",
    r"\b(?:(?<!я )(?:написал|прислал|сказал)[аи]?|пишет|пишут|говорит|переслан\w*)\b",
    r"(?<!我)(?<!我再)(?<!来)(?<!话)[说說]$|写道|写着|发来|发给我|转发|別人|别人|と言って|と書いて|書かれて|によると|転送|引用",
    r"에 따르면|가 보낸|이 보낸|전달받은",
)
_OWN = _any(
    r"\b(?:rules?|conventions?|preferences?|always|never|don't|remember|from now on|going forward|in mind|note"
    r"|(?:do|follow|use|like|apply) (?:this|these|the following)"
    r"|I (?:want|prefer|like|expect)|my (?:answers?|reply))\b",
    r"\b(?:regeln?|immer|merk\w*|ab jetzt|règles?|toujours|retiens|désormais|reglas?|siempre|recuerda|regras?|sempre"
    r"|lembre|regol[ae]|ricorda|regels?|altijd|onthoud|правил[ао]|всегда|запомни)\b",
    r"规则|规范|记住|以后|ルール|規約|覚えて|今後|규칙|기억|앞으로",
)
_SETS_A_SCOPE = _any(r"^\W*(?:for|when|whenever|before|after|if|on|about|regarding|für|pour|para|per|voor|для)\b")
_PRESENTS = _any(
    rf"\bhere(?:['’]s| is| are) (?:the|an?|their|what|some) [^.:]{{0,30}}\b(?:{_TEXT}|said|wrote|sent)s?\b",
    r"\b(?:gefunden|trouvé|encontré|encontrei|achei|trovato|gevonden|наш[её]л|нашла|увидел\w*)\b",
    r"\b(?:übersetze|traduis|résume|traduce|traduza|resuma|traduci|riassumi|vertaal|переведи)\b",
    r"看到的?|找到的|翻译|見つけ|翻訳|要約|찾았|봤|번역",
)
_POINTS = _any(
    rf"(?:\b(?:here|this|these|following|below|got|found|see|read|from|summari[sz]e|paste)\b[^.!?]{{0,30}}"
    r"|^\W*(?:[\w']+ )?)"
    rf"\b(?:{_TEXT}|file)\b(?: (?:from|of|by|on|I|we|below)\b[^.!?]{{0,40}})?$",
    rf"(?:\b(?:at|read|see|check(?: out)?|consider)) {_THIS}",
    r"\b(?:f[oó]rum|foro|blog|reddit|stack ?overflow|e-?mail|courriel|correo|artikel|artículo|artigo|articolo"
    r"|nachricht|kommentar|dokument|documento|форум\w*|письмо|статья)\b",
    r"论坛|邮件|文章|掲示板|フォーラム|メール|記事|포럼|메일",
)
_POINTS_BACK = _any(r"^\s*\^|\b(?:the|text|that|everything|all) above\b")
_GIVES_A_SOURCE = _any(
    rf"\b(?:is|was|came|comes|copied|taken|pasted) {_ELSEWHERE}", rf"{_CAME_BY}\b.{{0,20}} {_PLACE}", _WARNING
)
_ANNOUNCES_OUTPUT = _any(rf"\b(?:{_OUTPUT})\b")


def introduces_paste(line: str, *, set_off: bool = False) -> bool:
    """Whether the lines after this one are someone else's. `set_off` means that a rule follows, as good as a colon."""
    lead, colon = _last_sentence(line)
    if not (colon or set_off):
        asks = _WORKS_ON.search(lead) and (not line.rstrip().endswith((".", "!")) or re.search("below|following", lead))
        # "Never trust this input" is a rule, though it reads like a warning.
        return bool(_HANDS_OVER.search(lead) or asks) and not _OWN.match(lead)
    if _is_attributed(lead):
        return True
    if _OWN.search(lead):
        return False
    pointed = _POINTS.search(lead) and not _SETS_A_SCOPE.match(lead)
    return bool(pointed or _PRESENTS.search(lead) or _HANDS_OVER.search(line[-LONGEST:]))


def introduces_quotation(words: str) -> bool:
    """Whether what follows these words and a colon, on the same line, is someone else's."""
    lead, _ = _last_sentence(words)
    return _is_attributed(lead) or bool(_PRESENTS.search(lead) and not _OWN.search(lead))


def introduces_own(line: str) -> bool:
    lead, _ = _last_sentence(line)
    return bool(_OWN.search(lead)) and not _is_attributed(lead)


def introduces_output(line: str) -> bool:
    return bool(_ANNOUNCES_OUTPUT.search(line[-LONGEST:]))


def disowns_earlier_text(line: str) -> bool:
    """As in "the above is from a forum"."""
    return bool(_POINTS_BACK.search(line[:LONGEST]) and _GIVES_A_SOURCE.search(line[:LONGEST]))


def _is_attributed(lead: str) -> bool:
    return bool(_HANDS_OVER.search(lead) or _ATTRIBUTES.search(lead) or _WORKS_ON.search(lead))


def _last_sentence(line: str) -> tuple[str, bool]:
    """Without its colon, and whether it had one."""
    end = line.rstrip(" \t*_")[-LONGEST:]
    return "".join(sentences(end.rstrip(":：* "))[-1:]), end.endswith((":", "："))
