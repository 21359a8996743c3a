"""Phase 1: from an idle session to grounded raw memories."""
