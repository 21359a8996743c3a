"""Replaces secrets with `[redacted]` and leaves everything else as it is.

Every pattern starts at a word's edge or a fixed string, and repeats only within a bound or without
backtracking, so the time taken grows with the length of the text and no faster.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

REDACTED = "[redacted]"
_PASSES = 8

# A word starts here, or an escaped line break (as in JSON) ends here.
_EDGE = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_PREFIXED = (
    r"sk-|[sr]k_(?:live|test|prod)_|sk_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|cbt|oas|soat|ft|agent)-"
    r"|xox[a-z][-.]|xapp-|hf_|r8_|gsk_|xai-|pplx-|nvapi-|csk-|tvly-|fw_|pcsk_|lsv2_|npm_|pypi-|rubygems_|dckr_pat_"
    r"|do[opr]_v1_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|sbp_|sb_secret_|lin_api_|ntn_|figd_|glsa_|glc_|sntry[su]_"
    r"|pscale_(?:tkn|pw|oauth)_|tskey-|xkeysib-|phx_|pul-|ops_(?=eyJ)|hv[sbr]\.|dp\.(?:pt|st|ct|sa)\.|ya29\.|1//0"
    r"|GOCSPX-|PMAK-|NRAK-|ATATT3|ATCTT3|AGE-SECRET-KEY-1|CCIPAT_|HRKU-|nfp_|fm2_|rnd_|bkua_|vc[pkari]_|napi_|AIza"
    r"|A3-(?=[A-Z\d]{6}-)|ABSK|bedrock-api-key-|AQ\.Ab8|tgp_v1_|wandb_v1_|llx-|rpa_|api_org_|apify_api_|cfat_"
    r"|dd[po]_|BBDC-"
    r"|dckr_oat_|SWM(?:TKN|KEY)-1-|gl(?:ffct|imt)-|GR1348941|bkps_|CCIPRJ_|CLOJARS_|CCDB1_|AstraCS:|dt0c01\.|essu_|sgp_"
    r"|eyJrIjoi|sha256~|pnu_|mlsn\.|pdl_live_apikey_|polar_(?:[op]?at)_|FLWSECK|shippo_(?:live|test)_|PMAT-|p8e-|waka_"
)
_SHAPED = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|SG\.[\w-]{16,32}\.[\w-]{30,}+|(?:SK|dapi|key-)[0-9a-f]{32}\b"
    r"|[0-9a-f]{32}-us\d{1,2}\b|\d{8,10}:AA[\w-]{30,}+|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+"
    r"|pat[A-Za-z0-9]{14}\.[0-9a-f]{64}|secret_[A-Za-z0-9]{43}\b|[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}+"
    r"|[\w~.]{3}\dQ~[\w~.-]{31,34}|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b"
    r"|(?<![-_])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+){1,3}(?<!\.)"
)
_PASSWORD = r"pass(?:word|wd|phrase|code|wort)|(?<![a-z])pass|(?<=[a-z][_.-])pwd?"
_KEY = (
    r"secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?|(?<![a-z])(?:auth|pat)"
    r"|(?:api|access|private|account|signing|encryption|master|license|auth|client|app|subscription)[_ -]?key"
    r"|(?-i:(?<=[A-Z]_)KEY)|key-data"
)
_QUOTED = r"""(?P<quote>\\?["'`])(?P<quoted>[^\n]{1,500}?)(?<!\\)(?P=quote)"""
_VALUE = rf"""(?:{_QUOTED}|\\?["'`]?(?P<secret>(?:(?!&\w{{1,40}}=|[;,]\w[\w ]{{0,30}}=)[^\s"'`\\])++))"""
_BREAK = r"(?:\s|\\{1,4}[rn]|[\"',+]|(?<=\s)\d{1,6}[\t:→|])"
_PEM = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_BASE64 = r"[A-Za-z0-9+/=]"

_PLACEHOLDER = re.compile(
    r"\[redacted|^(?:\$[{(]|\$[A-Za-z_][A-Za-z_:]*\d?(?!\w)|\$[A-Z_0-9]+$|[<{\[(]|%[\w(]*[%s)]|#\{|\.{0,2}/[a-z.]+/|~/|\./|\w+://)"
    r"|^[\W_]*$|^x+$|xxxx|\*\*\*|\.\.\.|…|^your|[_-]here$|^(?:change|replace)[_-]?(?:me|this)"
    r"|(?:^|[_-])(?:example|placeholder|dummy|redacted)(?:$|[_-])"
    r"|^(?:(?:my|the|new|old|db)[_-]?)?(?:pass(?:word|wd)?|pwd|secret|token|(?:api[_-]?)?key)$"
    r"|^(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|required|optional|include|omit|same-origin)$",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"[&*][A-Za-z_]+$|[&*!]?[A-Za-z_][\w.?:>-]*[(\[<]"
    r"|[&*]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_]*\d{0,2})+!?$"
)
_WORDS = re.compile(
    r"[_-]*(?:(?:[A-Z]?[a-z]{2,14}+(?![a-z])|[A-Z]{2,14}?(?=[A-Z][a-z]{2}|[^A-Za-z]|$)"
    r"|v?\d{1,3}+(?![A-Za-z\d]))[_./:-]*+)++"
)
_HASH = re.compile(r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _real(value: str) -> bool:
    return not _PLACEHOLDER.search(value)


def _random(value: str) -> bool:
    """Whether a value looks generated, not written."""
    mixed = re.search("[A-Za-z]", value) and re.search(r"\d|[a-z][A-Z]", value)
    return len(value) >= 8 and bool(mixed) and " " not in value and not _WORDS.fullmatch(value)


def _odd(value: str) -> bool:
    """Whether a value could not be a word of a sentence."""
    return (
        len(value) >= 4 and bool(re.search(r"[\d!@#$%^&+]", value)) and not re.fullmatch(r"\d+-[a-z]+|\d{1,5}", value)
    )


def _any(match: re.Match[str], value: str) -> bool:
    return _real(value)


def _prefixed(match: re.Match[str], value: str) -> bool:
    body = match["body"]
    written = _WORDS.fullmatch(body) and (len(body) < 24 or re.search("[_.-]", body))
    return not written and not re.search("(?i)x{8}|your[_-]", body)


def _header(match: re.Match[str], value: str) -> bool:
    return _real(value) and not _CODE.match(value) and (_odd(value) or _random(value))


def _assigned(match: re.Match[str], value: str) -> bool:
    quoted, sign = match["quoted"] is not None, match["sign"]
    if not _real(value) or (not quoted and _CODE.match(value)) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+\d?)+", value):
        return False
    if match["suffix"] or match["name"] == "KEY":
        name = _line_before(match)[-12:] + (match["suffix"] or "")
        harmless = re.search(r"(?i)publi|cache|_(?:id|name|path|file|url|hash|sha)", name)
        return len(value) >= 16 and _random(value) and not harmless and not _HASH.fullmatch(value)
    variable = match["name"].isupper() and sign == "="
    if not match["password"]:
        written = variable or (quoted and "secret" in match["name"].lower())
        return _random(value) or (
            len(value) >= 8 and " " not in value and not value.isdigit() and (written or _odd(value))
        )
    if match["name"].lower() == "pass" and not _line_before(match).endswith(("_", ".")):
        return " " not in value and _odd(value) and value[0].isalpha() and not (match["name"] == "PASS" and ":" in sign)
    if quoted:
        return value == value.strip() and not re.search(r"(?i)password\b.* | .*password", value)
    if variable or _odd(value):
        return True
    # A plain word counts only as the whole value of a setting: elsewhere it is prose or a name in code.
    alone = re.match(r"[ \t]*(?:\n|$)", _after(match))
    setting = re.fullmatch(r"[\s-]*[\w.-]*", _line_before(match)) and sign in ("=", ": ")
    return bool(alone and setting and re.fullmatch("[a-z-]{4,}", value))


def _said(match: re.Match[str], value: str) -> bool:
    if not _real(value) or _CODE.match(value) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+\d?)+|[\w.-]*/[\w./-]*\.\w+", value):
        return False
    if not match["password"]:
        return _random(value) and len(value) >= 12 and not re.search(r"\.\d+\.", value) and not _HASH.fullmatch(value)
    if match["quoted"]:
        return True
    return (_odd(value) or _random(value)) and not re.match(
        r"(?i)(?:sha|md|argon|base|aes|utf|pbkdf)-?\d|1password", value
    )


def _flag(match: re.Match[str], value: str) -> bool:
    if not _real(value) or value.startswith("-") or re.fullmatch("[A-Z_]+", value):
        return False
    if match["password"]:
        return not re.fullmatch("flag|option|argument|and|or|is|to|on|in|for|with|the|a|as|when|if|instead", value)
    return _odd(value) or _random(value)


def _line_before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 40]


class _Rule(NamedTuple):
    hints: str  # The rule is skipped unless the text holds one of these.
    pattern: str  # The group `secret` or `quoted` is replaced.
    accepts: Callable[[re.Match[str], str], bool] = _any


_NAME = rf"(?P<name>(?P<password>{_PASSWORD})|{_KEY})"
_NAMES = "pass pw secret token credential auth pat key"
_RULES = (
    _Rule(
        "private",
        rf"(?P<secret>-----BEGIN{_PEM}(?:(?:(?!-----)[\s\S]){{1,20000}}+-----END{_PEM}"
        rf"|(?:{_BREAK}{{0,40}}+(?:{_BASE64}{{16,}}+|(?:Proc-Type|DEK-Info): [\w,-]++))++))",
        lambda match, value: bool(re.search(f"{_BASE64}{{16}}", value)),
    ),
    _Rule(
        "-----end",
        rf"(?P<secret>(?<!{_BASE64})(?:{_BASE64}{{16,}}+{_BREAK}{{1,40}}+)++"
        rf"(?:{_BASE64}{{1,15}}+{_BREAK}{{1,40}}+)?(?P<end>-----END{_PEM})?)",
        lambda match, value: bool(match["end"]),
    ),
    _Rule("", rf"{_EDGE}(?P<secret>(?:{_PREFIXED})(?P<body>[\w+=-]{{16,}}+(?:[./][\w+=-]{{16,}}+)*+))", _prefixed),
    _Rule("", rf"{_EDGE}(?P<secret>{_SHAPED})"),
    _Rule(
        "hook",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)/(?P<secret>[\w@/-]{12,}+)",
    ),
    _Rule("://", r"""://[^\s:/@"'\[]{0,100}+:(?P<secret>(?!\d{1,5}/)[^\s/"'`]{1,200})@(?=[\w\[$<{])"""),
    _Rule("://", r"://(?P<secret>[\w-]{20,200}+)@", lambda match, value: _random(value)),
    _Rule("sig key=", r"(?i)[?&](?:key|sig|(?:x-amz-|x-goog-)?signature)=(?P<secret>[\w%+/=-]{20,}+)", _header),
    _Rule(
        "authorization",
        r"""(?i)authorization\\?["']?\]?[ \t]{0,9}[:=,](?!:)[ \t]{0,9}\\?["'`]?"""
        r"""(?:[a-z-]{3,12} )?(?P<secret>[\w.~+/=:-]{6,}+)""",
        _header,
    ),
    _Rule("bearer", r"(?i)\bbearer (?P<secret>[\w.~+/=-]{12,}+(?<!\.)|[\w~+/=-]{12,}+)", _header),
    _Rule(
        "cookie",
        r"""(?i)\bcookie\\?["']?:? {1,9}\\?["']?"""
        r"""(?P<secret>[\w.-]{1,80}=[^\s;"'`\\]++(?:; ?[\w.-]{1,80}=[^\s;"'`\\]*+)*+)""",
        lambda match, value: any(_real(part) and _random(part) for part in re.split("[=;] ?", value)),
    ),
    _Rule("mysql mariadb", rf"\b(?:mysql|mariadb)[\w-]{{0,10}} (?:[^\n|;]{{0,200}}? )?-p{_VALUE}"),
    _Rule(
        "sshpass login redis-cli",
        rf"\b(?:sshpass -p ?|(?:docker|podman|az) login (?:[^\n|;]{{0,200}}? )?-p "
        rf"|redis-cli (?:[^\n|;]{{0,200}}? )?-a ){_VALUE}",
    ),
    _Rule("curl", r"""\bcurl\b[^|;]{0,400}? (?:-u ?|--user[ =])["']?[^\s:"']{0,100}:(?P<secret>[^\s"'`\\]++)"""),
    _Rule("--", rf"(?i)(?<![\w-])--(?:[a-z]{{1,20}}-){{0,3}}(?<!no-)(?<!ask-){_NAME}[ =]{_VALUE}", _flag),
    _Rule("identified password", rf"(?:(?i:identified by|(?:with|encrypted) password)|PASSWORD) (?=['\"]){_VALUE}"),
    _Rule("machine", r"\bmachine \S{1,200}+\s{1,20}login \S{1,100}+\s{1,20}password (?P<secret>\S++)"),
    _Rule(
        _NAMES,
        rf"""(?i)(?=[pstckaelm][aeiouwrcnpl]){_NAME}(?P<suffix>_[a-z\d_]{{1,20}}+|\d)??"""
        r"""(?:\\?["']\]?|\*\*)?(?:: (?:str|string)(?= =))?"""
        rf"(?P<sign>[ \t]{{0,40}}(?:=>|:=|=(?!=)|:(?!:)|>(?=[^\s<]{{1,200}}</))(?:\*\*(?= ))?[ \t]{{0,40}}){_VALUE}",
        _assigned,
    ),
    _Rule(
        _NAMES,
        rf"(?i)\b(?:(?P<password>pass(?:word|phrase|code)|pwd?)|token|secret|key)"
        r"(?:(?: (?:for|of|on|to)(?: [^\s,;]{1,60}){1,4}?)?"
        rf"(?: is| was|'s|:)(?: now| still| set to)?:?| to)? {_VALUE}",
        _said,
    ),
)
_HINTS = {hint for rule in _RULES for hint in rule.hints.split()}
# Every match of a rule without hints holds one of these.
_TOKEN_LIKE = re.compile(r"[\w+=-](?:[\w+=-]{15}|yJ|Q~)", re.ASCII)
# Every match of a rule that can span lines holds one of these.
_ACROSS_LINES = ("PRIVATE KEY", "curl", "machine")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _apply(rule: _Rule, text: str) -> str:
    pieces: list[str] = []
    done = position = 0
    search = _compiled(rule.pattern).search
    while match := search(text, position):
        group = "secret" if match["secret"] else "quoted"
        value = match[group]
        if group == "secret" and "quoted" in match.re.groupindex:
            value = value.partition("</")[0].rstrip(".,;:)]}")
        position = match.end()
        if value and not value.startswith(REDACTED[:-1]) and rule.accepts(match, value[:2000]):
            pieces += text[done : match.start(group)], REDACTED
            done = match.start(group) + len(value)
        elif len(value) <= 500:
            # What was passed over may itself hold a secret, as in `auth: "password=..."`.
            position = max(match.start(group), match.start() + 1) if "quoted" in match.re.groupindex else position
    return "".join([*pieces, text[done:]])


def redact(text: str) -> str:
    # One replacement can bring a neighbour within a rule's reach. The bound keeps the time linear.
    for _ in range(_PASSES):
        before, text = text, _pass(text)
        if text == before:
            return text
    return REDACTED


def ends_are_clean(text: str, reach: int) -> bool:
    """True only if `redact` would change nothing within `reach` characters of either end. It skips the middle."""
    head_end, tail_start = text.find("\n", reach), text.rfind("\n", 0, max(0, len(text) - reach))
    if not 0 <= head_end < tail_start or any(hint in text for hint in _ACROSS_LINES):
        return False
    ends = text[:head_end] + text[tail_start:]
    return _pass(ends) == ends


def _pass(text: str) -> str:
    lower = text.lower()
    present = frozenset([hint for hint in _HINTS if hint in lower])
    for rule in _rules_for(present, bool(_TOKEN_LIKE.search(text))):
        if rule.hints == _NAMES:
            # These rules cost the most and never span lines, so they see only the lines that could match.
            hint = _compiled(_NAMES.replace(" ", "|"))
            text = "\n".join(_apply(rule, line) if hint.search(line.lower()) else line for line in text.split("\n"))
        else:
            text = _apply(rule, text)
    return text


@lru_cache(maxsize=1024)
def _rules_for(present: frozenset[str], token_like: bool) -> list[_Rule]:
    return [rule for rule in _RULES if (present.intersection(rule.hints.split()) if rule.hints else token_like)]
