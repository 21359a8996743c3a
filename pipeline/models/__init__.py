"""Model back ends behind one interface, and the budget that every call passes through.

The provider libraries take seconds to import, so each back end imports its own at the first call.
"""

from pipeline.config import ModelConfig
from pipeline.models.base import Model
from pipeline.models.endpoint import is_cli, is_compatible


def open_model(config: ModelConfig) -> Model:
    """The back end for a config's model. It makes one attempt a call: `Meter.wrap` adds retries and the budget."""
    if is_cli(config):
        from pipeline.models.programs.model import ProgramModel

        return ProgramModel(config)
    if is_compatible(config):
        from pipeline.models.compatible import CompatibleModel

        return CompatibleModel(config)
    from pipeline.models.hosted import HostedModel

    return HostedModel(config)
