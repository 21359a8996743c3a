"""Finds the prompts, schedule templates and fixtures, in a wheel or in a checkout."""

from pathlib import Path


def bundled(*parts: str) -> Path:
    """For example `bundled("prompts", "extract.md")`."""
    package = Path(__file__).parent.parent
    root = package / "bundled"
    return (root if root.is_dir() else package.parent).joinpath(*parts)
