"""Hands memory to the agents."""
