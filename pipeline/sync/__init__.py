"""Keeps one person's memory the same on all their machines, through a git remote."""
