"""Turns memory that is kept elsewhere into proposals for review."""
