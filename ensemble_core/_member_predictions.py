"""Question the members of any fitted ensemble, ours or scikit-learn's, one by one."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from ._data import read_labels, read_targets
from ._data.containers import count_rows, take_columns
from ._ensemble.member_store import as_voter
from ._ensemble.members import Voter, locate, predict_values
from ._utils.typing import Floats
from .voting import ApprovalVotingClassifier
from .voting._mixture import BaseMixture
from .voting._named import is_dropped
from .voting._vote import BaseVote, Source


def ask(source: Source, question: Callable[[Any], ArrayLike], shape: tuple[int, ...] = ()) -> Any:
    """Question a member, which may know no column names though its ensemble does."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has feature names, but")
        return source.ask(question, shape)


class MemberPredictions(NamedTuple):
    """An ensemble's members and their inputs. ``classes`` is None for regression."""

    ensemble: Any
    X: Any
    y: NDArray[Any]
    classes: NDArray[Any] | None

    def sources(self) -> Iterator[Source]:
        """Give each member the input that it was fitted on."""
        if isinstance(self.ensemble, BaseVote):
            yield from self.ensemble._sources(self.X)
            return
        has_columns = hasattr(self.ensemble, "n_features_in_")  # a bag of texts has none
        every = [None] * len(self.ensemble.estimators_)
        for columns in getattr(self.ensemble, "estimators_features_", every):
            yield Source(take_columns(self.X, columns) if has_columns else self.X)

    def voters(self) -> Iterator[Voter]:
        """Align each member to the ensemble's classes."""
        assert self.classes is not None
        stored = getattr(self.ensemble, "_member_codes", None)
        for index, model in enumerate(self.ensemble.estimators_):
            if not is_classifier(model) or (stored is not None and stored[index] is None):
                raise ValueError(
                    f"Member 'estimators_[{index}]' does not predict the ensemble's classes."
                )
            yield as_voter((model, None if stored is None else stored[index]), self.classes, index)

    def predictions(self) -> Iterator[tuple[NDArray[Any], NDArray[np.bool_]]]:
        """Give each member's values or class codes, and the rows that it has the input for."""
        if self.classes is None:
            members = enumerate(self.ensemble.estimators_)
            questions: Any = (partial(predict_values, f"estimators_[{i}]", m) for i, m in members)
        else:
            questions = (voter.predict for voter in self.voters())
        for question, source in zip(questions, self.sources(), strict=True):
            yield ask(source, question), self.has_rows(source)

    def has_rows(self, source: Source) -> NDArray[np.bool_]:
        """Mark the rows that a member can predict."""
        return np.ones(len(self.y), dtype=bool) if source.present is None else source.present

    def weights(self) -> Floats:
        """Give each member's weight in each row, members by rows."""
        count = len(self.ensemble.estimators_)
        weights = np.ones(count)
        if isinstance(self.ensemble, BaseMixture):
            weights = self.ensemble.gate_weights(self.X).T
        elif isinstance(self.ensemble, BaseVote):
            weights, silent = self.ensemble._row_weights(list(self.sources()))
            if silent is not None and silent.any():
                raise ValueError(f"Every view is missing in row {silent.argmax()}.")
        elif getattr(self.ensemble, "weights", None) is not None:  # scikit-learn's votes
            used = [not is_dropped(member) for _, member in self.ensemble.estimators]
            weights = np.asarray(self.ensemble.weights, dtype=np.float64)[used]
        weights = (weights / weights.sum(axis=0)).reshape(count, -1)
        return np.broadcast_to(weights, (count, len(self.y)))


def member_predictions(ensemble: Any, X: Any, y: Any, caller: str) -> MemberPredictions:
    """Check that the members each predict y, or tell the user of ``caller`` why not."""
    check_is_fitted(ensemble)
    members = getattr(ensemble, "estimators_", None)
    same_task = is_classifier(ensemble) or is_regressor(ensemble)
    if (
        members is None
        or getattr(members, "ndim", 1) > 1
        or not same_task
        or isinstance(ensemble, ApprovalVotingClassifier)
    ):
        raise TypeError(
            f"{caller} needs an ensemble whose estimators_ each predict y, such as a vote, a "
            f"forest or bagging. {type(ensemble).__name__} is not one."
        )
    if is_classifier(ensemble):
        classes = np.asarray(ensemble.classes_)
        codes, (labels,) = read_labels(y, owner=caller)
        truth: NDArray[Any] = locate(labels, classes, "y")[codes[:, 0]]
    else:
        classes, truth = None, read_targets(y, owner=caller)[:, 0]
    if count_rows(X) != len(truth):
        raise ValueError(f"X has {count_rows(X)} rows, but y has {len(truth)}.")
    if not isinstance(ensemble, BaseVote):
        ensemble.predict(X)  # members may read columns by position, so the ensemble checks them
    return MemberPredictions(ensemble, X, truth, classes)
