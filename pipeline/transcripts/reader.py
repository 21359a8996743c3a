"""What a transcript format's reader offers. Each agent's `reader.py` implements it."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from pipeline.transcripts.files import File
from pipeline.transcripts.markup import Markup
from pipeline.transcripts.session import Transcript
from pipeline.transcripts.values import Record


class Reader(Protocol):
    MARKUP: Markup
    """What the agent writes into the person's messages."""

    def discover(self, home: str) -> list[Transcript]:
        """The transcripts in a home, found without reading any of them."""

    def transcripts(self, files: Sequence[File]) -> list[Transcript]:
        """The transcripts in these files of its format, wherever they lie."""

    def is_home(self, folder: str) -> bool:
        """Whether the folder is laid out like the agent's home."""

    def claims_record(self, record: Record) -> bool:
        """Whether a JSON record is in its format, and in no other agent's."""

    def claims_file(self, file: File) -> bool:
        """Whether a file with no record to tell by is its own: a database, or an empty or damaged file."""


@runtime_checkable
class CanOptOut(Protocol):
    """A reader whose agent has a setting that keeps its sessions out of any memory."""

    def opt_out_setting(self, home: str) -> str | None:
        """The setting and its file, if it is in force."""


@runtime_checkable
class CanHide(Protocol):
    """A reader whose agent has a setting that puts its sessions where they cannot all be found."""

    def blind_spot(self, home: str) -> tuple[str, str] | None:
        """The cause and the fix, if it is in force."""
