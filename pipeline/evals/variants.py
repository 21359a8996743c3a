"""Turns the command's prompts and models into the variants to compare."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipeline.config import BUILTIN, Config, ModelConfig, load_prompt
from pipeline.errors import UsageError
from pipeline.extract.candidates import Candidate, Extractor, UnreadSession
from pipeline.models.base import Phase
from pipeline.models.choice import MODEL_KEYS


@dataclass(frozen=True, slots=True)
class Variant:
    name: str
    config: Config
    baseline: Extractor | None = None

    @property
    def calls_models(self) -> bool:
        return {self.config.extract.model, self.config.consolidate.model} != {BUILTIN}


def keep_nothing(unread: UnreadSession) -> list[Candidate]:
    return []


def keep_every_turn(unread: UnreadSession) -> list[Candidate]:
    """Sentence by sentence, since a whole turn may be too long for an entry."""
    said = (s for turn in unread.turns if turn.speaker == "user" for s in re.split(r"(?<=[.!?])\s|\n", turn.text))
    return [Candidate(text=text, quote=text, kind="fact", scope="project") for text in map(str.strip, said) if text]


def _with(config: Config, phase: Phase, **settings: Any) -> Config:
    return config.model_copy(update={phase: getattr(config, phase).model_copy(update=settings)})


def with_prompts(config: Config, folder: Path) -> Config:
    return _with(
        _with(config, "extract", prompt=folder / "extract.md"), "consolidate", prompt=folder / "consolidate.md"
    )


def _connection(name: str, *configured: ModelConfig) -> dict[str, Any]:
    """A model's settings: all of the person's if they use it, else their server for the same provider."""
    own = set(MODEL_KEYS)
    same = [c.model_dump(include=own) for c in configured if c.model == name]
    provider = name.partition("/")[0]
    kin = [c.model_dump(include={"api_base", "api_key_env"}) for c in configured if c.model.startswith(f"{provider}/")]
    return dict.fromkeys(own) | [*same, *kin, {}][0] | {"model": name}


def _using(config: Config, models: str) -> Config:
    names = [name.strip() for name in models.split(",")]
    if len(names) > 2 or not all(names):
        raise UsageError(f"--model takes NAME for both phases, or PHASE1,PHASE2, not {models!r}.")
    first = _with(config, "extract", **_connection(names[0], config.extract, config.consolidate))
    return _with(first, "consolidate", **_connection(names[-1], config.consolidate, config.extract))


def _prompted(base: Variant, prompts: Sequence[tuple[Phase, Path]]) -> list[Variant]:
    phases = [phase for phase, _ in prompts]
    found = [replace(base, name="default")] if any(phases.count(phase) == 1 for phase in phases) else []
    for phase, path in prompts:
        config = _with(base.config, phase, prompt=path.expanduser().absolute())
        load_prompt(getattr(config, phase), phase)
        if getattr(config, phase).model != BUILTIN:
            shared = sum(other.stem == path.stem for _, other in prompts) > 1 or path.stem == "default"
            found.append(Variant(str(path) if shared else path.stem, config))
    return found


def choose(
    config: Config, prompts: Sequence[tuple[Phase, Path]], models: Sequence[str], extract_only: bool
) -> list[Variant]:
    bases = [Variant(name, _using(config, name)) for name in dict.fromkeys(models)]
    configured = ",".join(dict.fromkeys((config.extract.model, config.consolidate.model)))
    bases = bases or [Variant(configured, config)]
    if extract_only:
        bases = [replace(base, config=_with(base.config, "consolidate", model=BUILTIN)) for base in bases]
    prompts = list(dict.fromkeys(prompts))
    for phase, path in prompts:
        if all(getattr(base.config, phase).model == BUILTIN for base in bases):
            step = "Drop --extract-only" if extract_only and phase == "consolidate" else "Add --model NAME"
            raise UsageError(f"{path} would not be used: the {phase} model is builtin, which has no prompt. {step}.")
    if prompts:
        return [
            replace(variant, name=f"{variant.name} ({base.name})") if len(bases) > 1 else variant
            for base in bases
            for variant in (base.calls_models and _prompted(base, prompts)) or [replace(base, name="default")]
        ]
    if len(bases) > 1:
        return bases
    rules = _using(config, BUILTIN)
    return [
        *filter(lambda base: base.calls_models, bases),
        Variant(BUILTIN, rules),
        Variant("keep-nothing", rules, keep_nothing),
        Variant("keep-every-turn", rules, keep_every_turn),
    ]
