"""Submits requests to OpenAI's Batch API, and collects their replies in a later run."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

from pipeline.config import ModelConfig
from pipeline.errors import UsageError
from pipeline.models.base import Fatal, ModelError, Reply, Request, Transient
from pipeline.models.chat_completions import chat_body, parse_completion
from pipeline.models.compatible import openai_client
from pipeline.models.failures import excerpt, refusal, translated

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
_ENDPOINT: Final = "/v1/chat/completions"
_TOKEN = "nightcap"
_ENDED = ("completed", "failed", "expired", "cancelled")


class QueueFull(Transient):
    """The account's open batches would hold more input than it may queue. Nothing ran."""

    free = True

    def __init__(self, limit: int | None) -> None:
        super().__init__("the batch queue of the account is full")
        self.limit = limit


def _rejection(errors: Sequence[Any]) -> ModelError:
    said = "; ".join(f"{error.code}: {error.message}" for error in errors)
    if any(error.code == "token_limit_exceeded" for error in errors):
        limit = re.search(r"Limit: (\d[\d,]*)", said)
        return QueueFull(int(limit[1].replace(",", "")) if limit else None)
    failure = refusal(None, said)
    if not isinstance(failure, Fatal):
        failure = ModelError(f"the batch was rejected ({excerpt(said) or 'no reason given'})")
    failure.free = True
    return failure


def _outcome(line: dict[str, Any]) -> Reply | ModelError:
    response, error = line.get("response") or {}, line.get("error") or {}
    if error.get("code") in ("batch_expired", "batch_cancelled"):
        unrun = Transient(f"the batch ended before this request ran ({error['code']})")
        unrun.free = True
        return unrun
    if response.get("status_code") != 200:
        return refusal(response.get("status_code"), json.dumps(response.get("body") or {"error": error}))
    try:
        return parse_completion(response.get("body"))
    except ModelError as failure:
        return failure


class BatchClient:
    """Each method makes one attempt and raises only ModelError."""

    def __init__(self, config: ModelConfig) -> None:
        if not config.model.startswith("openai/") or config.model.startswith("openai/responses/"):
            raise UsageError(
                f"--batch needs an OpenAI model such as openai/gpt-5.4-mini, and the model is {config.model}",
                "Run without --batch, or choose OpenAI in `nightcap init`.",
            )
        self.config = config

    def _line(self, custom_id: str, request: Request) -> bytes:
        line = {"custom_id": custom_id, "method": "POST", "url": _ENDPOINT, "body": chat_body(request, self.config)}
        return json.dumps(line, ensure_ascii=False).encode() + b"\n"

    def split(
        self, requests: Mapping[str, Request], most_requests: int = MOST_REQUESTS, most_bytes: int = MOST_BYTES
    ) -> list[dict[str, Request]]:
        """The requests in order, in groups that each fit one batch."""
        groups: list[dict[str, Request]] = []
        filled = 0
        for custom_id, request in requests.items():
            size = len(self._line(custom_id, request))
            if not groups or len(groups[-1]) == most_requests or filled + size > most_bytes:
                groups.append({})
                filled = 0
            groups[-1][custom_id] = request
            filled += size
        return groups

    def submit(self, token: str, requests: Mapping[str, Request]) -> str:
        """Store the token first: after a crash, or an error that is not `free`, only `find` knows what happened."""
        data = b"".join(self._line(custom_id, request) for custom_id, request in requests.items())
        try:
            with translated(self.config):
                client = openai_client(self.config)
                file = client.files.create(file=(f"nightcap-{token}.jsonl", data), purpose="batch")
        except ModelError as error:
            error.free = True
            raise
        try:
            with translated(self.config):
                return client.batches.create(
                    input_file_id=file.id,
                    endpoint=_ENDPOINT,
                    completion_window="24h",
                    metadata={_TOKEN: token},
                ).id
        except ModelError as error:
            # A server fault may come after the batch was made, and then the batch needs its file.
            error.free = error.free and not isinstance(error, Transient)
            if error.free:
                with suppress(ModelError):
                    self._delete(file.id)
            raise

    def find(self, token: str) -> str | None:
        """The id of the batch that was submitted with this token."""
        with translated(self.config):
            batches = openai_client(self.config).batches.list(limit=100)
            return next((batch.id for batch in batches if (batch.metadata or {}).get(_TOKEN) == token), None)

    def collect(self, batch_id: str) -> dict[str, Reply | ModelError] | None:
        """None while the batch runs. A request with no result is absent, as are all those of a batch that is gone."""
        with translated(self.config):
            batch = self._retrieve(batch_id)
            if batch is None:
                return {}
            if batch.status not in _ENDED:
                return None
            if batch.status == "failed":
                # The input did not pass validation, so nothing ran and there are no result files.
                failure = _rejection((batch.errors and batch.errors.data) or ())
                results = dict.fromkeys(self._lines(batch.input_file_id), failure)
            else:
                results = {}
            lines = self._lines(batch.error_file_id) | self._lines(batch.output_file_id)
            return {**results, **{custom_id: _outcome(line) for custom_id, line in lines.items()}}

    def discard(self, batch_id: str) -> None:
        """Delete a batch's files at the provider, which hold digests of sessions."""
        with translated(self.config):
            batch = self._retrieve(batch_id)
        for file_id in filter(None, (batch.input_file_id, batch.output_file_id, batch.error_file_id) if batch else ()):
            self._delete(file_id)

    def _retrieve(self, batch_id: str) -> Any:
        client = openai_client(self.config)
        with _unless_gone():
            return client.batches.retrieve(batch_id)
        return None

    def _lines(self, file_id: str | None) -> dict[str, dict[str, Any]]:
        client, lines = openai_client(self.config), {}
        with _unless_gone():
            for text in client.files.content(file_id).content.splitlines() if file_id else ():
                with suppress(ValueError, LookupError, TypeError):
                    line = json.loads(text)
                    lines[line["custom_id"]] = line
        return lines

    def _delete(self, file_id: str) -> None:
        with translated(self.config):
            client = openai_client(self.config)
            with _unless_gone():
                client.files.delete(file_id)


def _unless_gone() -> suppress:
    """The provider deletes result files after 30 days."""
    from openai import NotFoundError

    return suppress(NotFoundError)
