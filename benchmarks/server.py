"""A chat-completions server on loopback that keeps what it is sent and by default finds nothing to remember."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Memories = Callable[[str], Iterable[dict[str, str]]]
"""What Phase 1 answers to a digest."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def _reply(body: bytes, memories: Memories) -> bytes:
    request = json.loads(body)
    found = [] if "tools" in request else list(memories(request["messages"][-1]["content"]))
    message: dict[str, object] = {"role": "assistant", "content": json.dumps({"memories": found})}
    if "tools" in request and request["messages"][-1]["role"] != "tool":
        # A Phase 2 that calls no tool has failed.
        search = {"name": "search", "arguments": '{"pattern": "^# "}'}
        message |= {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": search}]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10}
    return json.dumps({"model": request["model"], "choices": [choice], "usage": usage}).encode()


@contextmanager
def serving(delay: float = 0, memories: Memories = lambda digest: ()) -> Iterator[tuple[dict[str, str], list[bytes]]]:
    """Gives a phase's config table for this server, and the list that receives each request's body."""
    bodies: list[bytes] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, format: str, *args: object) -> None:
            pass

        def do_POST(self) -> None:
            bodies.append(body := self.rfile.read(int(self.headers["Content-Length"])))
            time.sleep(delay)
            reply = _reply(body, memories)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield {"model": "openai/gpt-5.4-mini", "api_base": f"http://127.0.0.1:{server.server_port}/v1"}, bodies
        finally:
            server.shutdown()
