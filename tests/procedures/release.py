"""One procedure, for the tests of its whole life."""

STEPS = [
    "Bump the version in `pyproject.toml`.",
    "Run `make changelog`.",
    "Tag the commit with `git tag`.",
    "Run `make publish`, but never on a Friday.",
]


def numbered(steps, title="To cut a release:"):
    return "\n".join([title, *(f"{number}. {step}" for number, step in enumerate(steps, 1))])


RELEASE = numbered(STEPS)
SIGNING = "Sign the build with `cosign sign`."
SIGNED = numbered([*STEPS[:2], SIGNING, STEPS[3]])
RESTORE = numbered(["Stop the workers.", "Run `make changelog`.", "Load the dump."], "To restore a backup:")
