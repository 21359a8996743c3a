"""Streams the JSON objects out of a file, however it was saved, compressed or cut off."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
import zstandard

from pipeline.errors import NightcapError
from pipeline.text.clean import decode
from pipeline.transcripts.values import LENIENT, Record

MAX_LINE = 64 * 2**20
"""Bytes in one line, or in a file that is one JSON document."""
MAX_DAMAGED = 1000
"""Unreadable lines in a row, after which the rest is taken to be something other than a transcript."""

WHOLE = msgspec.json.Decoder(Record)
_BUFFER = 2**18
_ZSTD = b"\x28\xb5\x2f\xfd"
_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*(?:[{\]]|\Z)|\{\s*\Z|\{.{0,2000}?"messages"\s*:\s*\[\s*\{?\s*\Z)')


class Records:
    """One file's records. `fields` names those worth decoding, as skipping the others is what makes reading fast."""

    def __init__(self, path: str, warn: Callable[[str], None], fields: msgspec.json.Decoder[Any] = WHOLE) -> None:
        self.path, self.warn, self.fields = path, warn, fields
        self.line = 0
        self.offset = 0
        """Where the latest line ends."""
        self.blank = True
        self.damaged = 0

    def __iter__(self) -> Iterator[Record]:
        try:
            with io.BufferedReader(io.FileIO(self.path), _BUFFER) as file:
                yield from self._records(self._lines(file))
        except zstandard.ZstdError as error:
            self.blank = False
            self._skip(f"the compressed data is damaged after line {self.line} ({error})")
        except OSError as error:
            raise NightcapError(
                f"cannot read {self.path}: {error.strerror}", "Check the file's permissions."
            ) from error

    def _lines(self, file: "io.BufferedReader[Any]") -> Iterator[bytes]:
        if file.peek(4).startswith(_ZSTD):
            plain: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            file = io.BufferedReader(plain, _BUFFER // 4)
            if not file.peek(1):
                raise zstandard.ZstdError("it ends before any text")
        read = _line_reader(file)
        while line := read():
            self.line += 1
            size = len(line)
            if size > MAX_LINE:
                while line and not line.endswith(b"\n"):
                    if size > 8 * MAX_LINE:
                        raise NightcapError(f"line {self.line} of {self.path} is over 512 MB", "Move the file away.")
                    line = read()
                    size += len(line)
                self.blank, line = False, b"\n"
                self._skip(f"line {self.line} is over the limit of 64 MB and was left out")
            self.offset += size
            yield line

    def _records(self, lines: Iterator[bytes]) -> Iterator[Record]:
        fast, in_a_row = self.fields.decode, 0
        for line in lines:
            try:
                found = [fast(line)]
            except (msgspec.DecodeError, ValueError, RecursionError):
                if not line.removeprefix(codecs.BOM_UTF8).strip():
                    continue
                if self.blank and (_DOCUMENT.match(line) or self.path.endswith(".json")):
                    yield from self._document(line, lines)
                    return
                found = self._slowly(line)
            self.blank = False
            in_a_row = 0 if found else in_a_row + 1
            if in_a_row >= MAX_DAMAGED:
                self.warn(f"gave up at line {self.line}, after {MAX_DAMAGED} unreadable lines in a row")
                return
            yield from found

    def _slowly(self, line: bytes) -> list[Record]:
        """The standard parser accepts lone surrogates, NaN and raw control characters, all of which occur."""
        try:
            value = LENIENT.decode(decode(line.strip(b"\0")).strip().removesuffix(","))
        except RecursionError:
            problem = "is nested too deeply"
        except ValueError:
            problem = "is not valid JSON" if line.endswith(b"\n") else "is cut off"
        else:
            if isinstance(value, dict):
                return [value]
            problem = "is not a JSON object"
        self._skip(f"line {self.line} {problem} and was left out")
        return []

    def _document(self, first: bytes, rest: Iterator[bytes]) -> Iterator[Record]:
        """The outermost whole objects of indented JSON, so that a list that is cut off keeps its earlier items."""
        data = bytearray(first)
        for line in rest:
            data += line
            if len(data) > MAX_LINE:
                raise NightcapError(f"{self.path} is one JSON document of over 64 MB", "Save it as one object a line.")
        text, end = decode(bytes(data)), 0
        self.blank = re.fullmatch(r"\s*\[\s*\]\s*", text) is not None
        self.line = 1
        while (start := text.find("{", end)) >= 0 and self.damaged < 100:
            self.line += text.count("\n", end, start)
            try:
                record, end = LENIENT.raw_decode(text, start)
            except (ValueError, RecursionError):
                self._skip(f"the object at line {self.line} is cut off, damaged or nested too deeply")
                end = start + 1
            else:
                yield record
            self.line += text.count("\n", start, end)

    def _skip(self, warning: str) -> None:
        self.damaged += 1
        self.warn(warning)


def first_records(paths: Iterable[str]) -> Iterator[Record]:
    """The first records of the first few files, which are enough to tell a folder's format by."""
    for path in islice(paths, 20):
        with suppress(NightcapError):
            yield from islice(Records(path, lambda _: None), 20)


def _line_reader(file: "io.BufferedReader[Any]") -> Callable[[], bytes]:
    """Gives UTF-8 lines, each no longer than just over the limit."""
    head = file.peek(_BUFFER)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif head[1:4:2] == b"\0\0" and head[0]:
        encoding = "utf-16-le"
    elif head[0:4:2] == b"\0\0" and head[1]:
        encoding = "utf-16-be"
    elif b"\n" not in head and b"\r" in head:
        encoding = "utf-8"  # Lines end in a bare CR.
    else:
        return lambda: file.readline(MAX_LINE + 1)
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape" if encoding == "utf-8" else "replace")
    return lambda: text.readline(MAX_LINE + 1).encode("utf-8", "surrogateescape")
