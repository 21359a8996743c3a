"""Tries models in a child process that has only a timer's environment, since a shell's hides what is lacking.

Run as a module, this is that child.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from pipeline.config import ModelConfig
from pipeline.home.paths import Home
from pipeline.models.base import ModelError, Phase
from pipeline.models.failures import excerpt
from pipeline.models.trial import try_model
from pipeline.schedule.environment import private_variables, user_variables


def rehearse(
    home: Home,
    models: Mapping[Phase, ModelConfig],
    timer_variables: dict[str, str],
    unsaved: dict[str, str] | None = None,
) -> None:
    """Raises the first ModelError. `unsaved` is about to be added to the home's env file."""
    env = private_variables(home) | (unsaved or {}) | {"HOME": str(Path.home())} | user_variables() | timer_variables
    fields = set(ModelConfig.model_fields)
    task = json.dumps({phase: model.model_dump(mode="json", include=fields) for phase, model in models.items()})
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=task.encode(), env=env, cwd="/", capture_output=True)
    if done.returncode:
        said = excerpt(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        raise ModelError(f"Nightcap does not start in a timer's environment ({said})", "Install it with uv or pipx.")
    # A library may have printed something first.
    if failure := json.loads(done.stdout.splitlines()[-1]):
        note = f"The trial had only a timer's variables: add any others that the model needs to {home.env}."
        raise ModelError(failure["cause"], f"{failure['fix']} {note}".strip() if failure["setup"] else failure["fix"])


def _try_all() -> dict[str, object]:
    try:
        for phase, settings in json.load(sys.stdin).items():
            try_model(ModelConfig(**settings), phase)
    except ModelError as error:
        # A call that cost nothing never reached the model, so the fault may lie in the environment.
        return {"cause": error.cause, "fix": error.fix, "setup": error.free}
    return {}


if __name__ == "__main__":
    print("\n" + json.dumps(_try_all()))
