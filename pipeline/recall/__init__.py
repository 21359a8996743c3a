"""Chooses what an agent is handed, and when."""
