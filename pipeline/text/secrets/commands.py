"""Finds the secrets that only their position gives away, such as the argument of a program's `-p`."""

import re
from collections.abc import Iterator

from pipeline.text.secrets import Span, values

_VALUE = r"""(?:"(?P<double>[^"\n]{1,200})"|'(?P<single>[^'\n]{1,200})'|(?P<bare>[^\s"'`\\;-][^\s"'`\\;]{0,200}+))"""
_LATER = r"[\w-]{0,10}(?: (?:[^\n|;]|(?<=\\)\n){0,400}?)? "
_AFTER_USER = r"""["']?[^\s:%,"']{0,100}[:%,]"""
_MIXED = r"""(?=["']?+(?=[^\s\d]{0,40}+\d)[A-Za-z][^\s/:.~]{6,40}+(?!\S))"""
# What leads up to the password, after any of the words.
_LEADS = {
    "mysql mariadb 7z": rf"{_LATER}-p",
    "sshpass": " -p ?",
    "login mongo": rf"{_LATER}-p (?!\d+\b)",
    "redis-cli": rf"{_LATER}-a ",
    "sqlcmd zip ipmitool": rf"{_LATER}-P ?",
    "ssh-keygen": rf"{_LATER}-[NP] (?![\"']{{2}})",
    "freerdp": rf"{_LATER}/p:",
    "ldap": rf"{_LATER}-w ",
    "curl smbclient lftp": rf"{_LATER}(?:-[uU] ?|--(?:proxy-)?user[ =]){_AFTER_USER}",
    "htpasswd": r" -\w{0,4}b\w{0,4}(?: -\w)? \S{1,200} \S{1,100} ",
    "net": r" user \S{1,100} (?=\S{1,200} /)",
    "machine": r" \S{1,200}+\s{1,20}login \S{1,100}+\s{1,20}password ",
    "requirepass masterauth": r" (?=\S{1,200}$)",
    "SecureString": " (?:-String )?",
}
_PATTERNS = [
    *((word, re.escape(word) + lead + _VALUE) for words, lead in _LEADS.items() for word in words.split()),
    # Whatever the program, after the flag for a user. A port, a path or a plain word is something else.
    *((flag, rf"{flag}\S{{1,100}}+(?: \S{{1,100}}+){{0,4}}? -[pPw] {_MIXED}{_VALUE}") for flag in (" -u ", " -U ")),
    ("sudo -S", rf"echo {_VALUE} ?\| ?sudo -S"),
    ("-stdin", rf"echo (?:-n )?{_VALUE} ?\|[^\n|]{{1,200}}--password-stdin"),
    ("sqlplus", r"sqlplus (?:-\w )?\w{1,100}/(?P<bare>\S{1,200})@"),
    ("@tcp(", r":(?P<bare>[^\s:]{1,100})@tcp\("),
    (":5432:", r":5432:[\w*-]{1,63}:[\w*-]{1,63}:(?P<bare>\S{1,200})"),
]
_COOKIES = r"""ookie\\?["']?:? {1,9}\\?["']?([\w.-]{1,80}=[^\s;"'`\\]++(?:; ?[\w.-]{1,80}=[^\s;"'`\\]*+)*+)"""


def arguments(text: str) -> Iterator[Span]:
    for word, pattern in _PATTERNS:
        if word in text:
            for match in re.finditer(pattern, text, re.MULTILINE):
                if match.lastgroup and not values.is_stand_in(match[match.lastgroup]):
                    yield match.span(match.lastgroup)


def cookies(text: str) -> Iterator[Span]:
    for match in re.finditer(_COOKIES, text) if "ookie" in text else ():
        if any(values.is_generated(part) for part in re.split("[=;] ?", match[1])):
            yield match.span(1)
