"""The benchmarks still do their work. At this size their times mean nothing, so none is asserted."""

import json
import subprocess
import sys

from benchmarks.growth import PARSERS
from tests.conftest import PROGRAM, ROOT


def test_a_timed_a_counted_and_a_growth_benchmark_give_figures(nightcap):
    nightcap.session("one", "Fix the footer.")
    options = [
        "hook",
        "phase1",
        "growth",
        "backlog",
        "--against",
        PROGRAM,
        "--scale",
        "0.001",
        "--repeats",
        "1",
        "--sessions",
        nightcap.transcripts,
        "--json",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options], cwd=ROOT, env=nightcap.env, capture_output=True, timeout=100
    )
    assert done.stdout, done.stderr.decode()
    results = json.loads(done.stdout)
    assert results["failures"] == []
    assert len(results["figures"]) == 4 + len(PARSERS)
    assert {figure["unit"] for figure in results["figures"] if figure["value"] > 0} == {"s", "B"}
    assert done.returncode == (0 if all(figure["met"] for figure in results["figures"]) else 1)
