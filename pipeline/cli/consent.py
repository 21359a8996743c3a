"""Asks before a command changes files that are not Nightcap's."""

import sys

import typer

from pipeline.errors import NightcapError, UsageError


def confirm(question: str, json: bool) -> None:
    if json or not sys.stdin.isatty():
        raise UsageError("Nothing was changed, because there is no terminal to ask in", "Add --yes to go ahead.")
    if not typer.confirm(question):
        raise NightcapError("Nothing was changed.")
