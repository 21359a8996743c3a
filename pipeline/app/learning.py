"""Learning from sessions: a run, a timer's tick, tidying, and trying things out in scratch homes."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from pipeline.app.base import Base, Folder, deliver
from pipeline.config import Config, load_config, load_keys
from pipeline.errors import NewerFormat, NightcapError, UsageError, explained
from pipeline.flow import ticks
from pipeline.flow.log import log_failure, log_run
from pipeline.flow.spending import calls_of, total
from pipeline.flow.steps import Options, run_once
from pipeline.home.paths import Home, bundled
from pipeline.home.project import root_of
from pipeline.memory.entry import Entry
from pipeline.owner.listing import matching
from pipeline.report import Progress, Report, Run, Spend
from pipeline.store.locks import Busy
from pipeline.store.memory import Store, StoredMemory
from pipeline.transcripts.session import Transcript

if TYPE_CHECKING:
    from pipeline.evals.evaluation import Evaluated
    from pipeline.flow.replay import Replayed
    from pipeline.flow.tidy import Tidied


@dataclass(frozen=True, slots=True)
class Replay:
    steps: "list[Replayed]"
    stored: StoredMemory
    config: Config
    spend: Spend

    def json(self) -> dict[str, Any]:
        return {
            "sessions": [session for step in self.steps for session in step.report.sessions],
            "changes": [change for step in self.steps for change in step.report.changes],
            "entries": list(map(Entry.json, matching(self.stored, "", everything=True))),
            "steps": self.steps,
        }


def _transcripts(paths: Sequence[Folder], config: Config) -> list[Transcript]:
    from pipeline.agents.sources import including_opted_out, open_path

    found = [transcript for path in paths for transcript in open_path(Path(path))]
    return including_opted_out(found) if config.read_opted_out else found


class Learning(Base):
    def _begin(self, progress: Progress | None = None) -> Run:
        return Run(self.home, load_config(self.home), now := self.now, Report(now), progress or (lambda *_: None))

    def run(
        self,
        *,
        dry_run: bool = False,
        sessions: Collection[str] = (),
        batch: bool = False,
        tick: bool = False,
        progress: Progress | None = None,
    ) -> Report:
        """Learn from idle sessions, drop unused entries and publish. A timer's `tick` syncs only with cause."""
        options = Options(by_hand=sessions, batch=batch)
        if dry_run:
            from pipeline.flow.dry_run import dry_run as estimate

            return estimate(self._begin(progress), options)
        try:
            run = self._begin(progress)
            load_keys(self.home)
            with ticks.syncing(run, tick):
                run_once(run, options)
                if (self.home.root / "imported.json").exists():
                    from pipeline.team.following import notice_changes

                    notice_changes(run, Store(self.home, run.config))
            run.report.warnings += deliver(self.home) + self.check_skills()
        except (NightcapError, OSError) as error:
            problem = explained(error) if isinstance(error, OSError) else error
            if not isinstance(error, NewerFormat):
                log_failure(self.home, problem)
            if not isinstance(error, NewerFormat | Busy) and not sessions:
                ticks.note_failure(self.home, self.now, problem)
            raise
        log_run(self.home, run.report, tick)
        if not sessions:
            ticks.note_run(run)
        return run.report

    def tidy(self, cwd: Folder | None = None, *, dry_run: bool = False) -> "Tidied":
        """Have a model reword, merge and sort the entries of the project at `cwd`, or without one the global ones."""
        from pipeline.flow.tidy import tidy

        load_keys(self.home)
        return tidy(self._begin(), self.store, None if cwd is None else root_of(cwd), dry_run)

    def replay(
        self, *paths: Folder, keep: Folder | None = None, watch: "Callable[[Replayed], None]" = lambda step: None
    ) -> Replay:
        """Play transcripts, by default the demo, in a scratch home on a simulated clock. `keep` is a folder for it."""
        from pipeline.flow.replay import replay
        from pipeline.models.meter import Meter

        config, now, steps = load_config(self.home), self.now, []
        load_keys(self.home)
        if keep and os.path.exists(keep) and (not os.path.isdir(keep) or os.listdir(keep)):
            raise UsageError(f"{keep} is not an empty folder", "Give --keep a new one.")
        transcripts = _transcripts(paths or [bundled("fixtures", "demo")], config)
        # The simulated days must not each bring a fresh budget.
        meter = Meter(config.budget, calls_of(self.home, now), None, now)
        with TemporaryDirectory() as scratch:
            home = Home(keep or scratch)
            for step in replay(home, config, transcripts, Options(meter=meter), now):
                steps.append(step)
                watch(step)
            return Replay(steps, Store(home, config).read(now), config, total(meter.calls))

    def digest(self, path: Folder) -> list[dict[str, Any]]:
        """What a model would be sent of each session in a transcript, a folder or an agent's home."""
        from pipeline.extract.preview import previews

        def refuse(problem: str | NightcapError) -> None:
            if isinstance(problem, NightcapError):
                raise problem

        return list(previews(Path(path), self.home, refuse))

    def eval(self, /, dataset: Folder | None = None, **options: Any) -> "Evaluated":
        """Compare prompts and models on a dataset. The options are those of the command."""
        from pipeline.evals.evaluation import Evaluation

        return Evaluation(**options).carry_out(self.home, Path(dataset or bundled("fixtures", "eval")), self.now)

    def make_dataset(self, folder: Folder, *paths: Folder) -> dict[str, Any]:
        """Write redacted copies of transcripts, with labels from what the owner stated, approved or turned down."""
        from pipeline.evals.datasets.labelled import read_all
        from pipeline.evals.datasets.making import make

        if not paths:
            raise UsageError("--make needs the transcripts to copy", "Run `nightcap eval --make DIR PATH...`.")
        sessions, problems = read_all({t.uid: t for t in _transcripts(paths, Config())}.values())
        return {"dataset": folder, **make(Path(folder), sessions, list(self.read().entries())), "errors": problems}
