"""The words that the corpus loaders pass over. They are the scorer's own, so a change to the product moves no score."""

import re

COMMON = frozenset(
    """
    a an the this that these those it its me my we our us you your they their them there here is are was were be been
    being am do does did done have has had will would shall should must need needs needed to of in on at by for with
    from as into via through and so then than also too just really very please thanks yes sure right well actually now
    again still already always ever every each all any some remember note told said what which who how use uses used
    using run runs running prefer prefers want wants like keep keeps get gets got go going future user person owner
    project projects repo repository codebase rule policy convention standard set put way thing things time times one
    because since but
    """.split()  # noqa: SIM905
)
TRADE = frozenset(
    """
    test suite unit code file folder directory command script tool package manager install dependency library build
    lint linter format formatter style indent indentation branch name commit message server service port database
    deploy deployment release version answer reply response write language shell environment work comment docstring
    documentation docs log logging error config configuration function method class variable import syntax framework
    runner dev development listen migration change
    """.split()  # noqa: SIM905
)
"""Too frequent in talk about code to show what an entry is about."""


def opening(word: str) -> str:
    """The first letters of a word, which its other forms share."""
    word = re.sub(r"(?<=\w{3})(?:ies|ing|ed|(?<!s)s)$", "", word)
    return re.sub(r"(?<=\w{3})[ey]$", "", re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word))[:6]
