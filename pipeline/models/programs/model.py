"""The `Model` for `cli/` names: each call starts the program once."""

from pipeline.models import catalog
from pipeline.models.base import Fatal, Reply, Request
from pipeline.models.failures import translated
from pipeline.models.programs import back_end
from pipeline.models.programs.installed import find_program
from pipeline.models.programs.task import as_task, with_tool_calls
from pipeline.models.programs.workplace import workplace


class ProgramModel(catalog.Configured):
    def complete(self, request: Request) -> Reply:
        with translated(self.config):
            program = find_program(self.config)
            try:
                with workplace(self.config.timeout_seconds) as place:
                    reply = back_end(program.name).ask(program, place, as_task(request), self.config)
            except OSError as error:
                raise Fatal(f"a file for {program.name} cannot be written: {error}", "Check the disk.") from None
            return with_tool_calls(reply, request)
