"""Uses an installed Codex or Claude Code as a model, for people with a subscription and no key."""

from pipeline.models import catalog, claude, codex
from pipeline.models.base import Fatal, Reply, Request
from pipeline.models.failures import translated
from pipeline.models.process import workplace
from pipeline.models.program import find_program
from pipeline.models.task import as_task, with_tool_calls

_ASK = {"codex": codex.ask, "claude": claude.ask}


class CliModel(catalog.Configured):
    def complete(self, request: Request) -> Reply:
        with translated(self.config):
            program = find_program(self.config)
            try:
                with workplace(self.config.timeout_seconds) as place:
                    reply = _ASK[program.name](program, place, as_task(request), self.config, request.max_output_tokens)
            except OSError as error:
                raise Fatal(f"{program.path} cannot be run: {error}") from None
            return with_tool_calls(reply, request)
