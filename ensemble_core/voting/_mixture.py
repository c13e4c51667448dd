"""Expectation-maximisation of experts and their gate, for any likelihood."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.base import MetaEstimatorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import fit_method
from .._data import lift_small_weights, note_layout, read_weights, records_as_table, warn
from .._data.containers import take_rows
from .._ensemble.members import (
    Voter,
    clone_member,
    copy_input_tags,
    draw_seeds,
    fit_classifier,
    is_pairwise,
    member_router,
    routing_enabled,
)
from .._utils.params import N_JOBS, NONE, RANDOM_STATE, REPEATS, Rules, has_methods, real
from .._utils.typing import Floats
from ._gate import LinearGate, Standardised, column_moments, read_numbers
from ._jobs import member_fits
from ._named import ESTIMATORS, NamedEnsemble
from ._training import Fitted, Training, read_training

# Every expert keeps this much of every row, so none is left without a class or any weight.
LEAST_SHARE = 1e-6
LEAST_GATE = 1e-300
N_FOLDS = 5
# An expert is cross-fitted if its own rows raise its mean log-likelihood by more than this.
MOST_OPTIMISM = 0.1


class MixtureData(NamedTuple):
    """What stays the same through a fit. ``X``, ``y`` and ``weights`` are of the counted rows.

    The experts that are ``cross_fitted`` are judged on each of the ``folds`` by a fit without it.
    """

    training: Training
    all_rows: Any
    X: Any
    y: NDArray[Any]
    weights: Floats
    experts: list[tuple[str, Any]]
    gate: Any
    design: Standardised | None
    folds: NDArray[np.intp]
    cross_fitted: frozenset[str] = frozenset()


class State(NamedTuple):
    """The mixture after one round."""

    experts: list[Fitted]
    gate: Fitted
    variances: Floats | None
    log_likelihood: float
    responsibilities: Floats


def _folds(design: Standardised | None, n_rows: int) -> NDArray[np.intp]:
    """Deal the rows out to the folds. Equal rows of numbers share one."""
    stream = np.random.default_rng(0)
    if design is None:
        return stream.permutation(n_rows) % N_FOLDS
    line = design.times(stream.normal(size=(len(design.offset), 1)))[:, 0]
    distinct, places = np.unique(line.round(9), return_inverse=True)
    return stream.permutation(len(distinct))[places] % N_FOLDS


def _fit_expert(
    data: MixtureData, name: str, template: Any, mass: Floats, rows: Any = slice(None)
) -> Fitted:
    """Fit a clone on some of the counted rows, with their ``mass`` as weights."""
    training = data.training
    weights = np.zeros(len(training.y))
    weights[training.kept] = mass
    return training.fit(name, template, data.all_rows, training.kept[rows], weights=weights)


class BaseMixture(MetaEstimatorMixin, NamedEnsemble):
    """Subclasses say how likely an expert finds ``y``."""

    _kind: ClassVar[str]
    _rules: ClassVar[Rules] = {
        "estimators": ESTIMATORS,
        "gate": has_methods("fit", "predict_proba") | NONE,
        "max_iter": REPEATS,
        "tol": real(0),
        "n_init": REPEATS,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        estimators: Any,
        gate: Any = None,
        *,
        max_iter: int = 100,
        tol: float = 1e-3,
        n_init: int = 3,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_params(locals())

    def _outcomes(self, name: str, expert: Fitted, X: Any, y: NDArray[Any]) -> Floats:
        """Give each row's residual, or the probability of its class."""
        raise NotImplementedError

    def _log_likelihoods(
        self, outcomes: Floats, data: MixtureData, masses: Floats
    ) -> tuple[Floats, Floats | None]:
        """Give log p(y | x), rows by experts, and the experts' variances if they have any."""
        raise NotImplementedError

    def _keep(self, state: State) -> None:
        self.estimators_ = [each.model for each in state.experts]
        self._member_codes = [each.codes for each in state.experts]
        self.gate_, self._gate_codes = state.gate
        self.log_likelihood_ = state.log_likelihood

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit the experts and the gate in turn, until the likelihood stops rising.

        ``X`` is passed on as it came. ``sample_weight`` multiplies each expert's share of a row,
        and ``fit_params`` go to the experts that request them if metadata routing is on.
        """
        stream = check_random_state(self.random_state)
        data = self._read_data(X, y, sample_weight, fit_params, stream)
        data = data._replace(cross_fitted=self._memorisers(data))
        starts = [self._first_shares(data, stream) for _ in range(self.n_init)]
        with member_fits(self, len(starts)) as jobs:
            runs = jobs.run(("start", partial(self._run, data, each)) for each in starts)
        # Runs that end in one mixture, with the experts swapped, differ only by rounding error.
        best = max(state.log_likelihood for state, _, _ in runs)
        state, self.n_iter_, converged = next(r for r in runs if r[0].log_likelihood >= best - 1e-9)
        if not converged:
            warn(
                f"The mixture was still improving after max_iter={self.max_iter} rounds. Raise "
                "max_iter or tol.",
                ConvergenceWarning,
            )
        self._keep(state)
        return self

    def _read_data(
        self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any], stream: Any
    ) -> MixtureData:
        members = self._check_members(self._kind)
        for name, member in [*members, ("gate", self.gate)]:
            if is_pairwise(member):
                raise ValueError(f"{name!r} takes a precomputed kernel; a mixture needs features.")
        if "groups" in params and not routing_enabled():
            raise TypeError("A mixture draws its own folds, so it has no use for groups.")
        names = [name for name, _ in members]
        training = read_training(self, names, X, *self._read_y(y), params, y)
        training = replace(training, weights=read_weights(sample_weight, len(training.y)))
        kept = training.kept
        counted = X if len(kept) == len(training.y) else take_rows(X, kept)
        weights = lift_small_weights(training.weights_of(kept))
        seeds: list[Any] = [None] * (len(members) + 1)
        if self.random_state is not None:
            seeds = draw_seeds(stream, len(seeds))
        experts = [
            (name, clone_member(member, seed=seeds.pop(), keep_seeds=True))
            for name, member in members
        ]
        gate, design = self._linear_gate(counted, weights, len(members))
        if self.gate is not None:
            gate = clone_member(self.gate, seed=seeds.pop(), keep_seeds=True)
        validate_data(self, X, skip_check_array=True)
        note_layout(self, X)
        folds = _folds(design, len(kept))
        return MixtureData(
            training, X, counted, training.y[kept], weights, experts, gate, design, folds
        )

    def _memorisers(self, data: MixtureData) -> frozenset[str]:
        """Name the experts that do much better on their training rows than on held-out ones."""
        rests = (data.y[data.folds != fold] for fold in range(N_FOLDS))
        if data.folds.max() < N_FOLDS - 1 or any(np.ptp(y) == 0 for y in rests):
            return frozenset()
        names, masses = set(), np.column_stack([data.weights] * 2)
        for name, template in data.experts:
            expert = _fit_expert(data, name, template, data.weights)
            seen = self._outcomes(name, expert, data.X, data.y)
            held = self._held_out_outcomes(data, name, template, data.weights)
            logs, _ = self._log_likelihoods(np.column_stack([seen, held]), data, masses)
            if np.average(logs[:, 0] - logs[:, 1], weights=data.weights) > MOST_OPTIMISM:
                names.add(name)
        return frozenset(names)

    def _held_out_outcomes(
        self, data: MixtureData, name: str, template: Any, mass: Floats
    ) -> Floats:
        outcomes = np.empty(len(data.y))
        for fold in range(N_FOLDS):
            expert = _fit_expert(data, name, template, mass, data.folds != fold)
            rows = np.flatnonzero(data.folds == fold)
            outcomes[rows] = self._outcomes(name, expert, take_rows(data.X, rows), data.y[rows])
        return outcomes

    def _linear_gate(self, X: Any, weights: Floats, n_experts: int) -> tuple[Any, Any]:
        """Make the default gate, and standardise ``X``, which also helps to start other gates."""
        try:
            numbers = read_numbers(X)
        except (ValueError, TypeError) as error:
            if self.gate is not None:
                return None, None
            raise type(error)(
                f"The default gate needs a table of numbers; for other input give a gate, such "
                f"as a pipeline. {error}"
            ) from error
        centre, scale = column_moments(numbers, weights)
        if not np.isfinite(scale).all():
            if self.gate is not None:
                return None, None
            raise ValueError(
                "The default gate cannot standardise X: its weighted squares overflow. Scale "
                "down X or sample_weight, or give a gate."
            )
        gate = LinearGate(centre, scale, np.zeros((len(centre) + 1, n_experts)))
        return gate, Standardised(numbers, centre, scale)

    def _first_shares(self, data: MixtureData, stream: np.random.RandomState) -> Floats:
        """Give each expert a region to start from: equal shares would keep twins alike for ever."""
        n_experts = len(data.experts)
        if data.design is None:
            return stream.dirichlet(np.ones(n_experts), size=len(data.y))
        line = data.design.times(stream.normal(size=(len(data.design.offset), 1)))
        spread = np.sqrt(np.average(line[:, 0] ** 2, weights=data.weights))
        centres = norm.ppf((stream.permutation(n_experts) + 0.5) / n_experts)
        return softmax(-n_experts * (line / max(spread, 1e-6) - centres) ** 2, axis=1)

    def _run(self, data: MixtureData, shares: Floats) -> tuple[State, int, bool]:
        """Give the best state from one start, the number of rounds, and whether they converged."""
        best = state = self._round(data, shares, data.gate)
        for count in range(2, int(self.max_iter) + 1):
            state = self._round(data, state.responsibilities, state.gate.model)
            gain = state.log_likelihood - best.log_likelihood
            if gain > 0:  # an expert that does not maximise the likelihood can lower it
                best = state
            if gain <= self.tol:
                return best, count, True
        return best, self.max_iter, False

    def _round(self, data: MixtureData, shares: Floats, last_gate: Any) -> State:
        masses = np.maximum(shares, LEAST_SHARE) * data.weights[:, None]
        experts, outcomes = [], []
        for (name, template), mass in zip(data.experts, masses.T, strict=True):
            experts.append(_fit_expert(data, name, template, mass))
            if name in data.cross_fitted:
                outcomes.append(self._held_out_outcomes(data, name, template, mass))
            else:
                outcomes.append(self._outcomes(name, experts[-1], data.X, data.y))
        gate, priors = self._fit_gate(data, masses, last_gate)
        logs, variances = self._log_likelihoods(np.column_stack(outcomes), data, masses)
        joint = logs + np.log(np.maximum(priors, LEAST_GATE))
        mean = float(np.average(logsumexp(joint, axis=1), weights=data.weights))
        if not np.isfinite(mean):
            raise ValueError(
                "The mixture's likelihood overflowed. Scale down X, y or sample_weight."
            )
        return State(experts, gate, variances, mean, softmax(joint, axis=1))

    def _fit_gate(self, data: MixtureData, masses: Floats, last_gate: Any) -> tuple[Fitted, Floats]:
        if self.gate is None:
            gate = last_gate._refit(data.design, masses)
            return Fitted(gate, None), gate._shares(data.design)
        # A classifier learns shares from one copy of each row for each expert.
        n_rows, n_experts = masses.shape
        experts = np.arange(n_experts)
        X = take_rows(data.X, np.repeat(np.arange(n_rows), n_experts))
        labels = np.tile(experts, n_rows)
        fitted = Fitted(
            *fit_classifier(data.gate, X, labels, experts, weights=masses.ravel(), name="gate")
        )
        return fitted, Voter("gate", *fitted, n_experts).predict_proba(data.X)

    def gate_weights(self, X: Any) -> Floats:
        """Give each expert's weight in each row, in the shape (n_rows, n_experts)."""
        check_is_fitted(self)
        X = records_as_table(self, X)
        if getattr(X, "ndim", 2) > 1:  # the gate gives a clearer error for 1-D input
            validate_data(self, X, reset=False, skip_check_array=True)
        if self._gate_codes is None:
            return self.gate_.predict_proba(X)
        return Voter("gate", self.gate_, self._gate_codes, len(self.estimators_)).predict_proba(X)

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe the mixture's own request for ``sample_weight``, and its experts' requests."""
        return member_router(self, self._members()).add_self_request(self)

    def __sklearn_tags__(self) -> Tags:
        parts = [member for _, member in self._members()]
        gates = [] if self.gate is None else [self.gate]
        return copy_input_tags(super().__sklearn_tags__(), parts + gates)
