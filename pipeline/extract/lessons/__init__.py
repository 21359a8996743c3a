"""What the agent found out by running commands: traps, and the ways round them."""

from pipeline.extract.lessons.grounding import ground_lesson

__all__ = ["ground_lesson"]
