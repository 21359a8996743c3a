"""The rules of memory, as pure functions over frozen types."""
