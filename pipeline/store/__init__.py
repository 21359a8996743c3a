"""What is on disk: the ledger, the memory files and their history."""
