"""The word lists behind the checks on statements.

A word in no list counts as a name. So an unlisted language errs on the safe side: the person's own words are kept.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FOREIGN_FILLER = _words("""
    der die das ein eine und ist sind wir ich bitte immer mit für zu im den dem
    el la los las un una y es en de del con para por siempre favor le les et est des du pour toujours avec
    и в на с для по это мы я всегда пожалуйста используй luôn hãy dùng và là của cho
""")

# A statement may add or drop these freely.
FILLER = FOREIGN_FILLER | _words("""
    a an the this that these those it its it's i i'm i've i'd i'll me my we we're we've we'll our us you you're your
    they their them there here is are was were be been being am do does did done have has had will would shall should
    must need needs needed to of in on at by for with from as into via through and so then than also too just really
    very please pls thanks thank ok okay oh hey yes yeah yep sure right well actually now again still already
    always ever every each all any some remember note btw fyi sorry wait ugh told said let's lets that's what which who
    how use uses used using run runs running prefer prefers preferred preference want wants wanted like likes keep keeps
    get gets got go going forward onwards onward henceforth future user user's person owner project project's projects
    repo repository codebase rule policy convention standard set put way thing things time times one because since but
""")

# Everyday words of the trade. A statement may add a few, to stand on its own, and may drop none.
GENERIC = _words("""
    test suite unit code file folder directory command script tool package manager install dependency library build
    lint linter format formatter style indent indentation branch name commit message server service port database
    deploy deployment release version answer reply response write language shell environment work comment docstring
    documentation docs log logging error config configuration function method class variable import syntax framework
    runner dev development listen migration change
""")

NEGATIONS = _words("""
    not no never don't dont doesn't doesnt didn't isn't aren't can't cannot won't shouldn't mustn't avoid avoids stop
    nor neither without instead rather forbidden banned prohibited
    nicht nie niemals kein keine keinen statt nunca jamás sin não ne pas jamais sans non mai
    не нет никогда нельзя вместо без không đừng chớ
""")
UNSPACED_NEGATION = re.compile("不|别|別|没|沒|勿|禁止|无需|ない|ません|ずに|않|말고|금지")

# Words for a kind of work, where two entries with different names most likely disagree.
ACTIVITIES = _words("install test build lint format deploy release commit indent indentation port database")
NUMBERS = {"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "ten": "10"}

# Exceptions and conditions. A statement has exactly those of its quote.
LIMITS = _words("""
    unless except excepting exception only if when whenever until while or otherwise before after without sometimes
    usually optional optionally may maybe might temporarily today once first last least most more less over under
    außer nur wenn oder excepto salvo solo si sauf seulement кроме только если или trừ nếu chỉ hoặc
""")
# Phrases that hold one of those words and set no condition.
NO_LIMIT = re.compile(r"\b(?:only(?: ever)? (?=use\b)|as i said before|any more|last (?=week|month|year))")
UNSPACED_LIMIT = re.compile("除非|除了|只|如果|或|以外|場合|だけ")

CHANGE = re.compile(
    r"\b(?:switch(?:ed|ing)?|moved|moving|migrat(?:ed|ing)|changed|replaced|renamed|instead|no longer|any ?more"
    r"|correction|scratch that|stattdessen|nicht mehr|ya no|en vez|en lugar|désormais|вместо|больше не|теперь"
    r"|перешли|chuyển sang|thay vì)\b|改用|改成|改为|换成|不再|に変更|ではなく"
)
ASSENT = re.compile(r"^\W*(?:yes|yeah|yep|correct|exactly|right|sure|ja|sí|oui|да|vâng)\b|^\W*(?:是|对|好|はい)")
QUESTION = re.compile(r"\?(?: |$)")
# Sentences that ask for one piece of work, or only acknowledge one.
TASK = re.compile(
    r"^\W*(?:(?:please|now|ok|okay|then|and|also|can you|could you)\W+)*"
    r"(?:fix|add|implement|create|look|check|read|show|explain|review|investigate|debug|find|continue|summari[sz]e"
    r"|refactor|update|rename|restart|remove|delete|open|try|why|what|how)\b"
)
_PLEASANTRY = re.compile(
    r"\blooks? (?:good|great|fine)\b|^\W*(?:thanks|thank you|great|nice|perfect)\b(?!.*\b(?:but|use)\b)"
)
AHEAD = re.compile(
    r"\b(?:from now on|going forward|from here on|in future|for future reference|as a rule|house rule"
    r"|ab (?:jetzt|sofort)|von nun an|a partir de a[gh]ora|de ahora en adelante|désormais|à partir de maintenant"
    r"|отныне|впредь|запомни|từ (?:giờ|nay))\b|(?:^|[,。])(?:以后|从现在(?:开始|起)|今後は|これからは|记住)"
)
STANDING = re.compile(rf"\b(?:always|never|every|each|whenever|before|prefer|we use)\b|{AHEAD.pattern}")


def is_request(folded: str) -> bool:
    """Whether the words ask for one piece of work, ask a question or only acknowledge, and set no rule."""
    passing = TASK.match(folded) or _PLEASANTRY.search(folded) or QUESTION.search(folded)
    return bool(passing) and not (STANDING.search(folded) or CHANGE.search(folded))
