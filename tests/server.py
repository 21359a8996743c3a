"""A model server on loopback whose answers a test scripts.

It speaks chat completions, Responses, Anthropic Messages and Gemini (each plain and as SSE), Ollama's chat, Files
and Batches.
"""

import email
import itertools
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

_numbers = itertools.count(1)


@dataclass
class Answer:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments: a dict, or a str to send as it is."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = None
    """Sent in place of a well-formed reply: bytes, a str, or anything that JSON can hold."""
    delay: float = 0
    finish: str | None = None
    """As chat completions name it: "length" or "content_filter"."""
    usage: tuple | None = None
    """Tokens in and out. By default a quarter of the bytes; `()` reports none."""
    drip: float = 0
    """Seconds between the bytes of the body."""


def _text(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def _tool_names(tools):
    for tool in tools or ():
        if "tools" in tool:
            yield from _tool_names(tool["tools"])
        elif "functionDeclarations" in tool:
            yield from _tool_names(tool["functionDeclarations"])
        else:
            yield tool.get("function", tool).get("name") or tool["type"]


def _from_gemini(turn):
    """A turn of Gemini's, as Anthropic Messages would have it."""
    results = [json.dumps(part["functionResponse"]) for part in turn["parts"] if "functionResponse" in part]
    blocks = [*turn["parts"], *({"type": "tool_result", "content": result} for result in results)]
    return {"role": "assistant" if turn["role"] == "model" else "user", "content": blocks}


@dataclass
class Seen:
    """One request, with a view that is the same in every protocol."""

    path: str
    headers: dict
    """Names are in lower case."""
    body: object
    method: str = "POST"

    @property
    def model(self):
        return self.body.get("model")

    @property
    def _items(self):
        items = self.body.get("messages") or self.body.get("input") or []
        items = items or [_from_gemini(turn) for turn in self.body.get("contents", ())]
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def messages(self):
        """Dicts of `role` (system, user, assistant or tool) and `content`, which is text."""
        system = _text(self.body.get("system") or self.body.get("instructions"))
        system = system or _text(self.body.get("systemInstruction", {}).get("parts"))
        found = [("system", system)] if system else []
        for item in self._items:
            content = item.get("content")
            blocks = content if isinstance(content, list) else []
            results = [block for block in blocks if block.get("type") == "tool_result"]
            found += [("tool", _text(result.get("content"))) for result in results]
            if item.get("type", "").endswith("_call_output"):
                found.append(("tool", _text(item["output"])))
            elif "role" in item and "tools" not in item and (_text(content) or not results):
                found.append(({"developer": "system"}.get(item["role"], item["role"]), _text(content)))
        return [{"role": role, "content": content} for role, content in found]

    def _said(self, role):
        return [message["content"] for message in self.messages if message["role"] == role]

    @property
    def system(self):
        return "\n".join(self._said("system"))

    @property
    def text(self):
        return next(iter(self._said("user")), "")

    @property
    def tool_results(self):
        return self._said("tool")

    @property
    def tools(self):
        return [name for holder in (self.body, *self._items) for name in _tool_names(holder.get("tools"))]


def _calls(answer):
    for name, arguments in answer.calls:
        yield f"call_{next(_numbers)}", name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def _usage(seen, answer, *names):
    counted = (
        len(json.dumps(seen.body, ensure_ascii=False)) // 4,
        len(answer.text + json.dumps(answer.calls)) // 4 + 1,
    )
    counts = counted if answer.usage is None else answer.usage
    return dict(zip(names, (*counts, sum(counts)), strict=False)) if counts else None


def _chat(seen, answer):
    message = {"role": "assistant", "content": answer.text or (None if answer.calls else "")}
    if answer.calls:
        message["tool_calls"] = [
            {"index": index, "id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
            for index, (id_, name, arguments) in enumerate(_calls(answer))
        ]
    finish = answer.finish or ("tool_calls" if answer.calls else "stop")
    head = {"id": f"chatcmpl-{next(_numbers)}", "created": 1, "model": seen.model}
    usage = _usage(seen, answer, "prompt_tokens", "completion_tokens", "total_tokens")
    choice = {"index": 0, "message": message, "finish_reason": finish}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        "[DONE]",
    ]
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, events


def _responses(seen, answer):
    items = [
        {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "arguments": arguments}
        | dict(zip(("name", "namespace"), reversed(name.split(".")), strict=False))
        for id_, name, arguments in _calls(answer)
    ]
    if answer.text or not items:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        items.insert(0, {"type": "message", "id": f"msg_{next(_numbers)}", "role": "assistant", "content": content})
    items = [item | {"status": "completed"} for item in items]
    reason = {"length": "max_output_tokens"}.get(answer.finish, answer.finish)
    whole = {
        "id": f"resp_{next(_numbers)}",
        "object": "response",
        "created_at": 1,
        "model": seen.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": items,
        "usage": _usage(seen, answer, "input_tokens", "output_tokens", "total_tokens"),
    }
    return whole, [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
        *({"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)),
        {"type": f"response.{whole['status']}", "response": whole},
    ]


def _anthropic(seen, answer):
    blocks = [{"type": "text", "text": answer.text}] if answer.text or not answer.calls else []
    blocks += [{"type": "tool_use", "id": i, "name": name, "input": json.loads(a)} for i, name, a in _calls(answer)]
    reasons = {"length": "max_tokens", "content_filter": "refusal"}
    end = {"stop_reason": reasons.get(answer.finish, "tool_use" if answer.calls else "end_turn"), "stop_sequence": None}
    usage = _usage(seen, answer, "input_tokens", "output_tokens") or {"input_tokens": 0, "output_tokens": 0}
    head = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": seen.model, "usage": usage}
    events = [{"type": "message_start", "message": head | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    return head | end | {"content": blocks}, events


def _ollama(seen, answer):
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in answer.calls]
    message = {"role": "assistant", "content": answer.text} | ({"tool_calls": calls} if calls else {})
    whole = {"model": seen.model, "message": message, "done": True, "done_reason": answer.finish or "stop"}
    return whole | (_usage(seen, answer, "prompt_eval_count", "eval_count") or {}), []


def _gemini(seen, answer):
    parts = [{"text": answer.text}] if answer.text or not answer.calls else []
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in answer.calls]
    whole = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": _usage(seen, answer, "promptTokenCount", "candidatesTokenCount", "totalTokenCount"),
    }
    return whole, [whole]


_PROTOCOLS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    "/api/chat": _ollama,
    ":generateContent": _gemini,
    ":streamGenerateContent": _gemini,
}


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with suppress(ValueError):
            body = json.loads(body or "{}")
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, body, self.command)
        owner = self.server.owner
        answer, data = owner.handle(seen)
        owner.closing.wait(answer.delay)
        if not isinstance(data, bytes):
            data = (data if isinstance(data, str) else json.dumps(data)).encode()
        kind = "text/event-stream" if data.startswith((b"event:", b"data:")) else "application/json"
        self.send_response(answer.status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(data)} | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in [data[i : i + 1] for i in range(len(data))] if answer.drip else [data]:
            self.wfile.write(piece)
            owner.closing.wait(answer.drip)

    do_GET = do_POST = do_DELETE = respond


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class ScriptedServer:
    """`script(seen)` returns an Answer or a str. If it raises, so does leaving the `with` block.

    `requests` holds the model calls, `other_requests` the rest. A batch runs until `finish_batches()`.
    """

    def __init__(self, script, port=0):
        self.script = script
        self.requests, self.other_requests, self.faults = [], [], []
        self.files, self.batches = {}, {}
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.owner = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self.faults:
            raise self.faults[0]

    def handle(self, seen):
        path = urlsplit(seen.path).path
        speak = next((speak for end, speak in _PROTOCOLS.items() if path.endswith(end)), None)
        if speak and seen.method == "POST":
            self.requests.append(seen)
            return self._answer(seen, speak)
        self.other_requests.append(seen)
        try:
            return Answer(), self._storage(seen, path.removeprefix("/v1").strip("/").split("/"))
        except KeyError:
            return Answer(status=404), {"error": {"message": f"Nothing at {path}"}}

    def _answer(self, seen, speak):
        try:
            answer = self.script(seen)
        except Exception as fault:
            self.faults.append(fault)
            answer = Answer(f"The test's script raised {fault!r}", status=400)
        answer = Answer(answer) if isinstance(answer, str) else answer
        if answer.body is not None:
            return answer, answer.body
        if answer.status != 200:
            return answer, {"type": "error", "error": {"type": "error", "message": answer.text or "Scripted failure"}}
        whole, events = speak(seen, answer)
        streamed = seen.body.get("stream") or ":streamGenerateContent" in seen.path
        return answer, "".join(map(_event, events)) if streamed else whole

    def _store(self, data):
        self.files[name := f"file-{next(_numbers)}"] = data
        return name

    def _storage(self, seen, parts):
        match seen.method, *parts:
            case "POST", "files":
                form = email.message_from_bytes(
                    f"Content-Type: {seen.headers['content-type']}\n\n".encode() + seen.body
                )
                upload = next(part for part in form.get_payload() if part.get_filename())
                return {"id": self._store(upload.get_payload(decode=True)), "object": "file"}
            case "GET", "files", name, "content":
                return self.files[name]
            case "DELETE", "files", name:
                del self.files[name]
                return {"id": name, "object": "file", "deleted": True}
            case "POST", "batches":
                name = f"batch_{next(_numbers)}"
                self.batches[name] = seen.body | {"id": name, "object": "batch", "status": "in_progress"}
                return self.batches[name]
            case "GET", "batches", name:
                return self.batches[name]
            case "GET", "batches":
                query, names = parse_qs(urlsplit(seen.path).query), list(reversed(self.batches))
                names = names[names.index(query["after"][0]) + 1 :] if "after" in query else names
                limit = int(query.get("limit", [20])[0])
                return {"data": [self.batches[name] for name in names[:limit]], "has_more": len(names) > limit}
        raise KeyError(parts)

    def finish_batches(self, status="completed", answered=None):
        """End the running batches, results in reverse order. Only the first `answered` requests reach the script."""
        for batch in [batch for batch in self.batches.values() if batch["status"] == "in_progress"]:
            files = {"output_file_id": [], "error_file_id": []}
            for index, line in enumerate(map(json.loads, self.files[batch["input_file_id"]].splitlines())):
                result = {"custom_id": line["custom_id"], "response": None, "error": None}
                if answered is None or index < answered:
                    answer, body = self._answer(Seen(line["url"], {}, line["body"]), _chat)
                    result["response"] = {"status_code": answer.status, "body": body}
                    files["output_file_id" if answer.status == 200 else "error_file_id"].append(result)
                elif status == "expired":
                    result["error"] = {"code": "batch_expired", "message": "Not run before the window closed."}
                    files["error_file_id"].append(result)
            for key, results in files.items():
                data = "".join(json.dumps(result) + "\n" for result in reversed(results)).encode()
                batch[key] = self._store(data) if results else None
            batch["status"] = status
