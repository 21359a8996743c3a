"""Nightcap's Python API. Only the names in `__all__` are kept stable; every submodule is internal."""

from pipeline.errors import NightcapError, UsageError

__all__ = ["Memory", "NightcapError", "UsageError"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pipeline.api import Memory


def __getattr__(name: str) -> object:
    # The session-start hook imports this package, and must not wait for the rest.
    if name == "Memory":
        from pipeline.api import Memory

        return Memory
    raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
