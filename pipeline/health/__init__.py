"""Says how a home is doing, and what is broken."""
