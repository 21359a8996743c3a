"""Setting Nightcap up on a machine, checking that, and taking it out again."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.agents import NAMES, agent_folder, agent_named, agent_variables
from pipeline.app.base import Base
from pipeline.config import BUILTIN, Config, ModelConfig, load_config, load_keys
from pipeline.errors import UsageError
from pipeline.home.paths import write_file
from pipeline.home.program import program, throwaway
from pipeline.text.redact import redact

if TYPE_CHECKING:
    from pipeline.agents.copies import Edit
    from pipeline.connect.plan import Outcome
    from pipeline.health.diagnosis import Diagnosis
    from pipeline.health.trial import FailedTrial
    from pipeline.models.base import Phase
    from pipeline.schedule.timers import Kind


@dataclass(frozen=True, slots=True)
class Chosen:
    models: "dict[Phase, ModelConfig]"
    config: Path
    checked: bool
    saved: list[str]
    missing: list[str]
    """Variables, by name."""
    doubts: "list[Diagnosis]"
    """Why sessions may be missed."""

    def json(self) -> dict[str, Any]:
        from pipeline.models.choice import destination

        phases = {str(phase): {"model": m.model, "sends_to": destination(m)} for phase, m in self.models.items()}
        return {**phases, "config": self.config, "checked": self.checked, "saved": self.saved, "missing": self.missing}


@dataclass(frozen=True, slots=True)
class Connected:
    outcomes: "list[Outcome]"
    warnings: list[str]

    def json(self) -> dict[str, Any]:
        return {"agents": [outcome.json() for outcome in self.outcomes], "warnings": self.warnings}


@dataclass(frozen=True, slots=True)
class Scheduled:
    kind: str
    installed: bool
    files: dict[str, str]
    warnings: list[str]
    saved: list[str]


@dataclass(frozen=True, slots=True)
class Unscheduled:
    kind: str
    removed: list[str]

    def json(self) -> dict[str, Any]:
        return {"kind": self.kind, "removed": bool(self.removed)}


@dataclass(frozen=True, slots=True)
class Examined:
    ok: bool
    checks: "list[Diagnosis]"


@dataclass(frozen=True, slots=True)
class Left:
    agents: list[str]
    timers: list[str]
    home: Path
    memory: Path


class SettingUp(Base):
    def init(
        self,
        /,
        provider: str,
        *,
        check: bool = True,
        agree: Callable[[Config], None] = lambda config: None,
        do_without: "Callable[[FailedTrial, str], bool]" = lambda failure, offer: False,
        **details: Any,
    ) -> Chosen:
        """Try the models and save the choice. `details` are the command's options, such as `model` and `api_base`.

        `agree` sees the settings first. `do_without` is offered the built-in rules for a second model that fails.
        """
        from pipeline.health.sources import check_sources
        from pipeline.health.trial import FailedTrial, try_as_a_timer
        from pipeline.models.base import ModelError
        from pipeline.models.choice import Choice, Provider, key_variable, model_variables
        from pipeline.schedule.environment import network_variables, save_private, timer_variables

        home = self.home
        load_config(home)
        load_keys(home)
        if provider not in list(Provider):
            raise UsageError(f"{provider} is no provider", f"Give one of: {', '.join(Provider)}.")
        choice = Choice(Provider(provider), **details)
        text, config = choice.applied(home)
        agree(config)
        try:
            variables = model_variables(list(config.models.values())) | agent_variables() | network_variables()
        except ModelError as error:
            raise UsageError(error.cause, f"{error.fix}\nNothing was saved.") from error
        if check and (called := [phase for phase, chosen in config.models.items() if chosen.model != BUILTIN]):
            try:
                try_as_a_timer(home, config, called, timer_variables(home), variables)
            except FailedTrial as failure:
                reader, advice = config.extract.model, "To save without a trial, add --no-check."
                offer = f"{reader} can still read your sessions, and the built-in rules can file what it finds."
                if can_do := failure.phase == "consolidate" and reader != BUILTIN:
                    advice = f"{offer} For that, add --consolidate-model {BUILTIN}."
                if not (can_do and do_without(failure, offer)):
                    raise FailedTrial(None, failure.cause, f"{failure.fix}\nNothing was saved. {advice}") from failure
                text, config = replace(choice, consolidate_model=BUILTIN).applied(home)
        home.prepare()
        save_private(home, variables)
        # A config that is a link into the person's dotfiles stays one.
        write_file(home.config.resolve(), text.encode())
        missing = sorted({name for name in map(key_variable, config.models.values()) if name} - variables.keys())
        doubts = [found for found in check_sources(home, config) if found.state != "ok"]
        return Chosen(config.models, home.config, check, list(variables), missing, doubts)

    def connect(
        self,
        agent: str | None = None,
        *,
        remove: bool = False,
        native: bool | None = None,
        mcp: bool | None = None,
        agree: "Callable[[list[Edit], list[str]], None]" = lambda edits, warnings: None,
    ) -> Connected:
        """Add the hooks to one agent or to all that are found, or take them out. `agree` sees the changes first."""
        from pipeline.connect import plan

        self.home.check_format()
        if agent is not None and agent not in NAMES:
            raise UsageError(f"{agent} is no agent", f"Give one of: {', '.join(NAMES)}.")
        if native and agent and not plan.has_native_form(agent):
            titles = " and ".join(agent_named(name).TITLE for name in NAMES if plan.has_native_form(name))
            raise UsageError(f"--native is for {titles} only", "Leave it out.")
        if remove and self.agent and any(e.bindings and e.state == "active" for e in self.read().entries()):
            self.require_owner("take out the hooks that binding moments need")
        chosen = plan.to_disconnect(self.home, agent) if remove else plan.to_connect(self.home, agent, native, mcp)
        if not chosen and not remove:
            places = ", ".join(str(agent_folder(name)) for name in NAMES)
            fix = f"Start one once, or name it: `nightcap connect {NAMES[0]}`."
            raise UsageError(f"No agent was found in {places}", fix)
        plans = [(connection, plan.plan(self.home, connection, not remove)) for connection in chosen]
        warnings = [str(complaint)] if not remove and (complaint := throwaway(program()[0])) else []
        agree([edit for _, edits in plans for edit in edits], warnings)
        for connection, edits in plans:
            if not remove or edits or plan.is_recorded(self.home, connection):
                plan.carry_out(self.home, connection, not remove)
        return Connected([plan.Outcome(connection, edits, not remove) for connection, edits in plans], warnings)

    def schedule(self, kind: "Kind | None" = None, *, install: bool = True) -> Scheduled:
        """Have a timer start a run every five minutes. Without `install`, only give its files."""
        from pipeline.schedule import install as timers
        from pipeline.schedule.environment import network_variables, save_private
        from pipeline.schedule.timers import render, timer_for

        self.home.check_format()
        old = timers.installed(self.home)
        timer = timer_for(self.home, kind or (old.kind if old else timers.usual_kind()))
        files, saved = render(timer), network_variables() if install else {}
        warnings = [str(complaint)] if (complaint := throwaway(timer.command[0])) else []
        warnings += [f"Runs will fail: {gap}" for gap in timers.gaps(self.home, load_config(self.home), timer)]
        if install:
            timers.install(self.home, timer)
            save_private(self.home, saved)
        return Scheduled(timer.kind, install, files, warnings, list(saved))

    def unschedule(self, kind: "Kind | None" = None) -> Unscheduled:
        """Remove this home's timer: of one kind, or of any."""
        from pipeline.schedule import install as timers
        from pipeline.schedule.timers import timer_for

        self.home.check_format()
        if kind is None:
            removed = timers.remove_timer(self.home)
            return Unscheduled(removed[0] if removed else timers.usual_kind(), [*removed])
        old = timers.installed(self.home)
        timer = old if old and old.kind == kind else timer_for(self.home, kind)
        return Unscheduled(kind, [kind] * timers.uninstall(self.home, timer))

    def doctor(self, *, call: bool = True, watch: "Callable[[Diagnosis], None]" = lambda found: None) -> Examined:
        """Check sources, models, sandbox, timer, hooks and citations. With `call`, the models are tried."""
        from pipeline.health.doctor import examine

        checks = []
        for found in examine(self.home, self.now, call):
            checks.append(replace(found, detail=redact(found.detail)))
            watch(checks[-1])
        return Examined(all(found.state != "broken" for found in checks), checks)

    def leave(self, *, agree: Callable[[list[str]], None] | None = None) -> Left:
        """Remove the hooks, the copies in the agents' files and the timer. `agree` sees the places first."""
        from pipeline.connect.plan import disconnect_all, plan, to_disconnect
        from pipeline.schedule import install as timers

        self.require_owner("remove Nightcap")
        home = self.home
        home.check_format()
        if agree:
            files = [os.fspath(edit.path) for known in to_disconnect(home, None) for edit in plan(home, known, False)]
            timer = timers.installed(home)
            if places := [*dict.fromkeys(files), *([f"the {timer.kind} timer"] if timer else [])]:
                agree(places)
        # The timer goes first, since a run would write the copies again.
        removed = timers.remove_timer(home)
        return Left(disconnect_all(home), [*removed], home.root, home.memory)
