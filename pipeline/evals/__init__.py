"""Compares prompts and models: datasets, recorded answers, scoring and reports."""
