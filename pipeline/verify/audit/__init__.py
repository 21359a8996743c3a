"""Finds what has rotted in a memory, and reports nothing that it would have to guess."""
