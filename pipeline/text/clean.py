"""Makes untrusted text safe to decode, compare, store and print."""

import codecs
import re
import unicodedata

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
# Controls, direction overrides, zero-width and tag characters, and lone surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
    # Persian, Indic scripts and emoji need joiners; beside ASCII they only hide something.
    "|[\u200c\u200d](?:(?<![^\x00-\x7f].)|(?![^\x00-\x7f]))"
)
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SHOWN_ASCII = b"\t\n" + bytes(range(0x20, 0x7F))
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")


def decode(data: bytes) -> str:
    """Text as any editor may have saved it, with Unix line ends."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        text = data.decode("utf-8-sig", "surrogateescape")
        # Bytes that are not UTF-8 most often come from a Windows code page.
        text = re.sub("[\udc80-\udcff]", lambda m: bytes([ord(m[0]) - 0xDC00]).decode("cp1252", "replace"), text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encodable(text: str) -> str:
    """The text without lone surrogates, which JSON and file names allow and UTF-8 does not."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def visible(text: str) -> str:
    """The text without anything that a reader would not see or a terminal would obey."""
    if text.isascii() and text.isprintable():
        return text
    # Most text is nearly all plain ASCII, which bytes can drop far faster than a pattern can search.
    rest = text.encode("utf-8", "surrogatepass").translate(None, _SHOWN_ASCII).decode("utf-8", "surrogatepass")
    if not rest or not (_INVISIBLE.search(rest) or any(mark in rest for mark in "\u200c\u200d\u2028\u2029")):
        return text
    return _INVISIBLE.sub("", _LINE_BREAK.sub("\n", _ESCAPE_SEQUENCE.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def fold(text: str) -> str:
    """The form in which texts are compared: case, spacing and Unicode form do not count."""
    if not (text := visible(text)).isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    return " ".join(text.casefold().split())


def plural(count: int, noun: str) -> str:
    many = noun[:-1] + "ies" if re.search("[^aeiou]y$", noun) else noun + "s"
    return f"{count:,} {noun if count == 1 else many}"
