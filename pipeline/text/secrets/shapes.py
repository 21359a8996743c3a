"""Finds the secrets that their own shape gives away: providers' tokens, private keys, and parts of addresses."""

import re
from collections.abc import Iterator

from pipeline.text.secrets import Span, values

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
_TOKEN = re.compile(
    rf"{_EDGE}(?:{_SHAPED}|(?:{_PREFIXED})(?P<body>[\w+=-]{{16,}}+(?:[./][\w+=-]{{16,}}+)*+))", re.ASCII
)
# Every token lies in such a run, and these are quick to find.
_LONG_RUN = re.compile(r"[\w+=./:~-]{19,}", re.ASCII)

_BREAK = r"(?:\s|\\{1,4}[rn]|[\"',+]|(?<=\s)\d{1,6}[\t:→|])"
_PEM = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_BASE64 = r"[A-Za-z0-9+/=]"
_KEY_FROM_HEAD = re.compile(
    rf"-----BEGIN{_PEM}(?:(?:(?!-----)[\s\S]){{1,20000}}+-----END{_PEM}"
    rf"|(?:{_BREAK}{{0,40}}+(?:{_BASE64}{{16,}}+|(?:Proc-Type|DEK-Info): [\w,-]++))++)"
)
_KEY_TO_TAIL = re.compile(
    rf"(?<!{_BASE64})(?:{_BASE64}{{16,}}+{_BREAK}{{1,40}}+)++"
    rf"(?:{_BASE64}{{1,15}}+{_BREAK}{{1,40}}+)?(?P<tail>-----END{_PEM})?"
)

_URL_PASSWORD = re.compile(r"""://[^\s:/"'\[]{0,100}+:((?!\d{1,5}/)[^\s/"'`]{1,200})@(?=[\w\[$<{])""")
_URL_KEY = re.compile(r"://([\w-]{20,200}+)(?=@|:x-oauth)")
_WEBHOOK = re.compile(
    r"://(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
    r"|[\w-]{1,63}\.webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)/([\w@/-]{12,}+)"
)
# The search starts at the symbol, which is rare, and looks back for the start of the word.
_FROM_SYMBOL = re.compile(r"""[!@#$](?<=[A-Za-z\d].)[\w!@#$%^&*-]{0,30}+(?![^\s"'`,.;)|])(?!\.\w)""", re.ASCII)
_UP_TO_SYMBOL = re.compile(r"""(?<![^\s"'`(=|])[A-Za-z\d][\w-]{0,30}+\Z""", re.ASCII)
_ARGUMENT = re.compile(r"""["']([A-Za-z]{4,30}+\d{1,6}+!?)["'](?=[,)])""")
_NAMES_ITSELF = re.compile(
    r"(?<!new)(?<!old)(?<=[a-z])(?:Pass(?:word)?|Secret)\d|(?i:(?<!by)(?<!com)(?:pass(?:word)?|secret)\d\d)"
)
_AFTER_ADDRESS = re.compile(r"@[\w-]{1,63}+(?:\.[a-z]{2,20}+){1,3}+(?: / |:(?=[A-Z]))([\w-]{7,32}+)(?![/@]|\.\w)")


def tokens(text: str) -> Iterator[Span]:
    for run in _LONG_RUN.finditer(text):
        for match in _TOKEN.finditer(text, *run.span()):
            if not (match["body"] and _is_written(match["body"])):
                yield match.span()


def _is_written(body: str) -> bool:
    """Whether what follows a provider's prefix is a name, as in `hf_hub_download_with_retries`, or a placeholder."""
    words = not values.is_generated(body) and not re.search(r"[A-Za-z\d]{24}|\d{10}", body)
    return words or bool(re.search("(?i)x{8}|your[_-]", body))


def passwords(text: str) -> Iterator[Span]:
    """Words that mix both cases, digits and symbols need no label: they are hardly ever anything else."""
    for rest in _FROM_SYMBOL.finditer(text):
        if head := _UP_TO_SYMBOL.search(text, max(0, rest.start() - 31), rest.start()):
            word = head[0] + rest[0]
            mixed = len(word) >= 8 and not word.islower() and not word.isupper() and values.has_password_symbols(word)
            if mixed and not values.is_named_thing(word):
                yield head.start(), rest.end()


def self_named(text: str) -> Iterator[Span]:
    """An argument such as "dbPass12" is its own label, whereas "password2" is a form's field."""
    yield from (match.span(1) for match in _ARGUMENT.finditer(text) if _NAMES_ITSELF.search(match[1]))


def after_addresses(text: str) -> Iterator[Span]:
    """An e-mail address and its password, as in a list of test accounts."""
    yield from (match.span(1) for match in _AFTER_ADDRESS.finditer(text) if values.is_words_and_digits(match[1]))


def private_keys(text: str) -> Iterator[Span]:
    """PEM blocks, also with escaped line breaks, or with only the head or the tail."""
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in _KEY_FROM_HEAD.finditer(text) if re.search(f"{_BASE64}{{16}}", match[0]))
        yield from (match.span() for match in _KEY_TO_TAIL.finditer(text) if match["tail"])


def in_addresses(text: str) -> Iterator[Span]:
    if "://" in text:
        yield from (match.span(1) for match in _URL_KEY.finditer(text) if values.is_generated(match[1]))
        for pattern in (_URL_PASSWORD, _WEBHOOK):
            yield from (match.span(1) for match in pattern.finditer(text) if not values.is_stand_in(match[1]))
