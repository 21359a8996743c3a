"""Finds out whether entries are still true."""
