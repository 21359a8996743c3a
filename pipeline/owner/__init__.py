"""The owner's own changes to memory."""
