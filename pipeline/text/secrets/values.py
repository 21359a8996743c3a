"""Judges a value by its look alone: a stand-in, a piece of code, a name, a password or a generated key."""

import re
from functools import lru_cache

_STAND_IN = re.compile(
    r"\[redacted|^(?:\$[{(]|\$[a-z_][a-z_:]*\d?(?![\w!@#$])|(?-i:\$[A-Z_0-9]+$)|[<{\[(]|%[\w(]*[%s)]|#\{)"
    r"|^[\W_]*$|^x+$|xxxx|\*\*\*|\.\.\.|…|^your|[_-]here$|^(?:change|replace)[_-]?(?:me|this)$"
    r"|(?:^|[_-])(?:example|placeholder|dummy|redacted)(?:$|[_-])"
    r"|^(?:(?:my|the|new|old|db)[_-]?)?(?:pass(?:word|wd)?|pwd|secret|token|(?:api[_-]?)?key)$"
    r"|^(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|required|optional|include|omit|same-origin)$"
    r"|^(?:\.{0,2}/[a-z.]+/|~/|\./|\w+://)|(?-i:^[A-Z]+(?:_[A-Z]+\d?)+$)",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"[&*][A-Za-z_]+$|[&*!]?[A-Za-z_][\w.?:>-]+[(\[<]"
    r"|[&*]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_]*\d{0,2})+!?$"
)
_NAMED_THING = re.compile(
    r"""(?ix)
      [\w.@~/-]*\.[a-z]{1,7}(?:[:\#]L?\d+)*             # a file, a host or an e-mail address
    | [\w@/=<>^~:-]*\d\.[\dx][\w.:+-]*                  # a version, or what has one
    | [a-z@/-]+@(?:v?\d{1,2}|latest) | (?:pr|issue|(?-i:[\w-]+/[\w-]+|[a-z]+-[a-z-]+))?\#\d{1,5}
    | @[a-z/-]+ | (?-i:[A-Z]+-\d+)   # a release or a ticket
    | (?!\d{4}-\d{4}-)[\d:/TZ+-]+ | \d+-?[a-z]+ | 0x[\da-f]{1,16}   # a date or an amount
    | (?:sha|md|argon|base|aes|utf|pbkdf|rsa|ed|[hre]s|oauth|auth|x|u?int|float|[uif]|iso|rfc|cve|v|ipv|win|python|node
        |fido|pkcs|wpa|ec|s|k|log|http|tls|(?:var)?char)-?\d+[a-z]{0,3}(?:[-_]\w+)*   # a standard
    """
)
_HASH = re.compile(
    r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9A-F]{16}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SPEAKABLE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{2,}")
# Addresses, arithmetic, patterns and formats have symbols too.
_NOTATION = re.compile(r"[/:]|%[0-9A-F]{2}|%\.|#L\d|\*\d|\.\*|\*\.|^[@#&*?]")
_SYMBOL = re.compile(r"[!@#$%^&*?]")
_WORD_AND_NUMBER = (
    r"(?=.{8})(?:[A-Z]?[a-z]{3,}(?:[A-Z][a-z]+)?(?:_?\d{2,}|\d{3,}[a-z])|[A-Za-z][a-z]{8,}\d|[A-Z][a-z]\d{5,})"
)
_ADJECTIVE = re.compile(
    r"(?:ed|ing|ble|ive|al|[^f]ly|en|[ae]nt|ous|[ao]ry|less|ful|ect|id|ure|[ae]te|ic|own|ult|text|case|where|ular)$"
    r"|^another$|^non"
)


def is_stand_in(value: str) -> bool:
    """A placeholder, a variable, or the place where the secret is kept."""
    return bool(_STAND_IN.search(value))


def is_code(value: str) -> bool:
    return bool(_CODE.match(value))


def is_hash(value: str) -> bool:
    """It could be a commit, a checksum or a UUID."""
    return bool(_HASH.fullmatch(value))


def is_named_thing(value: str) -> bool:
    """A file, an address, a version, a date or a standard: what a sentence about a password also mentions."""
    return len(value) <= 200 and bool(_NAMED_THING.fullmatch(value))


@lru_cache(maxsize=256)
def is_generated(value: str) -> bool:
    """Drawn at random, whereas a name is made of words, each with a number at most."""
    if not re.search(r"[A-Z\d]", value):
        return False
    if re.fullmatch(r"(?=.*\d)[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){3,}", value):
        return True
    value = "" if " " in value else value[:200]
    if len(value) >= 16 and len(re.findall("[a-z][A-Z]", value)) >= 3 and _is_noise(value, 0.5):
        return True
    return any(_is_noise(part, 0.35) for part in re.findall(r"[A-Za-z\d]{8,}", value) if len(part) >= len(value) / 8)


def _is_noise(text: str, share: float) -> bool:
    """Whether at least this share of the text cannot be spoken as words."""
    noise = [piece for piece in _PIECE.findall(text) if not _SPEAKABLE.fullmatch(piece)]
    return len(noise) >= 3 and sum(map(len, noise)) >= share * len(text)


def is_no_word(value: str) -> bool:
    """It could not be a word of a sentence."""
    return (
        len(value) >= 4
        and bool(re.search(r"[\d!@#$%^&*+](?:(?<=\d)|.)", value))
        and not re.fullmatch(r"\d{1,5}", value)
    )


def is_no_description(value: str) -> bool:
    """Plain letters that could not describe a password, as "wrong" and "required" do: those are short or end alike."""
    return bool(re.fullmatch(r"[A-Za-z]{7,}|[a-z]{3,}(?:-[a-z]{3,}){2,}", value)) and not _ADJECTIVE.search(value)


def is_words_and_digits(value: str) -> bool:
    """As people make up a password. So are many names, so it counts only where a password is expected."""
    return bool(re.fullmatch(r"(?=.*\d)(?=.*[a-z]{2})[A-Za-z\d-]{7,32}", value)) and not is_hash(value)


def has_password_symbols(value: str) -> bool:
    """Letters, digits and symbols mixed, as a rule for passwords demands and little else does."""
    if not 7 <= len(value) <= 32:
        return False
    mixed = _SYMBOL.search(value) and re.search(r"\d", value) and re.search(r"[^\W\d_].*[^\W\d_]", value)
    return bool(mixed) and not _NOTATION.search(value)


def is_password_like(value: str) -> bool:
    """Mixed with symbols, generated, or a word with a number after it."""
    if has_password_symbols(value) or re.fullmatch(_WORD_AND_NUMBER, value):
        return True
    return is_generated(value) and not is_hash(value) and not re.search("[/:]", value)
