"""Loads each kind of dataset into cases with labels."""
