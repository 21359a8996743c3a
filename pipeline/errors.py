"""Errors that reach the person as one sentence: the cause, the file and the next step."""


class NightcapError(Exception):
    """Some work failed."""

    exit_code = 1


class UsageError(NightcapError):
    """The command line or the config is wrong."""

    exit_code = 2


class NewerFormat(UsageError):
    """A newer Nightcap wrote this home, so nothing in it may be touched."""
