"""The values of ``voting`` and ``aggregate``: what each member casts, and how that is read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._ensemble.ballots import approval_ballot, cumulative_ballot, plurality_ballot, ranked_ballot
from .._ensemble.members import Voter
from .._ensemble.tallies import average, median
from .._utils.typing import Floats


class VotingRule(NamedTuple):
    """One way to vote on classes."""

    ballot: Callable[[Voter, Any], Floats]
    # What a member must have beside ``predict``, in words, then the methods that provide it.
    needs: tuple[str, ...] = ()
    # The most points that one ballot gives a class, by the number of classes.
    most: Callable[[int], float] = lambda n_classes: 1.0
    elects_mean: bool = False  # the class nearest to the mean label wins, and not the leader
    gives_probabilities: bool = False

    @property
    def casts_labels(self) -> bool:
        """Whether the compiled count can stand in for the ballots."""
        return self.ballot is _label


def _label(voter: Voter, X: Any) -> Floats:
    return plurality_ballot(voter.predict(X), np.arange(voter.n_classes))


PROBABILITIES = ("probabilities", "predict_proba")

VOTING_RULES = {
    "hard": VotingRule(_label),
    "soft": VotingRule(
        lambda voter, X: cumulative_ballot(voter.predict_proba(X)),
        PROBABILITIES,
        gives_probabilities=True,
    ),
    "approval": VotingRule(lambda voter, X: approval_ballot(voter.predict_proba(X)), PROBABILITIES),
    "ranked": VotingRule(
        lambda voter, X: ranked_ballot(voter.preferences(X)),
        ("way to rank the classes", "predict_proba", "decision_function"),
        most=lambda n_classes: n_classes - 1,
    ),
    "average": VotingRule(_label, elects_mean=True),
}
AGGREGATES = {"mean": average, "median": median}
