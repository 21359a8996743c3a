"""`nightcap init`: choose a provider, try it, and save the choice."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import tomlkit
import typer
from pydantic import ValidationError

from pipeline.agents import agent_variables
from pipeline.cli.output import Json, emit, say
from pipeline.config import BUILTIN, Config, ModelConfig, load_config, load_keys
from pipeline.errors import NightcapError, UsageError
from pipeline.health.sources import check_sources
from pipeline.health.trial import FailedTrial, try_as_a_timer
from pipeline.home.paths import Home, write_file
from pipeline.models.base import ModelError, Phase
from pipeline.models.catalog import UNKNOWN_PRICES, billed_as, prices
from pipeline.models.choice import MODEL_KEYS, Choice, Provider, destination, installed, key_variable, model_variables
from pipeline.models.endpoint import is_cli
from pipeline.schedule.environment import network_variables, save_private, timer_variables
from pipeline.text.clean import decode

_MENU = {
    Provider.OPENAI: "OpenAI with an API key: gpt-5.4-mini, then gpt-5.4",
    Provider.CODEX: "Your Codex login, with no key",
    Provider.CLAUDE: "Your Claude Code login, with no key",
    Provider.LOCAL: "An OpenAI-compatible server, such as llama.cpp or vLLM",
    Provider.LITELLM: "Any model that litellm knows, such as anthropic/claude-sonnet-5-5 or ollama/qwen3",
    Provider.BUILTIN: "No model: a few rules that find less, and send nothing anywhere",
}
_SENT: dict[Phase, str] = {
    "extract": "digests of idle sessions (what you typed, the agent's answers, commands and errors; secrets removed)",
    "consolidate": "new memories and the related entries of MEMORY.md",
}
_PROVED: dict[Phase, str] = {"extract": "answers in the JSON asked for", "consolidate": "calls tools"}


def _ask_provider() -> Provider:
    offered = list(filter(installed, _MENU))
    for number, provider in enumerate(offered, 1):
        say(f"{number}. {provider:8} {_MENU[provider]}")
    answers = {key: provider for number, provider in enumerate(offered, 1) for key in (str(number), provider.value)}
    while (answer := typer.prompt("Which should read your sessions?", prompt_suffix=" ").strip()) not in answers:
        say(f"Type a number from 1 to {len(offered)}.")
    return answers[answer]


def _ask_details(choice: Choice) -> Choice:
    if choice.provider == Provider.LOCAL and not choice.api_base:
        choice = replace(choice, api_base=typer.prompt("The server's address", "http://127.0.0.1:8080/v1").strip())
    if choice.provider in (Provider.LOCAL, Provider.LITELLM) and not choice.model:
        model = typer.prompt("The model that reads sessions (a small one will do)").strip()
        editor = choice.consolidate_model or typer.prompt("The model that edits memory (it needs tools)", model).strip()
        choice = replace(choice, model=model, consolidate_model=editor)
    return choice


def _edited(home: Home, choice: Choice) -> tuple[str, dict[Phase, ModelConfig], Config]:
    """The config file's new text and what it means. Comments and other settings stay."""
    document = tomlkit.parse(decode(home.config.read_bytes()) if home.config.exists() else "")
    for phase in _SENT:
        table, settings = document.setdefault(phase, tomlkit.table()), choice.settings(phase)
        if any(table.get(key) != settings.get(key) for key in ("model", "api_base")):
            for key in MODEL_KEYS:
                table.pop(key, None)
        table.update(settings)
    try:
        config = Config.model_validate(document.unwrap(), context=home.root)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(
            f"--{str(problem['loc'][-1]).replace('_', '-')}: {problem['msg']}", "Give another value."
        ) from None
    return tomlkit.dumps(document), {"extract": config.extract, "consolidate": config.consolidate}, config


def _consequences(models: dict[Phase, ModelConfig], config: Config) -> Iterator[str]:
    """What will be sent where, and what it may cost."""
    for number, (phase, chosen) in enumerate(models.items(), 1):
        place = destination(chosen)
        sent = f"sends {_SENT[phase]} to {place}" if place else "sends nothing anywhere"
        yield f"Phase {number} ({chosen.model}) {sent}."
        if is_cli(chosen) and billed_as(chosen):
            yield "  That account is used with an API key, so it is billed by the token, and counts towards the budget."
        if place and prices(chosen) == UNKNOWN_PRICES:
            yield (
                f"  Its price is not known, so a million tokens count as ${UNKNOWN_PRICES[0]:g} in and "
                f"${UNKNOWN_PRICES[1]:g} out. Set base_model, or its prices, under [{phase}] in config.toml."
            )
    if any(map(destination, models.values())):
        yield f"A day's calls stop at ${config.budget.daily_usd:.2f} or {config.budget.daily_tokens:,} tokens."


def _ask_keys(models: list[ModelConfig]) -> None:
    for variable in dict.fromkeys(filter(None, map(key_variable, models))):
        if os.environ.get(variable):
            key = typer.prompt(f"{variable} (Enter keeps the one that is set)", "", hide_input=True, show_default=False)
        else:
            key = typer.prompt(variable, hide_input=True)
        os.environ[variable] = key.strip() or os.environ.get(variable, "")


def _called(models: dict[Phase, ModelConfig]) -> list[Phase]:
    return [phase for phase, chosen in models.items() if chosen.model != BUILTIN]


def _offer_builtin(failure: FailedTrial, reader: ModelConfig, asking: bool) -> None:
    """Raises, unless only Phase 2 failed its trial and the person takes the built-in rules for it."""
    advice = "To save without a trial, add --no-check."
    if failure.phase == "consolidate" and reader.model != BUILTIN:
        offer = f"{reader.model} can still read your sessions, and the built-in rules can file what it finds."
        advice = f"{offer} For that, add --consolidate-model {BUILTIN}."
        if asking and typer.confirm(f"{failure}\n{offer} Save that?", default=True):
            return
    raise NightcapError(failure.cause, f"{failure.fix}\nNothing was saved. {advice}") from failure


def _save(home: Home, text: str, variables: dict[str, str]) -> None:
    home.prepare()
    save_private(home, variables)
    # A config that is a link into the person's dotfiles stays one.
    write_file(home.config.resolve(), text.encode())


def init(
    provider: Annotated[Provider | None, typer.Option(help="Who runs the models.")] = None,
    model: Annotated[str | None, typer.Option(help="The model for both phases.")] = None,
    consolidate_model: Annotated[
        str | None, typer.Option(help="Another model for Phase 2, which edits memory.")
    ] = None,
    api_base: Annotated[str | None, typer.Option(help="The server's address, often ending in /v1.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The environment variable that holds the key.")] = None,
    context_tokens: Annotated[int | None, typer.Option(help="The model's window, if it is not a known one.")] = None,
    base_model: Annotated[
        str | None, typer.Option(help="The known model behind a deployment's name, such as azure/gpt-5.4.")
    ] = None,
    check: Annotated[bool, typer.Option(help="Try both models before saving.")] = True,
    as_json: Json = False,
) -> None:
    """Choose the models that read your sessions, try them, and save the choice."""
    home = Home()
    load_config(home)
    load_keys(home)
    asking = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    tell = (lambda text: None) if as_json else say
    if not provider and (model or api_base):
        provider = Provider.LOCAL if api_base and "/" not in (model or "") else Provider.LITELLM
    if not provider and not asking:
        raise UsageError("There is no terminal to ask in", f"Pass --provider with one of: {', '.join(_MENU)}.")
    provider = provider or _ask_provider()
    choice = Choice(provider, model, consolidate_model, api_base, api_key_env, context_tokens, base_model)
    choice = _ask_details(choice) if asking else choice
    text, models, config = _edited(home, choice)

    for line in _consequences(models, config):
        tell(line)
    if _called(models) and asking and not typer.confirm("Go on?", default=True):
        raise NightcapError("Nothing was saved.")
    try:
        if asking:
            _ask_keys(list(models.values()))
        variables = model_variables(list(models.values())) | agent_variables() | network_variables()
    except ModelError as error:
        raise UsageError(error.cause, f"{error.fix}\nNothing was saved.") from error
    if check and _called(models):
        try:
            try_as_a_timer(home, config, _called(models), timer_variables(home), variables)
        except FailedTrial as failure:
            _offer_builtin(failure, models["extract"], asking)
            text, models, config = _edited(home, replace(choice, consolidate_model=BUILTIN))
        for phase in _called(models):
            tell(f"Tried {models[phase].model} as a timer would: it {_PROVED[phase]}.")

    _save(home, text, variables)
    tell(f"Saved {home.config}.")
    if variables:
        tell(f"Saved {', '.join(variables)} in {home.env}, which only you can read, for runs from a timer.")
    missing = sorted({name for name in map(key_variable, models.values()) if name and name not in variables})
    for name in missing:
        tell(f"{name} is not set. Add it to {home.env} before the first run.")
    for found in check_sources(home, config):
        if found.state != "ok":
            tell(f"Sessions may be missed: {found.detail.rstrip('.')}. {found.fix}")
    tell("Next: `nightcap run --dry-run` shows what is due and what it would cost.")
    if as_json:
        phases = {phase: {"model": chosen.model, "sends_to": destination(chosen)} for phase, chosen in models.items()}
        emit(phases | {"config": home.config, "checked": check, "saved": list(variables), "missing": missing})
