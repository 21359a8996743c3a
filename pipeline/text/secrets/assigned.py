"""Finds the value in `NAME=value`, in any syntax. Tied so closely to its label, even a plain word can be the secret."""

import re
from dataclasses import dataclass

from pipeline.text.secrets import Span, nearby, values
from pipeline.text.secrets.labels import Announces, SecretLabel

# A longer value is judged by its start.
_JUDGED = 200
_ASSIGNMENT = re.compile(
    rf"""
    (?:\\?["']\]?|\*\*)? (?::\ (?:str|string)(?=\ =) | \ \([\w ]{{1,30}}\)(?=:))?
    (?P<sign> [ \t]{{0,40}} (?:=>|[:?]=|<-|=(?!=)|:(?!:)-?|：|>(?=[^\s<]{{1,200}}</)) (?:\*\*(?=\ ))? [ \t]{{0,40}}
            | [\s,]{{1,40}} ["']?value["']?\ ?[:=]\ ?
            | (?:\ (?:for|of|on|to)(?:\ [^\s,;]{{1,60}}){{1,4}}?)?
              \ (?:is|was|ist|lautet|est|es|é|è)(?:\ now|\ set\ to)?\ (?=["'`])
            | [ ] )
    (?:(?i:basic|bearer|token)\ |[Nbr](?=["']))?
    (?: (?P<quote>\\?["'`]) (?P<quoted>[^\n]{{1,500}}?) (?<!\\)(?P=quote)
      | \\?["'`]? (?P<bare> (?:[a-z]{{4}}\ ){{3}}[a-z]{{4}}$
                  | (?:(?<=phrase=)|(?<=PHRASE=))[a-z]{{2,20}}(?:\ [a-z]{{2,20}}){{1,11}}$
                  | (?:(?!&\w{{1,40}}=|[;,]\w[\w ]{{0,30}}=|</)[^\s"'`\\{nearby.OTHER_SCRIPTS}]){{1,{_JUDGED}}}+ ) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_REST = re.compile(r"""[^\s"'`\\]*""")
# Tests pass, and versions are pinned.
_ALSO_ORDINARY = ("pass", "pin", "clave")


@dataclass
class _Assignment:
    label: SecretLabel
    sign: str
    value: str
    quoted: bool
    after: str

    @property
    def is_setting(self) -> bool:
        """Alone on its line, or one of the `name=value` of a connection string. Elsewhere it may be prose or code."""
        before = self.label.line_before
        if self.after in ("", "\n", "\r") and re.fullmatch(r"[\s-]*+(?:\w++ )?[\w.-]*+", before):
            return self.sign in ("=", ": ", "：")
        return self.sign == "=" and self.after not in (",", ")") and "(" not in before and bool(before.strip())

    @property
    def is_variable(self) -> bool:
        return self.label.name.isupper() and "=" in self.sign

    @property
    def is_flag(self) -> bool:
        return bool(re.search(r"(?<![\w-])--(?!no-|ask-)[a-z-]*$", self.label.line_before[-40:]))


def value_of(text: str, label: SecretLabel) -> Span | None:
    if not (match := _ASSIGNMENT.match(text, label.end)):
        return None
    quoted = not match["bare"]
    if match["sign"] == " " and not quoted and "--" not in label.line_before[-40:]:
        return None
    value = match["quoted"] if quoted else match["bare"].rstrip(".,;:)]}")
    start = match.start("quoted" if quoted else "bare")
    end = start + len(value)
    found = _Assignment(label, match["sign"], value, quoted, text[end : end + 1])
    if found.sign == " " and not _needs_no_sign(found):
        return None
    if not value or not _is_secret(found) or values.is_stand_in(value) or (not quoted and values.is_code(value)):
        return None
    rest = _REST.match(text, end) if len(match["bare"] or "") == _JUDGED else None
    return start, rest.end() if rest else end


def _needs_no_sign(found: _Assignment) -> bool:
    """An argument, SQL and a few config files put only a space before the value."""
    if found.quoted and (found.label.name.isupper() or found.label.word == "identified by"):
        return True
    return found.is_flag and not found.value.startswith("-")


def _is_secret(found: _Assignment) -> bool:
    label, value = found.label, found.value
    if label.announces is Announces.ACCOUNT:
        return label.word == "auth" and not label.suffix and len(value) >= 12 and values.is_generated(value)
    if label.suffix or label.announces is Announces.ANY_KEY:
        named = label.announces is Announces.KEY or label.name.isupper() or label.word == "sig"
        return named and len(value) >= 16 and values.is_generated(value) and not values.is_hash(value)
    return _is_key(found) if label.announces is Announces.KEY else _is_password(found)


def _is_key(found: _Assignment) -> bool:
    label, value = found.label, found.value
    if values.is_generated(value):
        return True
    in_prose = label.word == "key" and label.line_before.endswith(" ")
    if in_prose or len(value) < 8 or " " in value or value.isdigit():
        return False
    plain = found.quoted or (found.is_setting and label.line_before.endswith("_") and values.is_no_description(value))
    given = found.is_variable or values.is_no_word(value) or (plain and "secret" in label.word)
    return given and not values.is_named_thing(value)


def _is_password(found: _Assignment) -> bool:
    label, value = found.label, found.value
    if label.word in _ALSO_ORDINARY and not label.line_before.endswith(("_", ".")):
        plain = label.word == "pass" and found.is_setting and values.is_no_description(value)
        fits = value[0].isalnum() and " " not in value and nearby.fits(value, label)
        return label.name != "PASS" and (plain or fits)
    if found.quoted:
        a_place = found.sign.strip()[-1:].isalpha() and values.is_named_thing(value)
        return value == value.strip() and not a_place and not (" " in value and label.word in value.lower())
    if found.is_flag:
        return not re.fullmatch("[A-Z_]+|option|argument|instead|[a-z]{1,4}", value)
    if found.is_variable or values.is_no_word(value) or values.is_generated(value) or " " in value:
        return True
    word = re.fullmatch("[a-z-]{4,}", value) or (value.istitle() and values.is_no_description(value))
    return found.is_setting and bool(word)
