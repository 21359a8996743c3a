"""Has Claude Code answer one task, with everything but its model switched off."""

import json
import os

from pipeline.config import ModelConfig
from pipeline.models.base import Message, Reply
from pipeline.models.chat_completions import CUT_OFF, token_count
from pipeline.models.programs import Program, program_model
from pipeline.models.programs.model import Task
from pipeline.models.programs.process import Workplace, complaint, json_lines, last_words

LOGIN = (
    "Run `claude` and type /login. If a timer still cannot use that login, run `claude setup-token`, "
    "export what it prints as CLAUDE_CODE_OAUTH_TOKEN, and run `nightcap init`."
)
_FLAGS = (
    "--print",
    "--output-format=json",
    # Unlike --bare, this keeps the subscription's login.
    "--safe-mode",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-chrome",
    "--no-session-persistence",
    "--permission-mode=dontAsk",
    "--max-turns=3",
    '--settings={"disableAllHooks":true,"autoMemoryEnabled":false,"permissions":{"deny":["Read"]}}',
)
_ENV = {
    # Else an `@path` quoted from a transcript would attach that file, tools or no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
}
_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def billing_keys() -> list[str]:
    # At a gateway, the key is the login.
    return [] if os.environ.get("ANTHROPIC_BASE_URL") else ["ANTHROPIC_API_KEY"]


def login_variables() -> list[str]:
    names = ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY")
    return [name for name in names if name not in billing_keys()]


def billed_as(config: ModelConfig) -> str | None:
    return f"anthropic/{program_model(config) or 'default'}" if config.api_key_env == "ANTHROPIC_API_KEY" else None


def ask(program: Program, place: Workplace, task: Task, config: ModelConfig) -> Reply:
    instructions = place.folder / "instructions.md"
    instructions.write_text(task.instructions, "utf-8")
    options = {
        "system-prompt-file": instructions,
        "json-schema": task.schema and json.dumps(task.schema),
        "model": program_model(config),
        "effort": config.effort,
    }
    command = [program.path, *_FLAGS, *(f"--{name}={value}" for name, value in options.items() if value)]
    env = program.env | _ENV | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(task.max_output_tokens)}
    done = place.run(command, env, task.prompt)
    result = next((line for line in json_lines(done.out) if line.get("type") == "result"), None)
    if result is None:
        raise complaint(program.name, last_words(done))
    text = str(result.get("result") or "")
    read = sum(token_count(result.get("usage"), name) or 0 for name in _INPUTS) or None
    written = token_count(result.get("usage"), "output_tokens")
    if result.get("is_error") or done.code:
        if "output token maximum" in text:
            return Reply(Message("assistant", ""), read, written, CUT_OFF)
        raise complaint(
            program.name, text or str(result.get("errors") or last_words(done)), result.get("api_error_status")
        )
    if result.get("structured_output") is not None:
        text = json.dumps(result["structured_output"], ensure_ascii=False)
    return Reply(Message("assistant", text), read, written)
