"""Reads a command line as a shell would, and tells whether it runs a given command. The hooks import this module."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Language, Node

Words = tuple[str, ...]
Simple = tuple[str, Words, Words]
"""One program's part of a line: what joins it to the one before, its words as written, and its words as read."""

_COMMANDS = ("command", "declaration_command", "unset_command")
_JOINTS = ("&&", "||", "|", "|&", ";", "&")
_QUOTED = re.compile(r"""\$?'([^']*)'?|"((?:\\.|[^"\\])*+)"?|\\(\W|\A)""", re.S)
_VARIABLE = re.compile(r"\w+=")
_WRAPPERS = ("command", "doas", "env", "exec", "nice", "nohup", "stdbuf", "sudo", "time", "timeout", "xargs")
_SHELLS = ("bash", "dash", "ksh", "sh", "zsh")
_DEEPEST, _LONGEST_GROUP = 3, 6


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _read(word: str) -> str:
    def inside(quoted: re.Match[str]) -> str:
        return quoted[1] or quoted[3] or re.sub(r'\\(["\\$`])', r"\1", quoted[2] or "")

    return _QUOTED.sub(inside, word).removeprefix("\\")


def _written(command: "Node") -> Words:
    parts = [part for part in command.children if not part.type.endswith("redirect")]
    # The grammar gives the words after a redirection to the redirection, which stands above the whole pipe or list.
    holder = command
    while holder.parent and holder.parent.type in ("list", "pipeline") and not holder.next_sibling:
        holder = holder.parent
    if holder.parent and holder.parent.type == "redirected_statement" and not holder.prev_sibling:
        for redirect in holder.parent.children_by_field_name("redirect"):
            parts += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
    # A line that was cut short ends inside a quotation.
    parts += [rest] if (rest := command.next_sibling) and rest.is_error and not rest.next_sibling else []
    return tuple(part.text.decode(errors="replace") for part in parts if part.text)


@lru_cache(maxsize=4096)
def simple_commands(line: str, nested: bool = True) -> tuple[Simple, ...]:
    """In order; with `nested`, those inside `$(...)` too. Redirections, and what cannot be parsed, are left out."""
    from tree_sitter import Parser

    found: list[Simple] = []
    joint, waiting = "", [Parser(_bash()).parse(line.encode(errors="replace")).root_node]
    while waiting:
        node = waiting.pop()
        if node.type in _JOINTS:
            joint = node.type
        elif node.type in _COMMANDS and (written := _written(node)):
            found.append((joint or "\n" * bool(found), written, tuple(map(_read, written))))
            joint = ""
        if nested or node.type not in (*_COMMANDS, "heredoc_body"):
            waiting += reversed(node.children)
    return tuple(found)


def _unwrapped(words: Words, depth: int) -> Iterator[Words]:
    yield words
    program, rest = words[0].rpartition("/")[2], words[1:]
    if _VARIABLE.match(words[0]) and rest:
        yield from _unwrapped(rest, depth)
    elif program in _WRAPPERS and depth and "-v" not in rest[:1]:
        # A word after one of the wrapper's flags is that flag's value, or else the program.
        for place, word in enumerate(rest):
            if not word.startswith("-") and not word[:1].isdigit():
                yield from _unwrapped(rest[place:], depth - 1)
                if not (place and rest[place - 1].startswith("-")):
                    break
    elif program in _SHELLS and depth:
        script = next((text for flag, text in pairwise(rest) if re.fullmatch(r"-\w*c", flag)), "")
        yield from runs(script, depth - 1)
    elif program == "eval" and depth:
        yield from runs(" ".join(rest), depth - 1)


def runs(line: str, depth: int = _DEEPEST) -> Iterator[Words]:
    """Each command that the line runs, with and without the variables, wrappers and `sh -c` around it."""
    for _, _, words in simple_commands(line):
        yield from _unwrapped(words[:200], depth)


def flags_of(words: Sequence[str]) -> set[str]:
    """`-rf` is `-r` and `-f`, and so is `--force`, which nearly every program shortens that way."""
    flags = {word.partition("=")[0] for word in words if word.startswith("-")}
    # `-delete` and `-exec` are words.
    groups = {flag for flag in flags if flag[1:].isalpha() and len(set(flag)) == len(flag) <= _LONGEST_GROUP}
    letters = {f"-{letter}" for flag in groups for letter in flag[1:]}
    return {"-f" if flag == "--force" else flag for flag in flags - groups} | letters


def is_run_of(run: Words, command: Words) -> bool:
    """The same program and subcommand, its other words in their order, and each of its flags in any place."""
    if run[0].rpartition("/")[2] != command[0].rpartition("/")[2] or not flags_of(command) <= flags_of(run):
        return False
    settings = {word for word in command if word.startswith("-") and "=" in word}
    wanted = [word.removeprefix("./") for word in command[1:] if not word.startswith("-")]
    # Before the subcommand there may be only flags and their values.
    first, strayed = wanted[:1] == list(command[1:2]), False
    for before, word in pairwise(run):
        # In `gh pr list --search merge`, the last word is only a flag's value.
        is_value = strayed and re.fullmatch(r"--[\w-]+", before) and before not in (*command, "--force")
        if wanted and word.removeprefix("./") == wanted[0] and not is_value:
            del wanted[0]
            first = False
        elif not (word.startswith("-") or before.startswith("-")):
            if first:
                break
            strayed = True
    return not wanted and settings <= set(run)
