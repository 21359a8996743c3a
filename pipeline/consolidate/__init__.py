"""Phase 2: files raw memories into `MEMORY.md`, one scope at a time."""
