"""Errors that reach the person, each with its cause and its fix."""


class NightcapError(Exception):
    """Some work failed. `cause` says what went wrong and where, and `fix` what to do about it."""

    exit_code = 1

    def __init__(self, cause: str = "", fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix

    def __str__(self) -> str:
        return f"{self.cause.removesuffix('.')}. {self.fix}" if self.fix else self.cause


class UsageError(NightcapError):
    """The command line or the config is wrong."""

    exit_code = 2


class NewerFormat(UsageError):
    """A newer Nightcap wrote this home, so nothing in it may be touched."""
