"""What `replay`, `eval` and the command's flags change about a run."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.config import ModelConfig
from pipeline.transcripts.session import Transcript

# Most runs find nothing due, and need not wait for these.
if TYPE_CHECKING:
    from pipeline.extract.asking import Deferral
    from pipeline.extract.candidates import Extractor
    from pipeline.models.base import Model
    from pipeline.models.meter import Meter


@dataclass(frozen=True, slots=True)
class Options:
    transcripts: Sequence[Transcript] | None = None
    """In place of the configured sources."""
    by_hand: Collection[str] = ()
    batch: bool = False
    open_model: "Callable[[ModelConfig], Model] | None" = None
    extractor: "Extractor | None" = None
    defer: "Deferral | None" = None
    meter: "Meter | None" = None
