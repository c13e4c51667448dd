"""Other libraries' fitted models as ours. What would not predict the same is refused."""

from ._from_model import from_model

__all__ = ["from_model"]
