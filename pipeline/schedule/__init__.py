"""Has a timer start each run."""
