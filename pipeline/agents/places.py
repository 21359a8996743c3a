"""Names that are moving into the agents' folders."""

from pipeline.agents.claude.auto_memory import INDEX_CHARACTERS, INDEX_LINES
from pipeline.agents.claude.auto_memory import memory_folder as claude_memory
from pipeline.agents.files import read

__all__ = ["INDEX_CHARACTERS", "INDEX_LINES", "TITLES", "claude_memory", "read"]
TITLES = {"codex": "Codex", "claude": "Claude Code", "hermes": "Hermes"}
