"""What the agent found out by running commands: traps, and the ways round them."""

from pipeline.extract.lessons.grounding import Calls, ground_lesson

__all__ = ["Calls", "ground_lesson"]
