"""Asks an HTTP API one GET, with no credentials, cookies or proxy."""

import threading
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, urljoin, urlsplit

from pipeline.verify import Verdict

_MOST_BYTES = 1_000_000
_MOST_REDIRECTS = 3
# These speak of the caller or of the moment, and not of the API.
_SAYS_NOTHING = (401, 403, 407, 408, 429, *range(500, 600))


def probe(url: str, expect: str, timeout: float) -> Verdict:
    """`expect` is a status, or `2xx`, and then any text that the body must hold."""
    status, _, text = expect.partition(" ")
    verdicts: list[Verdict] = []

    def ask() -> None:
        try:
            verdicts.append(_follow(url, status, text, timeout))
        except (OSError, HTTPException, ValueError) as error:
            verdicts.append(Verdict(None, f"no answer: {error}"))

    # A socket's timeout starts again with every byte, so only a thread bounds the whole exchange.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(timeout)
    return verdicts[0] if verdicts else Verdict(None, f"no answer in {timeout:g} seconds")


def _follow(url: str, wanted: str, text: str, timeout: float) -> Verdict:
    for _ in range(_MOST_REDIRECTS + 1):
        status, location, body = _get(url, timeout)
        if wanted in (str(status), f"{status // 100}xx"):
            if text.encode() in body:
                return Verdict(True)
            if len(body) == _MOST_BYTES:
                return Verdict(None, "the text is not in the first megabyte")
            return Verdict(False, "the body lacks the text")
        if status // 100 != 3 or not location:
            return Verdict(None if status in _SAYS_NOTHING else False, f"it answered {status}")
        here, url = urlsplit(url), urljoin(url, location)
        if urlsplit(url)[:2] != here[:2]:
            return Verdict(None, "it redirects to another host, port or scheme")
    return Verdict(None, "it redirects too often")


def _get(url: str, timeout: float) -> tuple[int, str | None, bytes]:
    parts = urlsplit(url)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc, timeout=timeout)
    target = (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
    try:
        connection.request("GET", quote(target, safe="%/:=&?~+!$,;'@()*[]"), headers={"User-Agent": "nightcap"})
        response = connection.getresponse()
        return response.status, response.getheader("Location"), response.read(_MOST_BYTES)
    finally:
        connection.close()
