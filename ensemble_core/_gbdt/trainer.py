"""Make one booster ready for its rounds: its rows, its learner and what it measures."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data import Features
from .._native import _metrics, _trainer
from .._native._exact_learner import ExactLearner
from .._native._hist_learner import HistLearner
from .._native._learner import TreeLearner
from .._native._nodes import FlatTreeOwner
from .._native._shard import Shard, Shards
from .._native._unpacking import unpack
from .._tree.arrays import TreeArrays, as_arrays, compact
from .._tree.builder import Grower
from .._tree.pruning import prune, prune_weak_splits
from .._tree.structure import Tree
from .._utils.threads import thread_count
from .._utils.typing import Floats
from .config import Config, Stream
from .dataset import Dataset
from .dropout import Dropper
from .model import Booster
from .objective import LOSSES, Objective
from .ordered_encoding import continued, encode_in_order, with_encodings

_SHARED_TREE_ROWS = 50_000  # for each thread, from which they share one tree well


class EvalSet(NamedTuple):
    """Rows whose raw predictions a trainer keeps up to date."""

    dataset: Dataset
    shards: Shards

    @property
    def shard(self) -> Shard:
        """The rows' own state, which only this process's rows show."""
        if not isinstance(self.shards, Shard):
            raise ValueError("This needs all the rows in one process.")
        return self.shards


def with_bins(dataset: Dataset, config: Config) -> Dataset:
    """Bin the rows, unless they are binned already or the trees are exact."""
    if dataset.bins is not None or config.tree_method == "exact":
        return dataset
    bins = dataset.find_bins(config.max_bins, Stream.BINS.seed(config.seed), config.n_jobs)
    return dataset.binned(bins, config.n_jobs)


def _pruned(n_features: int, config: Config, grown: FlatTreeOwner) -> FlatTreeOwner:
    tree, alpha = Tree(TreeArrays(*grown.arrays()), n_features), config.tree_config.ccp_alpha
    tree = prune(tree, alpha)[0] if alpha else prune_weak_splits(tree, config.prunes_below)
    state = compact(tree._arrays)
    return unpack(state["data"], state["n_nodes"], state["width"], n_features)


def _learners(training: EvalSet, config: Config) -> list[TreeLearner]:
    """Small trees cannot feed several threads, so those of one round grow side by side."""
    dataset, tree_config, objective = training.dataset, config.tree_config, config.objective
    if dataset.bins is not None:
        n_threads = thread_count(config.n_jobs)
        n_together = min(n_threads, objective.n_outputs)
        has_several = objective.n_outputs > 1 and not objective.refits_leaves
        is_small = dataset.n_rows < _SHARED_TREE_ROWS * n_threads
        if not (has_several and is_small and isinstance(training.shards, Shard)):
            return [HistLearner(training.shards, dataset.bins, config, n_threads)]
        n_threads //= n_together
        views = [training.shard.view(n_threads) for _ in range(n_together)]
        return [HistLearner(view, dataset.bins, config, n_threads) for view in views]
    shard, n_categories, alpha = training.shard, dataset.n_categories, tree_config.ccp_alpha
    grower = Grower(
        dataset.table(),
        n_categories,
        replace(tree_config, level_by_level=config.grow_policy == "depthwise"),
        y=dataset.y,
        n_jobs=config.n_jobs,
        row_share=config.sampling.share,
        keeps_inner=True,  # whose values do not follow from Newton steps
    )
    pruner = partial(_pruned, len(n_categories), config) if alpha or config.prunes_below else None
    is_newton = tree_config.criterion == "newton"
    return [ExactLearner(shard, grower.native, is_newton, pruner, config.weighs_by_hessian)]


def _count_features(config: Config, n_features: int) -> tuple[int, Config]:
    """Turn the shares of ``colsample`` into the features of a tree, and counts in its config."""
    masks = None if config.features is None else np.atleast_2d(config.features)
    count, counts = n_features if masks is None else int(masks[0].sum()), []
    for share in config.colsample:
        count = max(1, int(share * count + 1e-9))
        counts.append(None if share == 1 else count)
    names = ("features_per_level", "max_features")
    limits: dict[str, Any] = {name: n for name, n in zip(names, counts[1:], strict=True) if n}
    tree_config = replace(config.tree_config, **limits)
    return counts[0] or n_features, replace(config, tree_config=tree_config, features=masks)


def _check_resumed(previous: Booster, config: Config) -> None:
    link, n_outputs = config.objective.link, config.objective.n_outputs
    if (previous.link, previous.n_outputs) != (link, n_outputs):
        raise ValueError(
            "warm_start and init_model cannot change the link or the number of outputs: the model "
            f"has {previous.n_outputs} ({previous.link}), and this fit {n_outputs} ({link})."
        )


def _without_roles(config: Config, dataset: Dataset) -> Config:
    """No tree splits on an offset, an exposure or the id of a query."""
    if not dataset.schema.roles:
        return config
    n_features = dataset.schema.n_features
    features = np.ones(n_features, np.uint8) if config.features is None else config.features.copy()
    features[list(dataset.schema.roles.values())] = 0
    return replace(config, features=features)


class Trainer:
    """One booster on ``dataset``, after any ``previous`` rounds. ``train`` adds its rounds.

    Add the evaluation sets and the metrics first. Each metric gets the next number, from 0. One
    that ``is_fold`` leaves the previous rounds and encodings as they are, so that folds can be
    joined.
    """

    eval_weight = 1.0  # of the last evaluation set

    def __init__(
        self,
        dataset: Dataset,
        config: Config,
        previous: Booster | None = None,
        is_fold: bool = False,
    ) -> None:
        objective = config.objective
        objective.check_targets(dataset)
        dataset, config = with_bins(dataset, config), _without_roles(config, dataset)
        self._input_bins = dataset.bins
        if previous is not None:
            _check_resumed(previous, config)
        dataset, config = self._encode(dataset, config, previous, is_fold)
        if previous is not None:
            changes = {"base": previous.start, "ranks": objective.ranks, "encoder": dataset.encoder}
            self._booster = previous.changed(**changes)
        else:
            base = objective.base_score(dataset, config.base_score)
            n_inputs = dataset.schema.n_features
            parts = n_inputs, dataset.encoder, None, objective.ranks
            self._booster = Booster(objective.link, base, [], [], *parts)
        per_tree, config = _count_features(config, len(dataset.n_categories))
        self._config, self._objective = config, objective.compiled()
        n_rounds, self._dropper = len(self._booster.rounds), None
        if config.dropout is not None:  # the native trainer owns it: a cycle would keep the rows
            self._dropper = Dropper(weakref.proxy(self), config, n_rounds * is_fold)
        self.training = self._open(dataset, self._objective, self._booster)
        learners = _learners(self.training, config)
        self.native = _trainer.Trainer(
            self._objective, self.training.shards, learners, config, per_tree, n_rounds
        )
        self.native.dropout = self._dropper

    def _encode(
        self, dataset: Dataset, config: Config, previous: Booster | None, is_fold: bool
    ) -> tuple[Dataset, Config]:
        seed = Stream.CATEGORY_ORDER.seed(config.seed)
        fresh, encodings = encode_in_order(dataset, config, seed) or (None, [])
        earlier = None if previous is None else previous.encoder
        has_same_rows = earlier and fresh and not is_fold and earlier.ends_with(fresh)
        encoder = earlier if has_same_rows else continued(previous, fresh)
        if encoder is None:
            return dataset, config
        if n_earlier := len(encoder.tables) - len(encodings):
            encodings = encoder.encode(dataset.table())[:n_earlier] + encodings
        dataset, self._encoding_bins = with_encodings(dataset, encoder, encodings, config)
        features = encoder.features_by_output(fresh)
        if config.prefers_sets:
            features[:, len(encoder.kept) :] &= ~np.isin(encoder.sources, encoder.kept)[
                len(encoder.kept) :
            ]
        if config.features is not None:
            features &= config.features[encoder.sources] > 0
        tree_config = encoder.translate(config.tree_config)
        if config.missing_as is not None:
            config = replace(config, missing_as=config.missing_as[encoder.sources])
        return dataset, replace(config, tree_config=tree_config, features=features.view(np.uint8))

    def _open(self, dataset: Dataset, objective: Any, start: Booster) -> EvalSet:
        rows = EvalSet(dataset, dataset.shards(objective, start, self._config.n_jobs))
        if self._dropper is not None:
            self._dropper.add_rows(dataset.table(), rows.shard.raw)
        return rows

    @property
    def objective(self) -> Objective:
        """What it minimises."""
        return self._config.objective

    @property
    def n_rounds(self) -> int:
        """The rounds so far, previous ones included."""
        return self.native.n_rounds

    def booster(self, counts: Sequence[int] = ()) -> Booster:
        """Return the model so far, or as it was after so many rounds of each output or of all."""
        if self._dropper is not None:
            return self._dropper.rescaled(self.grown().first(max(counts, default=self.n_rounds)))
        return self.grown().first_by_output(counts) if counts else self.grown()

    def grown(self) -> Booster:
        """Return every round so far, with the rate that it had before any dropout."""
        fields, rates = self.native.take_trees()
        if rates:
            trees, width = list(map(as_arrays, fields)), self._booster.n_outputs
            rounds = [trees[first : first + width] for first in range(0, len(trees), width)]
            self._booster = self._booster.extended(rounds, rates)
        return self._booster

    def add_eval_set(self, dataset: Dataset) -> EvalSet:
        """Keep the predictions of some validation rows up to date from now on."""
        is_lost = (
            self.native.train_loss == 0 and LOSSES[self._config.objective.loss].targets == "real"
        )
        if not self.n_rounds and is_lost and self.native.has_gradient:
            raise ValueError("The loss is too small for float64 to score. Scale up the targets.")
        self._config.objective.check_targets(dataset)
        self.eval_weight = dataset.weight
        return self._add_rows(dataset, self._objective)

    def follow(self, features: Features, offset: Floats | None) -> Floats:
        """Return the raw predictions of rows with no targets. They stay up to date from now on."""
        schema, blank = self.training.dataset.schema, np.zeros((features.shape[0], 1))
        objective = Objective("squared_error", self._booster.n_outputs).compiled()
        rows = self._add_rows(Dataset(features, blank, None, schema, offset=offset), objective)
        return rows.shard.raw

    def _add_rows(self, dataset: Dataset, objective: Any) -> EvalSet:
        config, encoder = self._config, self.grown().encoder
        if self._input_bins is not None and dataset.bins is not self._input_bins:
            dataset = dataset.binned(self._input_bins, config.n_jobs)
        if encoder is not None:
            encodings = encoder.encode(dataset.table())
            dataset, _ = with_encodings(dataset, encoder, encodings, config, self._encoding_bins)
        eval_set = self._open(dataset, objective, self.booster())
        self.native.add_eval_set(eval_set.shards)
        return eval_set

    def add_loss(self, rows: EvalSet, by_output: bool = False) -> int:
        """Measure the mean loss, and then, under the next numbers, each output's if ``by_output``.

        It is NaN for a user's loss, which has only derivatives.
        """
        is_known = rows is self.training and not by_output  # as a by-product of the gradients
        metric = None if is_known else _metrics.Metric(rows.shards, self._objective, by_output)
        return self.native.add_metric(metric)

    def add_sample_losses(self) -> None:
        """Measure the loss inside each round's sample, and then outside it."""
        inside, outside = (_metrics.SampleLoss(self.training.shard, side) for side in (True, False))
        self.native.add_metric(inside)
        self.native.add_metric(outside)
        self.native.measure_first_sample(outside)

    def add_metric(self, rows: EvalSet, name: str, level: float = 0.5) -> int:
        """Measure one of the compiled metrics of ``pyx/boosting/_metrics.pyx``."""
        return self.native.add_metric(_metrics.NamedMetric(rows.shard, name, level))

    def add_function(self, function: Callable[[], float]) -> int:
        """Record what a function returns after each round."""
        return self.native.add_metric(_metrics.FunctionMetric(function))
