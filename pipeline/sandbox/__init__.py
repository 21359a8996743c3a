"""Runs commands with no network and one writable folder."""
