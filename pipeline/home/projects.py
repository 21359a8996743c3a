"""Finds the scope that holds a project's memory. The hooks import this module, so it imports almost nothing."""

from pipeline.home.paths import Home
from pipeline.home.project import slug


class Projects:
    def __init__(self, home: Home) -> None:
        self.home = home

    def scope_of(self, root: str | None, remote: str | None = None) -> str:
        """`root` is a project's folder, which may be gone, and `remote` what a transcript says of it."""
        return slug(root)
