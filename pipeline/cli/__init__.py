"""One small module per command group: parse, call, print."""
