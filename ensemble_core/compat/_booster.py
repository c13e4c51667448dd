"""What the libraries' boosters share: a model, its parameters, and a fit while one goes on."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._data import Features
from .._formats.model import LibraryModel
from .._gbdt.dataset import Dataset
from .._progress import Progress
from .._storage import Stored, require
from .._tree.predictor import Predictor
from .._tree.shapley import symmetrised, tree_shares
from .._tree.tree_sum import TreeSum
from .._utils import extras
from .._utils.typing import Floats
from ._fit import Fit, Plan
from ._losses import Derivatives
from ._metrics import Metric, Truth
from ._parameters import ParameterTable, whole_seed
from ._reader import Reader, explainable
from ._rows import LibraryData, Reading


class Watcher(NamedTuple):
    """scikit-learn's callbacks of an estimator, and what makes a fitted copy of it for them."""

    progress: Progress
    snapshot: Callable[[], Any]


def run_rounds(
    rounds: range,
    advance: Callable[[int], Any],
    before: Callable[[int], Any] | None = None,
    after: Callable[[int], Any] | None = None,
    watcher: Watcher | None = None,
) -> None:
    """Call ``advance(n)``: once for all rounds, or for each if anything comes between them.

    ``before`` and ``after`` take a round's number, and stop the fit by returning True.
    """
    if watcher is not None and not watcher.progress.is_watched:
        watcher = None
    if before is None and after is None and watcher is None:
        advance(len(rounds))
        return
    for number in rounds:
        if before is not None and before(number):
            break
        if watcher is not None:
            watcher.progress.begin(watcher.snapshot)
        advance(1)
        stops = after is not None and after(number)
        if (watcher is not None and watcher.progress.end(watcher.snapshot)) or stops:
            break


def as_vector(values: NDArray[Any]) -> NDArray[Any]:
    """Return a copy, without the axis of outputs if there is only one."""
    return (values[:, 0] if values.shape[1] == 1 else values).copy()


def split_histogram(thresholds: list[float], bins: Any, as_frame: bool) -> Any:
    """Return the upper end and the count of each bin that has thresholds, in XGBoost's style."""
    if bins is None or isinstance(bins, int):
        n_distinct = len(set(thresholds))
        bins = max(n_distinct if bins is None else min(bins, n_distinct), 1)
    counts, edges = np.histogram(thresholds, bins)
    table = np.column_stack([edges[1:], counts])[counts > 0]
    if not as_frame:
        return table
    pd = extras.require("pandas", "pandas", "A histogram as a frame")
    return pd.DataFrame(table, columns=["SplitValue", "Count"])


class LibraryBooster(Stored):
    """``_given`` has the resolved parameters, and ``_held`` the model while no fit goes on."""

    _table: ClassVar[ParameterTable]
    _seed_name: ClassVar[str]
    _threads_name: ClassVar[str]
    _objective_of_link: ClassVar[dict[str, str]]
    _adds_margin: ClassVar[bool] = True  # False if a starting margin replaces the base score
    _transient: ClassVar[tuple[str, ...]] = (
        "_fit", "_reader", "_truths", "_metrics", "_views", "_owner",
    )  # fmt: skip

    _given: dict[str, Any]
    _held: LibraryModel | None = None
    _fit: Fit | None = None
    _reader: Reader | None = None
    _truths: dict[int, tuple[int, Truth]] | None = None
    _metrics: dict[str, Metric] | None = None
    _views: tuple[LibraryModel, range, TreeSum] | None = None
    _owner = "Booster"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_held": self._fit.model() if self._fit else self._held}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        require(isinstance(self._held, LibraryModel | None), "model")
        self._given = dict(self._given)

    @classmethod
    def _of(cls, model: LibraryModel) -> Self:
        """Return the booster of a model."""
        booster = cls()
        booster._load(model)
        return booster

    def _load(self, model: LibraryModel) -> None:
        """Take a model, with whatever it says of the parameters."""
        self._hold(model)

    def _reading(self, p: SimpleNamespace, rows: LibraryData, is_custom: bool) -> Reading:
        raise NotImplementedError

    def _plan(
        self, p: SimpleNamespace, rows: LibraryData, dataset: Dataset, is_custom: bool
    ) -> Plan:
        raise NotImplementedError

    def _named_metrics(self, p: SimpleNamespace) -> dict[str, Metric]:
        raise NotImplementedError

    def _settings(self) -> SimpleNamespace:
        return self._table.settings(self._given)

    @property
    def _n_jobs(self) -> int | None:
        return self._given.get(self._threads_name) or None

    @property
    def _model(self) -> LibraryModel:
        model = self._held if self._fit is None else self._fit.model()
        if model is None:
            raise ValueError("This Booster has no model yet. Train it, or load one.")
        return model

    def _hold(self, model: LibraryModel | None) -> None:
        """Take this model, and end any fit."""
        self._held = model
        self._fit = self._reader = self._truths = self._views = None

    def _finish(self) -> None:
        """End the fit, and let go of its rows."""
        self._hold(self._held if self._fit is None else self._fit.finished())

    def _frozen(self) -> Self:
        """Return a booster of the model as it stands."""
        return copy(self)

    def _set(self, params: Mapping[str, Any]) -> None:
        """Change parameters. The fit goes on as it is if only the learning rate has changed."""
        given = self._table.resolve(params, self._owner)
        if self._seed_name in given:
            given[self._seed_name] = whole_seed(given[self._seed_name])
        changed = {name for name in given if repr(given[name]) != repr(self._given.get(name))}
        self._given, self._metrics = self._given | given, None
        if self._fit is not None and changed == {"learning_rate"}:
            self._fit.set_learning_rate(given["learning_rate"])
        elif self._fit is not None and changed:
            self._hold(self._fit.model())

    def _fit_on(self, rows: LibraryData, is_custom: bool) -> Fit:
        """Return the fit on these rows, which is begun now unless it is going on."""
        fit = self._fit
        if fit and fit.rows is rows and (fit.version, fit.is_custom) == (rows._version, is_custom):
            return fit
        previous = self._held if fit is None else fit.model()
        previous = previous if previous is not None and previous.n_rounds else None
        p = self._settings()
        reading = self._reading(p, rows, is_custom)
        dataset, levels, previous = rows._dataset(reading, previous, self._owner)
        plan = replace(self._plan(p, rows, dataset, is_custom), adds_margin=self._adds_margin)
        self._fit = Fit(rows, reading, levels, plan, previous, is_custom)
        return self._fit

    def _advance(
        self, rows: LibraryData, n_rounds: int, objective: Any = None, order: Any = "C"
    ) -> None:
        """Add rounds, under any ``objective(raw scores, rows)`` of a user's.

        ``order`` is that of flat derivatives for several outputs.
        """

        def derivatives(raw: Floats) -> Derivatives:
            answer = objective(raw, rows)
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise ValueError("An objective must return a pair: (gradient, hessian).")
            g, h = (np.asarray(values) for values in answer)
            if g.size != raw.size or h.size != raw.size:
                raise ValueError(
                    f"The objective's gradient and Hessian have the shapes {g.shape} and "
                    f"{h.shape}, but the raw scores {raw.shape}."
                )
            return g.reshape(raw.shape, order=order), h.reshape(raw.shape, order=order)

        if objective is None:
            self._fit_on(rows, False).advance(n_rounds)
            return
        for _ in range(n_rounds):
            self._fit_on(rows, True).advance(1, derivatives)

    def _reader_of_model(self) -> Reader:
        if self._fit is not None:
            return self._fit.reader
        if self._reader is None:
            self._reader = Reader(self._model)
        return self._reader

    def _start_of(self, rows: LibraryData) -> Floats | None:
        """Return the raw scores from which these rows start, if they have a margin."""
        base = self._model.booster.base
        margin = rows._start(len(base))
        return margin + base if margin is not None and self._adds_margin else margin

    def _scores(self, rows: LibraryData) -> tuple[Floats, Floats]:
        """Return the raw scores and the predictions of all rounds. Neither may be changed."""
        if self._fit is not None:
            raw = self._fit.raw(rows, self._owner)
            return raw, self._fit.respond(raw)
        model = self._model
        features = rows._read(self._reader_of_model(), self._owner)
        raw = self._raw(features, range(model.n_rounds), self._start_of(rows))
        return raw, model.respond(raw, model.n_rounds)

    def _truth(self, rows: LibraryData) -> Truth:
        if self._fit is None:
            return Truth(rows)
        self._truths = self._truths or {}
        if self._truths.get(id(rows), (None,))[0] != rows._version:
            self._truths[id(rows)] = rows._version, Truth(rows)
        return self._truths[id(rows)][1]

    def _measure(
        self, rows: LibraryData, scores: tuple[Floats, Floats]
    ) -> list[tuple[str, float, bool]]:
        """Return each metric's name, its value, and whether greater is better."""
        if self._metrics is None:
            self._metrics = self._named_metrics(self._settings())
        return [
            (name, metric(self._truth(rows), *scores), metric.is_gain)
            for name, metric in self._metrics.items()
        ]

    def _trees_of(self, rounds: range) -> tuple[int, int]:
        sizes = [len(trees) for trees in self._model.booster.rounds[: rounds.stop]]
        return sum(sizes[: rounds.start]), sum(sizes)

    def _raw(self, features: Features, rounds: range, start: Floats | None = None) -> Floats:
        """Return the sum of some rounds, from ``start`` or else from the base score."""
        booster = self._model.booster
        raw = booster.initial_raw(features.shape[0], None) if start is None else start.copy()
        trees = (0, None) if len(rounds) == len(booster.rounds) else self._trees_of(rounds)
        return booster._predictor.add(booster._table(features), raw, self._n_jobs, *trees)

    def _leaves(self, features: Features, rounds: range) -> NDArray[np.int64]:
        """Return our number of each row's leaf, in each tree of some rounds."""
        booster = self._model.booster
        first, stop = self._trees_of(rounds)
        if not stop:
            return np.zeros((features.shape[0], 0), np.int64)
        return booster._predictor.apply(booster._table(features), self._n_jobs)[:, first:stop]

    def _view(self, rounds: range) -> TreeSum:
        """Return some rounds as a sum of trees with no base score. The last one is kept."""
        model = self._model
        if self._views is None or self._views[:2] != (model, rounds):
            booster = model.of_rounds(rounds, keeps_base=False).booster
            predictor = self._explained(booster._predictor)
            parts: Any = booster.base, 1.0, "identity", [], booster.encoder, self._n_jobs
            self._views = model, rounds, TreeSum(self._owner, model.schema, predictor, *parts)
        return self._views[2]

    def _explained(self, predictor: Predictor) -> Predictor:
        """Return the trees with the weights by which the library's SHAP values average."""
        return predictor

    def _contributions(self, features: Features, rounds: range, start: Floats) -> Floats:
        """Return SHAP values of shape (rows, outputs, features + 1).

        The last includes ``start``.
        """
        values, mean = tree_shares(self._view(rounds), explainable(features), False)
        values = values[:, :, 0]
        bias = np.broadcast_to(mean + start, values[:, 0].shape)
        return np.concatenate([values, bias[:, None]], axis=1).transpose(0, 2, 1)

    def _interactions(self, features: Features, rounds: range) -> Floats:
        """Return SHAP interaction values of shape (rows, outputs, features, features)."""
        values, _ = tree_shares(self._view(rounds), explainable(features), True)
        return symmetrised(values).transpose(0, 3, 1, 2)
