"""The table of losses agrees with the engine."""

from ensemble_core._native._losses import KINDS
from ensemble_core.boosting._driver import LOSSES


def test_every_compiled_loss_has_its_row():
    assert LOSSES.keys() == KINDS.keys()
