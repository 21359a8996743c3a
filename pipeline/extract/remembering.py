"""Joins the person's "remember this" with the `remember` call that their agent made for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.grounding import ground
from pipeline.extract.lessons.commands import steps_of
from pipeline.memory.entry import Entry
from pipeline.memory.review import link_to
from pipeline.text.terms import terms
from pipeline.transcripts.session import Turn

_ASKS = re.compile(
    r"^\W*(?:[\w']+\W+){0,3}?(?<!\bi )(?<!\bdo you )(?:remember|memori[sz]e|don'?t forget|keep in mind|make a note)\b"
    r"|\bremember (?:this|that|it)\W*$|\b(?:to|in) (?:your )?memory\b"
    r"|merk dir|recuerda|lembre|retiens|souviens-toi|запомни|记住|記住|覚えて|기억해",
    re.I,
)


def _proposed(turn: Turn) -> Iterator[str]:
    """What the call asked Nightcap to remember."""
    if "remember" in (turn.command or ""):
        for step in steps_of(turn):
            if "remember" in step.words and any(word.endswith("nightcap") for word in step.words):
                yield max(step.words[step.words.index("remember") :], key=lambda word: (" " in word, len(word)))


def _requests(unread: UnreadSession) -> Iterator[tuple[Turn, str]]:
    """Each typed turn that asks to remember something, with each text that the agent then proposed."""
    typed = None
    for turn in unread.turns:
        typed = turn if turn.speaker == "user" else typed
        for text in _proposed(turn) if typed and turn.speaker == "tool" and not turn.failed else ():
            if typed and any(map(_ASKS.search, unread.typed(typed))):
                yield typed, text


def _own_words(turn: Turn, proposed: str, unread: UnreadSession, trust_headless: bool) -> list[Entry]:
    """The agent's wording if the person's bears it out, or else the person's sentence that it stands for."""
    sentence = max(unread.typed(turn), key=lambda said: (len(terms(said) & terms(proposed)), bool(_ASKS.search(said))))
    texts = [proposed, *[sentence] * (2 * len(terms(sentence) & terms(proposed)) >= max(2, len(terms(sentence))))]
    tried = [Candidate(quote=sentence, text=text, kind="convention", scope="project") for text in texts]
    return [raw for raw in ground(tried, unread, trust_headless).raws if raw.authority == "stated"][:1]


def with_requests(raws: Sequence[Entry], unread: UnreadSession, trust_headless: bool) -> list[Entry]:
    """The raw memories, and one for each request that Phase 1 passed over. Each is linked to the agent's proposal."""
    found = {raw.id: raw for raw in raws}
    for turn, proposed in _requests(unread):
        said = [raw for raw in raws if raw.evidence[0].turn == turn.key and raw.authority == "stated"]
        said = [raw for raw in said if raw.state == "active" and terms(raw.text) & terms(proposed)]
        for raw in said or _own_words(turn, proposed, unread, trust_headless):
            known = found.get(raw.id)
            raw = known if known and (known.authority, known.state) == ("stated", "active") else raw
            found[raw.id] = replace(raw, aliases=(*raw.aliases, link_to(proposed)))
    return list(found.values())
