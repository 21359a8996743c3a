"""One evaluation from start to end: its options, its variants played on a dataset, and what went wrong."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import typer

from pipeline.config import load_config, load_keys
from pipeline.errors import UsageError
from pipeline.evals import report, variants
from pipeline.evals.datasets.detect import open_dataset
from pipeline.evals.play import Player
from pipeline.evals.recording import Recording
from pipeline.evals.results import Results, gather, shortfalls, thresholds
from pipeline.flow.spending import calls_of
from pipeline.home.paths import Home
from pipeline.models.base import Phase
from pipeline.models.meter import Meter
from pipeline.text.clean import plural


@dataclass(frozen=True, slots=True)
class Evaluated:
    results: Results
    problems: list[str]

    def json(self) -> Results:
        return self.results


@contextmanager
def _in_utc() -> Iterator[None]:
    """Requests name the local day, and recorded answers must fit them anywhere."""
    zone, os.environ["TZ"] = os.environ.get("TZ"), "UTC"
    time.tzset()
    try:
        yield
    finally:
        del os.environ["TZ"]
        os.environ.update({"TZ": zone} if zone is not None else {})
        time.tzset()


def _prompts_answered(answers: Path) -> Path | None:
    """An answer fits only the prompt that it answered, so a copy of the prompts may be kept beside the answers."""
    return folder if (folder := answers.absolute().with_suffix(".prompts")).is_dir() else None


def _problems(results: Results, export: Path | None) -> list[str]:
    problems = [f"{plural(count, 'failure')}: {text}" for text, count in Counter(results.failures()).most_common(3)]
    if results.unanswered and export:
        problems = [f"Wrote {plural(results.unanswered, 'request')} to {export}. Pass the replies with --answers."]
    elif results.unanswered:
        problems.append(f"No answer for {plural(results.unanswered, 'request')}. --export FILE writes them out.")
    return [*(f"Left out: {warning}" for warning in results.warnings), *problems]


@dataclass(frozen=True, slots=True)
class Evaluation:
    prompt: Sequence[str | Path] = ()
    consolidate_prompt: Sequence[str | Path] = ()
    model: Sequence[str] = ()
    out: str | Path = "nightcap-eval"
    export: str | Path | None = None
    answers: Sequence[str | Path] = ()
    backfill: bool = False
    one_home: bool = False
    extract_only: bool = False
    limit: int | None = None
    fail_under: Sequence[str] = ()

    @_in_utc()
    def carry_out(self, home: Home, path: Path, now: datetime) -> Evaluated:
        config, least = load_config(home), thresholds(self.fail_under)
        out, answers, export = Path(self.out), [*map(Path, self.answers)], Path(self.export) if self.export else None
        prompts: list[tuple[Phase, Path]] = [
            ("consolidate" if file.name.startswith("consolidate") else "extract", file)
            for file in map(Path, self.prompt)
        ]
        prompts += [("consolidate", Path(file)) for file in self.consolidate_prompt]
        answered = None if export or prompts or not answers else _prompts_answered(answers[0])
        config = variants.with_prompts(config, answered) if answered else config
        chosen = variants.choose(config, prompts, self.model, self.extract_only)
        calls_models = any(variant.calls_models for variant in chosen)
        if (export or answers) and not calls_models:
            raise UsageError("builtin makes no request to export or answer", "Add --model NAME.")
        recording = Recording(out / "answers.jsonl", answers)
        if export and (export.is_dir() or export.resolve() in [file.resolve() for file in (recording.path, *answers)]):
            raise UsageError(f"{export} is a folder or holds answers", "Give --export another file.")
        if out.exists() and not out.is_dir():
            raise UsageError(f"{out} is a file", "Give --out a folder.")
        dataset = open_dataset(path)
        dataset = dataset.spread(self.limit) if self.limit else dataset
        dataset = dataset.joined() if self.one_home else dataset
        if answered:
            dataset = replace(dataset, origin=f"{dataset.origin}; answered for the prompts in {answered}")
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        meter = None
        if calls_models and not (export or answers):
            load_keys(home)
            meter = Meter(config.budget, calls_of(home, now), None, now)
        player, played, hidden = Player(recording, meter, self.backfill, bool(export), now), [], not sys.stderr.isatty()
        for variant in chosen:
            with typer.progressbar(
                length=len(dataset.cases), label=variant.name, file=sys.stderr, hidden=hidden
            ) as bar:
                played.append((variant, player.play_all(dataset.cases, variant, lambda: bar.update(1))))
        if export:
            recording.export(export)
        results = gather(dataset, played, len(recording.wanted))
        report.write(results, dataset, out)
        return Evaluated(results, [*_problems(results, export), *shortfalls(results, least)])
