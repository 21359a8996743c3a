"""Offers recall to agents as an MCP tool."""

from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.recall import choice

NOTHING = "No note is clearly about that. Try the name of the feature, the file or the error."
_INSTRUCTIONS = (
    "Nightcap holds the rules, decisions and lessons from this person's earlier sessions. Call `recall` before you "
    "work on a topic that the memory summary left out, and when you are asked what was decided."
)
_READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)


def server(home: Home) -> MCPServer:
    app = MCPServer("nightcap", instructions=_INSTRUCTIONS, version=version("nightcap"), log_level="WARNING")

    @app.tool(annotations=_READ_ONLY, structured_output=False)
    def recall(
        text: Annotated[str, Field(description="A question, a task, an error message or a topic's name.")],
        cwd: Annotated[str, Field(description="The project's folder, if not the one this session began in.")] = ".",
    ) -> str:
        """Look up what this person decided, asked for or learned about something in earlier sessions."""
        try:
            return choice.recall(home, cwd, text) or NOTHING
        except (NightcapError, OSError, ValueError) as error:
            raise ToolError(str(error)) from error

    return app
