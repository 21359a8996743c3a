"""Finds the commands that entries tell an agent to run, so that running one counts as use of its entry.

It errs towards no: a miss leaves an entry to its citations, while a false match keeps a dead rule for ever.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from pipeline.memory.entry import Entry
from pipeline.text.shell import is_run_of, runs, simple_commands

Command = tuple[str, ...]

_TOKEN = re.compile(r"`[^`]{1,300}`|[,;:.!?()](?!\S)|[(，。；：、]|[./~@-]{0,3}\w(?:[\w./~=@+:'-]{0,200}[\w/])?", re.A)
_UNSPACED_CUE = re.compile("(不要|不用|别|別|勿|禁止|而不是)|(用|运行|执行)")
_UNSPACED_DENIAL = re.compile("[^`，。、,]{0,8}(?:ではなく|じゃなく|ない|ません|禁止)")
_PLACEHOLDER = re.compile(r"<[\w -]+>")
# Every session runs these, whatever its memory says.
_EVERYDAY = ("cat", "cd", "echo", "export", "find", "git", "grep", "head", "ls", "sed", "source", "tail", "test")
_LONGEST = 2000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SENTENCE_ENDS, _CLAUSE_ENDS = _words(". ; ! ? 。 ；"), _words(", : ( ) ， ： 、 but so")
_CUES = _words("use uses using run runs with via through prefer call")
_DENIALS = _words("no not never don't dont doesn't avoid stop than without can't cannot won't mustn't shouldn't")
_CONDITIONS = _words("before after when whenever if unless until from replaces replaced because since")
# "Never push without `make check`" asks for it.
_TURNS = _words("without forget until before")
_FAULTS = _words("fails failed fail hangs breaks broke crashes errors times broken forbidden banned deprecated")
_NOT_OF_A_COMMAND = (
    _CUES | _DENIALS | _CONDITIONS | _words("a an and as at but by first for here in instead of on or to")
)


def _command(words: Iterable[str]) -> Command:
    """Up to its first placeholder, since what stands there differs each time."""
    return tuple(
        word.removeprefix("./") for word in takewhile(lambda word: not re.search(r"[<{$*…]|\.\.\.", word), words)
    )


def _may_be_of_a_command(token: str) -> bool:
    return token not in _NOT_OF_A_COMMAND and bool(re.match(r"[./~@-]*\w", token))


def _is_faulted(following: list[str]) -> bool:
    """Whether the words after a command say that it does not work, or is not allowed."""
    clause = list(takewhile(lambda word: word[0].isalpha() and word not in _CONDITIONS, following))
    denied = clause[:1] in (["is"], ["does"], ["must"], ["should"]) and bool(_DENIALS & set(clause[1:2]))
    return denied or bool(_FAULTS & set(clause)) or clause[:1] in (["doesn't"], ["won't"], ["can't"])


def _in_english(text: str) -> str:
    """Chinese and Japanese cues as the English ones. Japanese puts its denial after the command."""
    text = re.sub(rf"(`[^`]{{1,300}}`|\b\w+\b)(?={_UNSPACED_DENIAL.pattern})", r" not \1 ; ", text, flags=re.A)
    return _UNSPACED_CUE.sub(lambda match: " not " if match[1] else " use ", text).replace("’", "'")


def mentions(text: str) -> Iterator[tuple[Command, bool]]:
    """Each command in an entry's text, and whether the text asks for it."""
    tokens = _TOKEN.findall(text if text.isascii() else _in_english(text))
    lowered = [token.lower() for token in tokens]
    denied = conditional = False
    for place, (token, word, before) in enumerate(zip(tokens, lowered, ["", *lowered], strict=False)):
        if word in _SENTENCE_ENDS:
            denied = conditional = False
        elif word in _CLAUSE_ENDS:
            # A list after "never" is all forbidden, until a new verb begins.
            conditional, denied = False, denied and word != ")" and not _CUES & set(lowered[place + 1 : place + 3])
        elif denied and word in _TURNS:
            denied = False
        elif word in _DENIALS or (before, word) == ("instead", "of"):
            denied = True
        elif word in _CONDITIONS:
            conditional = True
        elif token.startswith("`"):
            asked = not (denied or conditional or _is_faulted(lowered[place + 1 : place + 4]))
            yield from ((_command(words), asked) for _, _, words in simple_commands(_PLACEHOLDER.sub("…", token[1:-1])))
        elif before in _CUES:
            yield _command(takewhile(_may_be_of_a_command, tokens[place : place + 6])), not (denied or conditional)


def _program(command: Command) -> str:
    return command[0].rpartition("/")[2]


def prescribed(text: str) -> Iterator[tuple[Command, list[Command]]]:
    """Each command that an entry's text asks for, with those that it bars."""
    found = [(command, asked) for command, asked in mentions(text) if command]
    for command, asked in found:
        if asked and not (command[0] in _EVERYDAY and (len(command) == 1 or command[0] == "cd")):
            # "Use `git push`, never `git push --force`"; but the mended form of what failed is still asked for.
            yield command, [other for other, wanted in found if not wanted and not is_run_of(command, other)]


class Prescriptions:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_program: dict[str, list[tuple[str, Command, list[Command]]]] = {}
        for entry in entries:
            for command, barred in prescribed(entry.text):
                self._by_program.setdefault(_program(command), []).append((entry.id, command, barred))

    def followed_by(self, line: str) -> set[str]:
        """The ids of the entries that a shell line obeys."""
        return {
            id_
            for run in (runs(line[:_LONGEST]) if any(program in line for program in self._by_program) else ())
            for id_, command, barred in self._by_program.get(_program(run), ())
            if is_run_of(run, command) and not any(is_run_of(run, other) for other in barred)
        }
