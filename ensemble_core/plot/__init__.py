"""Pictures of fitted ensembles. They need matplotlib, which the ``plot`` extra installs.

Each function draws on ``ax``, or on a new pyplot figure if there is none, and returns the axes.
"""

from ._agreement import vote_agreement
from ._curves import learning_curve
from ._importances import importances

__all__ = ["importances", "learning_curve", "vote_agreement"]
