"""Runs the command inside the test's own process, which saves each call a second of imports."""

import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from unittest.mock import patch

from pipeline.__main__ import dispatch
from pipeline.models import hosted


def _redirect(stack, name, number, content=b""):
    """Both the descriptor and the stream, since hooks and child processes write to the first."""
    file = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    file.write(content)
    file.seek(0)
    saved = os.dup(number)
    stack.callback(os.close, saved)
    stack.callback(os.dup2, saved, number)
    os.dup2(file.fileno(), number)
    stream = io.TextIOWrapper(io.FileIO(number, "w" if number else "r", closefd=False), "utf-8", write_through=True)
    stack.enter_context(patch.object(sys, name, stream))
    return file


def in_process(command, stdin, env, cwd):
    """As `subprocess.run` with captured text."""
    with ExitStack() as stack:
        stack.callback(time.tzset)
        # The variables that keep litellm offline go with each change of environment, and are to be set again.
        hosted._import.cache_clear()
        stack.callback(hosted._import.cache_clear)
        stack.enter_context(patch.dict(os.environ, {name: str(value) for name, value in env.items()}, clear=True))
        stack.enter_context(patch.object(sys, "argv", command))
        stack.enter_context(chdir(cwd))
        time.tzset()
        _redirect(stack, "stdin", 0, stdin.encode())
        outputs = _redirect(stack, "stdout", 1), _redirect(stack, "stderr", 2)
        try:
            dispatch(command[1:])
            code = 0
        except SystemExit as exit_:
            code = exit_.code or 0
        for file in outputs:
            file.seek(0)
        return subprocess.CompletedProcess(command, code, *(file.read().decode() for file in outputs))
