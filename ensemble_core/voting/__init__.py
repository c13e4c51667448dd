"""Voting and aggregation: estimators, and their ballots, tallies and weights as functions.

``__all__`` lists what the top-level package offers too. The functions are public only here.
"""

from ._approval import ApprovalVotingClassifier
from ._ballots import approval_ballot as approval_ballot
from ._ballots import cumulative_ballot as cumulative_ballot
from ._ballots import plurality_ballot as plurality_ballot
from ._ballots import ranked_ballot as ranked_ballot
from ._codes import approval_vote as approval_vote
from ._experts import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor
from ._multiview import MultiViewClassifier, MultiViewRegressor
from ._pool import pool_weights as pool_weights
from ._stacking import StackingClassifier, StackingRegressor
from ._tallies import average as average
from ._tallies import hard_vote as hard_vote
from ._tallies import majority as majority
from ._tallies import median as median
from ._tallies import rounded_average as rounded_average
from ._tallies import soft_vote as soft_vote
from ._tallies import super_majority as super_majority
from ._tallies import tally as tally
from ._views import Views
from ._voting import VotingClassifier, VotingRegressor
from ._weights import accuracy_weights as accuracy_weights
from ._weights import exponential_weights as exponential_weights
from ._weights import log_odds_weights as log_odds_weights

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
]
