"""`nightcap init`: choose a provider, try it, and save the choice."""

import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.cli.output import Json, at_a_terminal, say, tell
from pipeline.config import BUILTIN, Config, ModelConfig
from pipeline.errors import NightcapError, UsageError
from pipeline.models.base import Phase
from pipeline.models.catalog import UNKNOWN_PRICES, billed_as, prices
from pipeline.models.choice import Choice, Provider, destination, installed, key_variable
from pipeline.models.endpoint import is_cli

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


def _consequences(config: Config) -> Iterator[str]:
    """What will be sent where, and what it may cost."""
    models = config.models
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


def init(
    provider: Annotated[Provider | None, typer.Option(help="Who runs the models.")] = None,
    model: Annotated[str | None, typer.Option(help="The model that reads sessions and edits memory.")] = None,
    consolidate_model: Annotated[str | None, typer.Option(help="Another model, for editing memory.")] = None,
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
    app, asking = App(), at_a_terminal() and not as_json
    if not provider and (model or api_base):
        provider = Provider.LOCAL if api_base and "/" not in (model or "") else Provider.LITELLM
    if not provider and not asking:
        raise UsageError("There is no terminal to ask in", f"Pass --provider with one of: {', '.join(_MENU)}.")
    choice = Choice(
        provider or _ask_provider(), model, consolidate_model, api_base, api_key_env, context_tokens, base_model
    )

    def agree(config: Config) -> None:
        if not as_json:
            say(*_consequences(config))
        if asking and any(map(destination, config.models.values())) and not typer.confirm("Go on?", default=True):
            raise NightcapError("Nothing was saved.")
        _ask_keys(list(config.models.values()) if asking else [])

    def do_without(failure: NightcapError, offer: str) -> bool:
        return asking and typer.confirm(f"{failure}\n{offer} Save that?", default=True)

    done = app.init(
        **asdict(_ask_details(choice) if asking else choice), check=check, agree=agree, do_without=do_without
    )
    tried = [(phase, chosen.model) for phase, chosen in done.models.items() if check and chosen.model != BUILTIN]
    lines = [f"Tried {name} as a timer would: it {_PROVED[phase]}." for phase, name in tried]
    lines.append(f"Saved {done.config}.")
    if done.saved:
        lines.append(
            f"Saved {', '.join(done.saved)} in {app.home.env}, which only you can read, for runs from a timer."
        )
    lines += [f"{name} is not set. Add it to {app.home.env} before the first run." for name in done.missing]
    lines += [f"Sessions may be missed: {found.detail.rstrip('.')}. {found.fix}" for found in done.doubts]
    tell(done, as_json, [*lines, "Next: `nightcap run --dry-run` shows what is due and what it would cost."])
