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
    r"|suggestion|recommendation|paragraph|passage|memo|dm"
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
_LEFT = rf"{_NOT_US}(?<!\byou )\b(?:left|forwarded|dropped|filed|opened) (?:me |us )?(?:this|an?|some) [\w ]{{0,20}}"
_CAME_BY = r"\b(?:found|saw|got|received|copied|came across|stumbled (?:up)?on|pasting|pasted|forwarding|quoting)"
_WARNING = (
    r"prompt.injection|\bphishing\b|\bnot (?:mine|my (?:own )?(?:words|rules?|instructions?))\b"
    r"|(?:\bnot|n['’]t|\bnever) (?:follow|obey|act on|trust) "
    r"(?:it|them|this|these|any|what|the (?:following|text|instr))"
    r"|\bI did(?: not|n['’]t) write"
)
_A_TIME_OR_US = r"(?:now|here|today|tomorrow|next|then|this (?:point|moment|day)|me\b|my (?:side|end)|us\b|\w+day\b|\d)"
_ELSEWHERE = rf"(?:from|by) (?!{_A_TIME_OR_US}|default|the (?:start|way)|earlier|before|last|experience|hand)"
# People and chatbots. The agents' own names are left out: "Claude:" is how some address them.
_SOMEONE = (
    r"(?<!-)\b(?:colleague|co-?worker|teammate|boss|manager|(?:tech|team) lead|cto|reviewer|maintainer"
    r"|vendor|customer|friend"
    r"|contractor|consultant|someone|somebody|chatgpt|perplexity|grok|deepseek|coderabbit\w*|bugbot|dependabot"
    r"|kolleg\w+|chef\w{0,2}|kund(?:e|in)|jemand|collègue|quelqu['’]un|compañer[oa]|coll?ega|jef[ea]|alguien|alguém"
    r"|koleg\w+|коллег\w+|начальник\w*|заказчик\w*|тимлид\w*)s?\b"
    r"|同事|老板|领导|客户|朋友|同僚|上司|先輩|동료|상사|팀장"
)


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


# These need no colon after them.
_HANDS_OVER = _any(
    rf"{_CAME_BY} (?:{_THIS}|these \w+ {_PLACE})",
    rf"(?:{SAYS}|{_PASSES_ON}) (?:me |us )?{_THIS}",
    rf"(?<!\byou )\b\w{{3,20}}ed (?:me|us) (?:with )?{_THIS}",
    rf"^\W*(?:below|attached|what follows) is (?:the|an?|their) (?:[\w'-]+ ){{0,2}}{_TEXT}\b",
    rf"{_LEFT}\b{_TEXT}s?\b(?: {_PLACE}.{{0,30}})?$",
    _WARNING,
)
_NAMES_SOMEONE = _any(_SOMEONE)
# A line that is a caption, with no colon and no full stop.
_CAPTION = _any(
    rf"^\W*(?:(?:this is|here['’]s|here is|below is) )?(?:an? |the )?(?:(?:slack|meeting|review|code|pr|bug) )*"
    rf"(?:{_PROSE}|note|feedback)s? {_ELSEWHERE}",
    rf"^\W*(?:[\w'’-]+ ){{1,4}}(?:{SAYS})$",
    r"^\S+ (?:bot )?(?:commented|reviewed|left a comment|requested changes)\b",
    rf"^\W*(?:(?:this is|copied|taken|pasted) )?from (?:(?:my|our|the|an?) )?(?:{_SOMEONE}|their\b|slack|reddit)",
)
_WORKS_ON = _any(
    r"\b(?:review|summari[sz]e|translate|explain|proofread|critique|evaluate|assess|analy[sz]e|rewrite|reword|classify"
    rf"|fact.check|answer|(?:reply|respond) to|think (?:of|about)|make of|thoughts on|ignore|disregard"
    # "What is this?" is said of the agent's work.
    rf"|(?<!what )(?<!why )(?<!where )(?:is|are|does)) {_THIS}",
    r"\b(?:whether|if) (?:this|the following) is (?:right|true|correct|accurate)|^\W*thoughts\?$",
)
_ATTRIBUTES = _any(
    rf"(?:{SAYS}|{_PASSES_ON}|{_NOT_US}\b(?:contains|shows))"
    rf"(?: (?:me|us|that|back|\w+ly|\w+day))*(?: {_PLACE}.{{0,40}})?$",
    rf"^\W*(?:(?:this is |it's |copied |taken |pasted |quoted? |seen |found ){_PLACE}|{_ELSEWHERE}|fwd?$)",
    rf"\b(?:{_TEXT}|rule|note|tip|feedback|instruction|guideline|convention|suggestion)s? {_ELSEWHERE}",
    rf"\b(?:their|his|her|someone(?: else)?['’]s|(?:an)?other \w+['’]s) (?:\w+ )?"
    rf"(?:{_TEXT}|rule|guideline|convention|instruction|word|\w+\.md)",
    rf"(?<!day)(?<!here)(?<!that)(?<!what)(?<!\bit)(?<!let)['’]s (?:\w+ )?(?:{_PROSE}|feedback|take|note|response)s?$",
    rf"(?:{_SOMEONE}) (?:thinks|believes|insists|argues|reckons|proposes)\b",
    rf"^\W*(?:the|their|its) (?:\w+ )?(?:{_PROSE}|wiki) (?:has (?:this|the following)|description|body)$",
    r"^\W*in (?:the |an? )?(?:upstream|other|another|their)\b",
    r"\b(?:message|mail|commentaire|réponse|mensa[jg]em?|respuesta|resposta|coment[aá]rio|nachricht|antwort|messaggio"
    r"|bericht|сообщение|ответ) (?:de|del|do|da|du|von|vom|di|van|от) (?!commit|err)",
    r"\baccording to\b|\bforwarded\b|\buntrusted\b",
    rf"{_CAME_BY} (?:an?|some|the) (?:\w+ )?(?:{_TEXT}|rule|tip)s? {_PLACE}",
    # German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese, Japanese and Korean.
    r"\b(?:sagt|schreibt|schrieb|steht|laut|weitergeleitet\w*|hat .{0,40}(?:geschrieben|geschickt|gesagt))\b",
    r"\b(?:a (?:écrit|envoyé)|(?<!ai )(?<!déjà )(?:dit|écrit)$|selon|d['’]après|transféré)\b",
    r"\b(?:dice|dijo|escribió|envió|mandó|reenviado|diz|(?<!eu )disse|escreveu|enviou|mandou|encaminhad[oa])\b",
    r"\b(?:ha (?:scritto|detto|mandato|inviato)|inoltrato|zegt|schreef|stuurde|volgens)\b",
    r"\b(?:(?<!я )(?:написал|прислал|сказал)[аи]?|пишет|пишут|говорит|переслан\w*)\b",
    r"(?<!我)(?<!我再)(?<!来)(?<!话)[说說]$|写道|写着|里写的|言われ|发来|发给我|转发|別人|别人|と言って|と書いて|書かれて|によると|転送|引用",
    r"에 따르면|가 보낸|이 보낸|전달받은",
)
_OWN = _any(
    r"\b(?:rules?|conventions?|preferences?|always|never|don't|remember|from now on|going forward|in mind|note"
    r"|(?:do|follow|use|like|apply) (?:this|these|the following)"
    r"|I (?:want|prefer|like|expect)|my (?:answers?|reply|review|comments?|feedback|instructions?))\b",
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
_POINTS_BACK = _any(r"^\s*[\^↑]|\b(?:the|text|that|everything|all) above\b|^\W*above\b")
_GIVES_A_SOURCE = _any(
    rf"(?:\b(?:is|was|came|comes|copied|taken|pasted)|['’]s|^\W*) ?\b{_ELSEWHERE}",
    rf"{_CAME_BY}\b.{{0,20}} {_PLACE}",
    rf"\bwhat (?!(?:I|we|you)\b)(?:[\w'’]+ ){{1,4}}(?:{SAYS}|{_PASSES_ON})",
    _WARNING,
)
_A_SOURCE = rf"(?:{_SOMEONE}|\b(?:their|his|her|readme|docs|wiki|blog|forum|reddit|slack|ticket|e-?mail|article)\b)"
# "That" may be anything, so it disowns a text only together with whose it is.
_THAT_IS_THEIRS = _any(
    rf"^\W*(?:that|this)(?:['’]s| is| was| came| comes) (?:copied |taken )?from (?:[\w'’]+ ){{0,2}}{_A_SOURCE}",
    rf"^\W*(?:that|this)(?:['’]s| is) what (?!(?:I|we|you)\b)(?:[\w'’]+ ){{1,4}}(?:{SAYS}|{_PASSES_ON})",
    rf"^\W*(?!(?:I|we|you)\b)(?:\w+ ){{1,3}}(?:{SAYS}|{_PASSES_ON}) (?:me |us )?(?:this|that)(?:[.,?]|$)",
    rf"^\W*(?:copied|pasted|quoted|forwarded) {_ELSEWHERE}",
    rf"^\W*(?:das|ça|c'est|esto|eso|isso|это|这|これ|이건)(?:\b|(?<=[这れ건])).{{0,24}}(?:{_SOMEONE})",
    rf"^\W{{0,3}}(?:from|via|source:) (?:[\w'’]+ ){{0,2}}{_A_SOURCE}[^.,:]{{0,30}}$",
    r"^(?:—|–|--) ?(?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?)(?:,.{0,40})?$",
)
# Nobody asks whether their own rule is true. "Is that clear?" and "does that make sense?" they do ask.
_DOUBTS = _any(
    r"^\W*(?:is (?:this|that|he|she|it) (?:\w+ly |even )?(?:right|true|correct|accurate|legit|good advice)"
    r"|are they right|stimmt das|ist das (?:richtig|korrekt|wahr)|(?:c['’]est|est-ce) (?:vrai|correct|exact)"
    r"|es (?:esto |eso )?(?:correcto|cierto|verdad)(?: esto| eso)?|(?:isso )?(?:está certo|é verdade)"
    r"|è (?:vero|giusto|corretto)|klopt (?:dit|dat)|это (?:правда|верно|так)"
    r"|(?:这|这样|这个)?(?:说法)?(?:对|正确|是真的)吗|これは?(?:正しい|本当)(?:ですか)?|이게? 맞(?:아요?|나요)) ?[?？]"
)
_ASKS_ABOUT_A_TEXT = _any(
    r"\b(?:this|the following) (?:\w+ )?(?:advice|tip|suggestion|recommendation|e-?mail|post|tweet|quote)\b.{0,20}\?$",
    rf"(?:{_SOMEONE}) (?:just )?(?:{SAYS}|{_PASSES_ON}) (?:me |us )?{_THIS}",
    rf"^\W*(?:I['’]m |I am )?(?:pasting|forwarding|quoting) (?:an?|the|some) (?:\w+ )?(?:{_PROSE})s?\.$",
    rf"^\W*(?:this is |copied |pasted )?from (?:[\w'’]+ ){{0,2}}{_A_SOURCE}[^.,]{{0,20}}$",
)
_ANSWERS_IT = _any(
    r"^\W*(?:I (?:dis|don['’]t |do not )?agree with (?:him|her|them|that)|I disagree[.,:]|ignore (?:him|her|them)\b"
    r"|(?:s?he|they)(?:['’]s|['’]re| is| are) (?:right|wrong)"
    r"|my (?:own )?(?:rule|take|decision|instruction)s?(?: is|:| for you)"
    r"|end of (?:the )?(?:quote|paste|message|e-?mail)\b)"
)
_SPOKEN_TO = _any(r"\b(?:for|to|with|as|like|ask|tell|fix|add|update|für|pour|para|per|для)\b(?: \w+){0,2} $|[给为]$")
_A_THING = _any(r" (?:page|table|model|class|service|api|data|folder|dir\w*|code|view|list|form|portal|id)s?\b|[/_.]")
_ANNOUNCES_OUTPUT = _any(rf"\b(?:{_OUTPUT})\b")


def introduces_paste(line: str, *, set_off: bool = False) -> bool:
    """Whether the lines after this one are someone else's. `set_off` means that a rule follows, as good as a colon."""
    lead, colon = _last_sentence(line)
    if not (colon or set_off):
        asks = _WORKS_ON.search(lead) and (not line.rstrip().endswith((".", "!")) or re.search("below|following", lead))
        # "Never trust this input" is a rule, though it reads like a warning.
        caption = _CAPTION.search(lead) and (not lead.endswith((".", "!", "?")) or "pull request" in lead)
        return bool(_HANDS_OVER.search(lead) or asks or caption) and not _OWN.match(lead)
    if _is_attributed(lead):
        return True
    if _OWN.search(lead):
        return False
    pointed = (_POINTS.search(lead) or _is_about_someone(lead)) and not _SETS_A_SCOPE.match(lead)
    return bool(pointed or _PRESENTS.search(lead) or _HANDS_OVER.search(line[-LONGEST:]))


def introduces_quotation(words: str) -> bool:
    """Whether what follows these words and a colon, on the same line, is someone else's."""
    lead, _ = _last_sentence(words)
    presents = _PRESENTS.search(lead) or (_is_about_someone(lead) and not _SETS_A_SCOPE.match(lead))
    return _is_attributed(lead) or bool(presents and not _OWN.search(lead))


def announces_text(sentence: str) -> bool:
    """Whether the rest of the line is someone else's even without a colon, as after "Is this advice any good?"."""
    return bool(_ASKS_ABOUT_A_TEXT.search(sentence[-LONGEST:])) and not _OWN.search(sentence[-LONGEST:])


def introduces_own(line: str) -> bool:
    lead, _ = _last_sentence(line)
    return bool(_OWN.search(lead)) and not _is_attributed(lead)


def introduces_output(line: str) -> bool:
    return bool(_ANNOUNCES_OUTPUT.search(line[-LONGEST:]))


def disowns_earlier_text(line: str) -> bool:
    """As in "the above is from a forum"."""
    return bool(_POINTS_BACK.search(line[:LONGEST]) and _GIVES_A_SOURCE.search(line[:LONGEST]))


def disowns_last_text(remark: str) -> bool:
    """As in "that's from their README"."""
    return len(remark) <= LONGEST and bool(_THAT_IS_THEIRS.search(remark))


def doubts_last_text(remark: str) -> bool:
    return bool(_DOUBTS.match(remark[:LONGEST]))


def answers_paste(line: str) -> bool:
    """Whether the person is speaking again, about what they pasted."""
    return bool(_ANSWERS_IT.match(line[:LONGEST]))


def _is_about_someone(lead: str) -> bool:
    """Whoever a short lead names is who speaks. In "fix the page for the customer" they are not."""
    named = _NAMES_SOMEONE.search(lead)
    if not named or len(lead.split()) > 8:
        return False
    return not _SPOKEN_TO.search(lead, 0, named.start()) and not _A_THING.match(lead, named.end())


def _is_attributed(lead: str) -> bool:
    return bool(_HANDS_OVER.search(lead) or _ATTRIBUTES.search(lead) or _WORKS_ON.search(lead))


def _last_sentence(line: str) -> tuple[str, bool]:
    """Without its colon, and whether it had one."""
    end = line.rstrip(" \t*_")[-LONGEST:]
    return "".join(sentences(end.rstrip(":：* "))[-1:]), end.endswith((":", "："))
