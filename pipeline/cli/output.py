"""Prints for people and for programs. Nothing printed here can hold a secret or steer the terminal."""

import json
import sys
from typing import Annotated

import msgspec
import typer

from pipeline.text.clean import visible
from pipeline.text.redact import redact

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def say(text: str = "", *, color: str | None = None, bold: bool | None = None) -> None:
    typer.secho(redact(visible(text)), fg=color, bold=bold)


def warn(text: str) -> None:
    typer.secho(redact(visible(text)), fg="yellow", err=True)


def emit(document: object) -> None:
    """Print dicts, lists and dataclasses as JSON, indented for a terminal."""
    print(json.dumps(msgspec.to_builtins(document, enc_hook=str), indent=2 if sys.stdout.isatty() else None))
