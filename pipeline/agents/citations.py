"""Finds the entries that an agent cited, in any agent's form."""

import re

from pipeline.agents import NAMES, agent_named, copier_of
from pipeline.memory.markdown import ID

# A whole tag, with authority and date, is a copy of the summary and no citation.
_PLAIN = rf"\[{ID}(?:[,;] ?{ID}| {ID})*\]"
_CITATION = re.compile("|".join(filter(None, (*(agent_named(name).CITATION for name in NAMES), _PLAIN))), re.S)
SKILL_MARK = "`nightcap export --skills` from "
"""Stands before the entry's id at the end of a skill, so it shows that the skill was loaded, in any agent's way."""


def skills_in(text: str) -> list[str]:
    return re.findall(f"{SKILL_MARK}({ID})", text) if SKILL_MARK in text else []


def ids_in_file_names(text: str) -> set[str]:
    """The entries whose copies in an agent's own memory folder a command or a citation names."""
    if "nightcap-" not in text:
        return set()
    return {id_ for name in NAMES if (copier := copier_of(name)) for id_ in copier.ids_in(text)}


def citations_in(reply: str) -> set[str]:
    """The ids that one of the assistant's replies cites."""
    if "m:" not in reply and "nightcap-" not in reply:
        return set()
    cited = " ".join(_CITATION.findall(reply))
    return set(re.findall(rf"\b{ID}\b", cited)) | ids_in_file_names(cited)
