"""Voting and aggregation: estimators, and their ballots, tallies and weights as functions."""

from .._ensemble.ballots import approval_ballot, cumulative_ballot, plurality_ballot, ranked_ballot
from .._ensemble.tallies import (
    average,
    hard_vote,
    majority,
    median,
    rounded_average,
    soft_vote,
    super_majority,
    tally,
)
from .._ensemble.weights import accuracy_weights, exponential_weights, log_odds_weights
from ._approval import ApprovalVotingClassifier
from ._codes import approval_vote
from ._experts import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor
from ._greedy import greedy_weights
from ._multiview import MultiViewClassifier, MultiViewRegressor
from ._pool import pool_weights
from ._stacking import StackingClassifier, StackingRegressor
from ._views import Views
from ._voting import VotingClassifier, VotingRegressor

__all__ = [
    "ApprovalVotingClassifier",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "MultiViewClassifier",
    "MultiViewRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "Views",
    "VotingClassifier",
    "VotingRegressor",
    "accuracy_weights",
    "approval_ballot",
    "approval_vote",
    "average",
    "cumulative_ballot",
    "exponential_weights",
    "greedy_weights",
    "hard_vote",
    "log_odds_weights",
    "majority",
    "median",
    "plurality_ballot",
    "pool_weights",
    "ranked_ballot",
    "rounded_average",
    "soft_vote",
    "super_majority",
    "tally",
]
