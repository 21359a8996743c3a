"""`python -m benchmarks [NAME...]` prints each figure beside its target. Exit 1 means that one was missed."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks import growth, hooks, long_session, replay, size, speed
from benchmarks.figure import Figure, Invalid, Settings

BENCHMARKS = {
    benchmark.__name__: benchmark
    # `digest` is early because a child's peak memory never reads lower than this process's.
    for benchmark in (
        speed.hook,
        hooks.prompt,
        hooks.news,
        speed.digest,
        speed.idle,
        speed.calls,
        speed.backlog,
        speed.store,
        long_session.session,
        growth.growth,
        growth.credentials,
        size.phase1,
        size.phase2,
        replay.replay,
    )
}
_ROW = "| {:<52} | {:>12} | {:>12} | {:>6} | {:>7} | {:<3} |"


def _row(figure: Figure) -> str:
    digits = 3 if figure.unit == "s" else 0
    amounts = (f"{amount:,.{digits}f} {figure.unit}" for amount in (figure.value, figure.baseline))
    return _ROW.format(figure.name, *amounts, f"{figure.ratio:.2f}", f"{figure.most:g}", "yes" if figure.met else "NO")


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(BENCHMARKS)}. Default: all.")] = None,
    scale: Annotated[float, typer.Option(min=0.001, help="Multiplies every size. The targets are for 1.")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="How many tries each best time is taken from.")] = 2,
    sessions: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="`messages` files for phase1 and replay.")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Another `nightcap` to time beside ours in digest and backlog."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Measure Nightcap against baselines taken in the same run."""
    if unknown := [name for name in names or () if name not in BENCHMARKS]:
        raise typer.BadParameter(f"{unknown[0]} is not one of {', '.join(BENCHMARKS)}.")
    failures: list[str] = []

    def measure() -> Iterator[Figure]:
        for name in (name for name in BENCHMARKS if not names or name in names):
            with TemporaryDirectory(prefix="nightcap-benchmark-") as folder:
                try:
                    other = against and against.absolute()
                    yield from BENCHMARKS[name](Settings(Path(folder).resolve(), scale, repeats, sessions, other))
                except Invalid as error:
                    failures.append(f"{name} could not be measured: {error}")
                    print(failures[-1], file=sys.stderr)

    figures = []
    if not as_json:
        print(_ROW.format("Work", "Measured", "Against", "Ratio", "At most", "Met"))
        print(_ROW.format(*["---"] * 6))
    for figure in measure():
        figures.append(figure)
        if not as_json:
            print(_row(figure), flush=True)
    if as_json:
        rows = [asdict(figure) | {"ratio": figure.ratio, "met": figure.met} for figure in figures]
        print(json.dumps({"figures": rows, "failures": failures}))
    raise typer.Exit(0 if all(figure.met for figure in figures) and not failures else 1)


if __name__ == "__main__":
    typer.run(main)
