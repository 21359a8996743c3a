"""What a project's memory gives a team: a block in its AGENTS.md, and skills."""
