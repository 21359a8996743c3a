"""What a transcript format's reader offers."""

from typing import Protocol

from pipeline.transcripts.session import Transcript


class Reader(Protocol):
    def discover(self, home: str) -> list[Transcript]:
        """The transcripts under a folder, found without reading any of them."""
