"""Sorts whatever goes wrong in a call into the errors of `base`, with no secret in their messages."""

import json
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal, FormatRefused, ModelError, Overflow, Transient
from pipeline.models.endpoint import PROXY_VARIABLES, is_local
from pipeline.text.clean import one_line
from pipeline.text.redact import REDACTED, redact

T = TypeVar("T")

_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credits)|credit balance is too low|billing[_ ]hard[_ ]limit"
    r"|(?<!not your )usage[_ ]limit|quota exceeded\. check your plan|quotaId\W{1,9}[\w-]{0,99}PerDay"
    # What the subscriptions say. A limit on the rate passes in a moment.
    r"|you(?:['’]ve| have)? (?:hit|reached) your (?![^.]{0,30}(?:rate|concurren|per.(?:minute|second)))"
    r"|(?:you['’]re|is) out of (?:extra )?(?:usage|credits)|seat type doesn['’]t include|requires usage credits"
    r"|usage allocation has been disabled|(?:hour|session|weekly|monthly) limit reached"
    r"|to use codex with your chatgpt plan",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"context[_ ]?(?:length|window|size)|(?:prompt|input) is too long|too many (?:input )?tokens|request too large"
    r"|input token count.*exceeds|maximum (?:model|prompt) length",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"(?:invalid|incorrect)[_ ](?:x-)?api[_ -]key|api key not valid", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|(?:invalid|unknown) model|model.{0,80}(?:not found|not exist)", re.IGNORECASE)
_NOT_SUPPORTED = re.compile(r"unsupported[_ ](?:parameter|value)|does not support (?:tools|param)", re.IGNORECASE)
_FORMAT = re.compile(r"response[_ ]format|json[_ ](?:schema|object|mode)|structured[_ ]output", re.IGNORECASE)
# OpenRouter holds credit for each call in flight, and refuses more with a 402 until those have ended.
_HELD_CREDIT = "openrouter_in_flight_budget"
_FLAGGED = re.compile(r'"reasons"\s*:\s*\[')
_RETRY_DELAY = re.compile(r"retryDelay\W{1,9}(\d+(?:\.\d+)?)s")
_SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD")
# A gateway gave up waiting; the model behind it may have finished, and been paid.
_GATEWAY_TIMEOUTS = (504, 524)
_keys: set[str] = set()


def excerpt(said: object) -> str:
    """What a server or a program said, short and fit to print and store."""
    text = str(said)[:10_000]
    for key in (*_keys, *(value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))):
        if len(key) >= 6:
            text = text.replace(key, REDACTED)
    return redact(one_line(text))[:300]


def is_out_of_quota(said: str) -> bool:
    return bool(_QUOTA.search(said))


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    named = {name.lower(): value for name, value in headers.items()}
    readers: list[Callable[[], float]] = [
        lambda: float(named["retry-after-ms"]) / 1000,
        lambda: float(named["retry-after"]),
        lambda: parsedate_to_datetime(named["retry-after"]).timestamp() - time.time(),
        lambda: float(_RETRY_DELAY.findall(body)[0]),
    ]
    for read in readers:
        with suppress(LookupError, ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(0.0, seconds)
    return None


def _explanation(text: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.JSONDecoder().raw_decode(text, text.index("{"))[0]["error"]
        text = error if isinstance(error, str) else error["message"]
    return excerpt(text).rstrip(". ")


def refusal(status: int | None, text: str, headers: Mapping[str, str] | None = None) -> ModelError:
    """The error for an HTTP status and its body, or for a program's own words."""
    detail = ": ".join(filter(None, [f"HTTP {status}" if status else "", _explanation(text)]))
    status, text = status or 0, text[:10_000]
    error: ModelError
    if status == 402 and _HELD_CREDIT in text:
        error = Transient(f"calls in flight hold the credit ({detail})", retry_after=_retry_after(headers or {}, text))
    elif status == 402 or is_out_of_quota(text):
        error = Fatal(f"the quota is spent ({detail})", "Add credit, wait for it to reset, or choose another model.")
    elif status == 403 and _FLAGGED.search(text):
        error = ModelError(f"the provider's moderation flagged this input ({detail})")
    elif status == 401 or _BAD_KEY.search(text):
        error = Fatal(f"the key was refused ({detail})", "Give `nightcap init` a working one.")
    elif status == 403:
        error = Fatal(f"access was denied ({detail})", "Check that your account may use this model, from this network.")
    elif status == 413 or (_OVERFLOW.search(text) and (status != 429 or "too large" in text)):
        error = Overflow(f"the request is too large for the model ({detail})", "Lower context_tokens in config.toml.")
    elif status in (400, 404, 422, 500, 501) and _FORMAT.search(text):
        error = FormatRefused(f"the server does not take this form of structured output ({detail})")
    elif status in (408, 409, 425, 429) or (status >= 500 and status != 501):
        error = Transient(f"the server is busy or failing ({detail})", retry_after=_retry_after(headers or {}, text))
    elif status in (404, 405, 501) or _NO_MODEL.search(text):
        error = Fatal(f"no such model or address ({detail})", "Check model and api_base in config.toml.")
    elif _NOT_SUPPORTED.search(text):
        error = Fatal(f"the model lacks something that Nightcap uses ({detail})", "Remove effort, or choose another.")
    else:
        error = ModelError(f"the request was refused ({detail})")
    error.free = status not in _GATEWAY_TIMEOUTS
    return error


def failure_in(body: Any) -> ModelError | None:
    """The failure that a gateway reports with status 200, in place of the choices or in the first of them."""
    match body:
        case {"choices": [{"finish_reason": "error"} | {"error": {"message": _} | {"code": _}} as choice, *_]}:
            error, usual, begun = choice.get("error") or "the provider failed while it answered", 502, True
        case {"error": error} if error and not body.get("choices"):
            usual, begun = 200, False
        case _:
            return None
    code = error.get("code") if isinstance(error, dict) else None
    failure = refusal(code if isinstance(code, int) else usual, json.dumps({"error": error}))
    # What a provider wrote before it failed may be billed.
    failure.free = failure.free and not begun
    return failure


def timed_out(seconds: float) -> Transient:
    return Transient(f"timed out after {seconds:g} seconds", "Raise timeout_seconds in config.toml if it is just slow.")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _translate(error: Exception, config: ModelConfig) -> ModelError:
    # The libraries wrap one another's errors and relabel them (a closed port becomes a 500), so go by the root.
    causes = list(_causes(error))
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if kinds & {"ConnectError", "ConnectTimeout", "ProxyError"}:
        place = config.api_base or "the provider"
        fix = "Is it up, and are you online?"
        if any(map(os.environ.get, PROXY_VARIABLES)) and not is_local(config):
            fix += " A proxy is set, in your shell or in the home's env file."
        unreached = Transient(excerpt(f"cannot connect to {place} ({causes[-1]})"), fix)
        unreached.free = True
        return unreached
    if kinds & {"TimeoutException", "TimeoutError", "Timeout"}:
        return timed_out(config.timeout_seconds)
    if "TransportError" in kinds:
        return Transient(f"the connection broke ({excerpt(causes[-1])})")
    for cause in reversed(causes):
        if type(cause).__name__.endswith("HTTPStatusError") and (response := getattr(cause, "response", None)):
            body = ""
            with suppress(RuntimeError):
                body = response.text
            return refusal(response.status_code, body or str(error), response.headers)
    if reported := failure_in(getattr(causes[-1], "body", None)):
        return reported
    status = getattr(error, "status_code", None)
    # For an `error` in a body with status 200, litellm raises a bare Exception that has the error's own code.
    passed_on = type(causes[-1]) is Exception and hasattr(causes[-1], "status_code")
    if isinstance(status, int) and (passed_on or (400 <= status < 500 and status != 422)):
        return refusal(status, str(error), getattr(error, "litellm_response_headers", None))
    return ModelError(f"the server's answer could not be read: {excerpt(error)}", "Check api_base.")


@contextmanager
def translated(config: ModelConfig) -> Iterator[None]:
    """Let only ModelError out, with the model's name in front."""
    if config.api_key_env:
        _keys.add(os.environ.get(config.api_key_env, "").strip())
    try:
        yield
    except Exception as error:
        failure = error if isinstance(error, ModelError) else _translate(error, config)
        failure.cause = f"{config.model}: {failure.cause}"
        failure.free = failure.free or isinstance(failure, Fatal)
        raise failure from None


def within(seconds: float, call: Callable[[], T]) -> T:
    """Give up on a call at a deadline. HTTP timeouts restart with each byte, so a dripping server escapes them."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    if not wait([outcome], min(seconds, threading.TIMEOUT_MAX)).done:
        raise timed_out(seconds)
    return outcome.result()
