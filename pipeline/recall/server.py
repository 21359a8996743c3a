"""Offers recall to agents as an MCP tool."""

import os
from importlib.metadata import version
from typing import Annotated
from urllib.parse import unquote, urlsplit

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsResult, ToolAnnotations
from pydantic import Field

from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.home.project import project_root
from pipeline.home.projects import Projects
from pipeline.recall import choice
from pipeline.recall.published import LINES

NOTHING = "No note is clearly about that. Try the name of the feature, the file or the error."
NO_PROJECT = "This looked in {}. If the project is elsewhere, give its folder as `cwd`."
_INSTRUCTIONS = (
    "Nightcap holds the rules, decisions and lessons from this person's earlier sessions. Call `recall` before you "
    "work on a topic that the memory summary left out, and when you are asked what was decided."
)
_READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)


def server(home: Home) -> MCPServer:
    app = MCPServer("nightcap", instructions=_INSTRUCTIONS, version=version("nightcap"), log_level="WARNING")

    def has_notes(folder: str) -> bool:
        """Whether it is a project with a memory. The home folder is none, though an agent may have run there."""
        root = project_root(os.path.abspath(os.path.expanduser(folder)))
        is_home = root == os.path.realpath(os.path.expanduser("~"))
        return not is_home and (home.folder(Projects(home).scope_of(root)) / LINES).exists()

    def client_roots(context: Context, cwd: str) -> ListRoots | ListRootsResult:
        """Some editors start the server in the home folder, and name the project only when they are asked."""
        can_tell = context.client_capabilities and context.client_capabilities.roots is not None
        return ListRoots() if can_tell and cwd == "." and not has_notes(cwd) else ListRootsResult(roots=[])

    @app.tool(annotations=_READ_ONLY, structured_output=False)
    def recall(
        text: Annotated[str, Field(description="A question, a task, an error message or a topic's name.")],
        roots: Annotated[ListRootsResult, Resolve(client_roots)],
        cwd: Annotated[str, Field(description="The project's folder, if not the one this session began in.")] = ".",
    ) -> str:
        """Look up what this person decided, asked for or learned about something in earlier sessions."""
        try:
            offered = (unquote(urlsplit(str(root.uri)).path) for root in roots.roots)
            folder = next(filter(has_notes, (cwd, *offered)), None)
            answer = choice.recall(home, folder or cwd, text) or NOTHING
            return answer if folder or cwd != "." else f"{answer}\n{NO_PROJECT.format(os.getcwd())}"
        except (NightcapError, OSError, ValueError) as error:
            raise ToolError(str(error)) from error

    return app
