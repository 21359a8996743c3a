"""The commands that show what an agent or a model is handed. Agents wait for some, so they load no application."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli.hook import answer_hook
from pipeline.cli.output import AgentName, Json, emit, say, warn
from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.recall.choice import Recallable, render
from pipeline.recall.context import context as summary
from pipeline.text.clean import plural
from pipeline.text.tokens import count_tokens

OtherHome = Annotated[Path | None, typer.Option(metavar="DIR", help="In place of $NIGHTCAP_HOME.")]
_COLORS = {"user": "green", "pasted": "magenta", "tool": "bright_black"}


def recall(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A question, a task, an error or a topic's name.")],
    cwd: Annotated[Path, typer.Option(metavar="DIR", help="The project to look in, besides global memory.")] = Path(),
    json: Json = False,
) -> None:
    """Print the entries that bear on some text, as a prompt's hook would choose them."""
    lines = Recallable(Home(), str(cwd)).for_prompt(" ".join(text), explicit=True)
    if json:
        return emit({"recall": render(lines), "ids": [line.id for line in lines]})
    if not lines and sys.stdout.isatty():
        warn("No entry is clearly about that. `nightcap list --all WORD` searches every project and state.")
    return print(render(lines), end="")


def context(
    cwd: Annotated[Path, typer.Option(metavar="DIR", help="Where the agent starts.")] = Path(),
    agent: Annotated[AgentName | None, typer.Option(help="Fit it to this agent.")] = None,
    hook: Annotated[AgentName | None, typer.Option(help="Answer this agent's hook call, read from stdin.")] = None,
    home: OtherHome = None,
    json: Json = False,
) -> None:
    """Print what an agent is given at the start of a session."""
    if hook:
        return answer_hook(Home(home), hook)
    text = summary(Home(home), str(cwd), agent)
    return emit({"context": text, "tokens": count_tokens(text)}) if json else print(text, end="")


def mcp(home: OtherHome = None) -> None:
    """Serve `recall` to an agent as a read-only MCP tool, over stdin and stdout."""
    # The SDK is slow to import, and `nightcap --help` loads every command.
    from pipeline.recall.server import server

    server(Home(home)).run()


def _print_digest(document: dict[str, Any]) -> None:
    turns = document["turns"]
    facts = (document["agent"], document["cwd"], turns and f"{turns[0]['at']:%Y-%m-%d}", plural(len(turns), "turn"))
    say(f"{document['id']} ({', '.join(filter(None, facts))})", bold=True)
    if document["skip"]:
        say(f"  Skipped: {document['skip']}.")
    for turn in turns:
        label = "headless" if turn["headless"] else turn["speaker"]
        say(f"  {label:<10}" + turn["text"].replace("\n", "\n" + " " * 12), color=_COLORS.get(turn["speaker"]))
    say()


def digest(
    path: Annotated[Path, typer.Argument(help="A transcript, a folder of them, or an agent's home.")],
    json: Json = False,
) -> None:
    """Show what the model would be sent from these transcripts. Nothing is sent or stored."""
    from pipeline.extract.preview import previews

    failures = []

    def complain(problem: str | NightcapError) -> None:
        failures.append(failed := isinstance(problem, NightcapError))
        warn(f"{'nightcap: ' * failed}{problem}")

    documents = previews(path, Home(), complain)
    if json:
        emit(documents)
    for document in () if json else documents:
        _print_digest(document)
    raise typer.Exit(1 if any(failures) else 0)
