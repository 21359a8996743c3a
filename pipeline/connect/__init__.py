"""Connects the agents to memory through their own settings."""
