"""The same bits from any division of the rows, layout, threads or instruction set."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemble_core._data import to_csc
from ensemble_core._gbdt import binning
from ensemble_core._gbdt.config import Config, Sampling
from ensemble_core._gbdt.dataset import Dataset
from ensemble_core._gbdt.objective import Objective
from ensemble_core._gbdt.train import train
from ensemble_core._gbdt.trainer import Trainer, with_bins
from ensemble_core._native import _objective, _sums
from ensemble_core._native._remote import RemoteShards, ShardServer
from ensemble_core._native._shard import Shard
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import assert_same_booster, classes_of, dataset_of, table, trained
from tests.test_processes import run

GROWTH = TreeConfig("newton", max_depth=5, max_leaf_nodes=20, min_samples_leaf=3, reg_lambda=1.0)
BASE = Config(Objective("squared_error"), GROWTH, n_jobs=1)
CASES = {
    "leafwise": {},
    "depthwise": {"grow_policy": "depthwise", "objective": Objective("logistic")},
    "symmetric": {"grow_policy": "symmetric", "objective": Objective("softmax", 3)},
    "uniform": {"sampling": Sampling(share=0.6), "objective": Objective("huber", huber_alpha=0.8)},
    "bagged": {"sampling": Sampling(share=0.6), "objective": Objective("softmax", 3)},
    "goss": {"sampling": Sampling("goss"), "objective": Objective("logistic")},
    "mvs": {"sampling": Sampling("mvs", 0.4), "objective": Objective("poisson")},
    "columns": {"colsample": (0.6, 1.0, 0.5)},
    "quantiles": {"objective": Objective("quantile", 2, (0.2, 0.9)), "max_bins": 256},
    "ordered": {"categorical_method": "ordered_target", "objective": Objective("softmax", 3)},
    "many bins": {"max_bins": 700, "objective": Objective("gamma")},
}
DIVISIBLE = ["leafwise", "depthwise", "symmetric", "bagged", "columns", "many bins"]


def mixed_table(n_rows):
    """Awkward columns, 300 categories, dense ones, a one-hot block and scattered entries."""
    X, y, weights = table(n_rows, n_categories=300)
    rng = np.random.default_rng(1)
    hot = rng.integers(12, size=n_rows)
    scattered = rng.normal(size=(n_rows, 4)) * (rng.random((n_rows, 4)) < 0.1)
    scattered[: n_rows // 3, 0] = rng.normal(size=n_rows // 3)  # dense in only the first shard
    X = np.hstack([X, rng.normal(size=(n_rows, 12)), np.eye(12)[hot], scattered])
    return X, y * (1 + hot % 3) * np.exp(scattered.sum(axis=1) / 3), weights


class Servers:
    """Nothing reaches a shard or comes back but through pickle."""

    def __init__(self, shards):
        self._servers = [ShardServer(shard) for shard in shards]

    def __getattr__(self, method):
        def call(*arguments):
            arguments = pickle.loads(pickle.dumps(arguments))
            answers = [getattr(server, method)(*arguments) for server in self._servers]
            if answers[0] is not None:
                return sum(answers) if method == "histograms" else _sums.merged(answers)
            return None

        return call


def divided(dataset, cuts):
    class Divided(Dataset):
        def shards(self, objective, start, n_jobs):
            whole, firsts = dataset, [0, *cuts]
            part_of_row = np.searchsorted(cuts, np.arange(self.n_rows), "right")
            parts = [
                whole.subset(part_of_row == part).binned(self.bins, n_jobs)
                for part in range(len(firsts))
            ]
            calls = Servers(
                part.shards(objective, start, n_jobs, first)
                for part, first in zip(parts, firsts, strict=True)
            )
            return RemoteShards(calls, self.n_rows, self.weight, start.n_outputs, self.bins)

    return Divided(**vars(dataset))


def fit(case, n_rows=2500, cuts=(), convert=np.asarray, **changes):
    """Return the booster, and the losses on its own rows and on some that it only scores."""
    config = replace(BASE, **CASES[case] | changes)
    X, y, weights = mixed_table(n_rows)
    if config.objective.link in ("logistic", "softmax"):
        y = classes_of(y, max(2, config.objective.n_outputs)).astype(float)
    dataset = dataset_of(convert(X), y, weights, [3])
    given = divided(dataset, cuts) if cuts else dataset
    trainer = Trainer(given, config)
    trainer.add_loss(trainer.training)
    trainer.add_loss(trainer.add_eval_set(given))
    scores = train([trainer], 3).scores().tolist()
    if case != "ordered":  # where rows are encoded differently once they have been learned from
        assert all(own == other for own, other in scores)
    if case != "ordered" and not cuts:
        expected = trainer.booster().raw(dataset.schema.transform(X, "test"), 1)
        assert_array_equal(trainer.training.shard.raw, expected)
    return trainer.booster(), scores


def assert_same(first, second):
    assert_same_booster(first[0], second[0])
    assert first[1] == second[1]


@pytest.mark.parametrize("case", DIVISIBLE)
def test_three_shards_give_the_bits_of_one(case):
    expected = fit(case)
    assert_same(fit(case, cuts=[830, 837]), expected)
    assert_same(fit(case, cuts=[0, 1500], convert=to_csc), expected)


@pytest.mark.parametrize("case", CASES)
def test_sparse_input_and_spare_memory_change_nothing(case):
    expected = fit(case)
    assert_same(fit(case, convert=to_csc), expected)
    assert_same(fit(case, histogram_bytes=0), expected)


@pytest.mark.parametrize("case", ["leafwise", "depthwise", "bagged", "uniform", "goss", "mvs"])
def test_threads_and_shards_on_rows_enough_to_sample_from(case, monkeypatch):
    monkeypatch.setattr(binning, "_SAMPLE_ROWS", 3000)
    options = {"n_rows": 70_000 if case in ("bagged", "uniform") else 35_000, "max_bins": 30}
    expected = fit(case, **options)
    assert_same(fit(case, n_jobs=3, **options), expected)
    if case in DIVISIBLE:
        assert_same(fit(case, n_jobs=2, cuts=[9000, 20_000], **options), expected)


def test_threads_that_share_the_feature_groups_of_a_small_node():
    rng = np.random.default_rng(0)
    rows = dataset_of(rng.normal(size=(900, 40)), rng.normal(size=900))
    boosters = []
    for n_jobs in (1, 2, 5):
        config = replace(BASE, n_jobs=n_jobs, colsample=(0.78, 1.0, 1.0))
        boosters.append(trained(rows, config).booster())
        assert_same_booster(boosters[0], boosters[-1])


def test_the_portable_path_gives_the_same_bits():
    script = """
        import hashlib, pickle
        from tests.boosting.test_shards import CASES, fit
        for case in CASES:
            print(case, hashlib.sha256(pickle.dumps(fit(case))).hexdigest())
    """
    portable = run(script, ENSEMBLE_CORE_SIMD="portable").splitlines()
    assert len(portable) == len(CASES)
    assert portable == run(script, ENSEMBLE_CORE_SIMD="").splitlines()


@pytest.mark.parametrize("case", ["uniform", "goss"])
def test_what_needs_every_row_refuses_several_shards(case):
    with pytest.raises(ValueError, match="in one process"):
        fit(case, cuts=[100])


@pytest.mark.parametrize("convert", [np.asarray, to_csc])
@pytest.mark.parametrize("is_subset", [False, True])
def test_histograms_equal_plain_sums(convert, is_subset):
    X, y, _ = mixed_table(3000)
    dataset, rng = with_bins(dataset_of(convert(X), y, None, [3]), BASE), np.random.default_rng(0)
    X, bins = dataset.schema.transform(X, "test"), dataset.bins
    if is_subset:
        is_kept = rng.random(3000) < 0.7
        dataset, X = dataset.subset(is_kept), X[is_kept]
    objective, raw = _objective.Objective(BASE.objective), np.zeros((len(X), 1))
    shard = Shard(objective, dataset.codes, dataset.y, None, raw, 1.0, 0, 1)
    shard.gradients[:] = rng.integers([-50, 1], 50, (1, len(X), 2))
    server = ShardServer(shard)
    server.sample(0, 0.5)
    server.start_tree(0, None, (1.0, 1.0, 12))
    (found,) = server.histograms(np.array([[-1, 0, 0, 0, 1, 0]]), np.empty(0, np.uint8))
    amounts = np.column_stack([shard.gradients[0], np.ones(len(X))]) * shard.is_sampled[:, None]
    expected = np.zeros((len(found), 3))
    expected[0] = amounts.sum(axis=0)
    for x, is_categorical, first, stop in zip(
        X.T, bins.is_categorical, bins.offsets, bins.offsets[1:], strict=False
    ):
        codes = x if is_categorical else np.searchsorted(bins.edges[first : stop - 1], x)
        np.add.at(expected, np.where(np.isnan(x), stop - 1, first + codes).astype(int), amounts)
    assert_array_equal(
        np.column_stack([found[:, 0], found[:, 1] >> 12, found[:, 1] % 4096]), expected
    )


def test_a_table_far_too_wide_to_make_dense():
    rng = np.random.default_rng(0)
    n_rows, n_columns = 100_000, 50_000
    columns = rng.integers(n_columns, size=(n_rows, 2))
    columns[::4, 0] = 7
    X = sparse.csr_array((np.ones(2 * n_rows), columns.ravel(), 2 * np.arange(n_rows + 1)))
    y = (columns == 7).any(axis=1)
    config = replace(BASE, objective=Objective("logistic"), learning_rate=1.0)
    assert_array_equal(trained(dataset_of(X, 1.0 * y), config).training.shard.raw[:, 0] > 0, y)


@pytest.mark.parametrize("policy", ["leafwise", "depthwise"])
def test_columns_that_share_a_byte_split_as_exact_trees_do(policy):
    rng = np.random.default_rng(0)
    X = rng.integers([2, 2, 3, 3, 4, 5, 7, 2, 2, 6], size=(20_000, 10)).astype(float)
    y = np.sin(X).prod(axis=1) + X[:, 0] * X[:, 5] + X[:, 8] + rng.normal(size=len(X))
    X[rng.random(X.shape) < [0.1, 0] * 5] = np.nan
    config, rows = replace(BASE, grow_policy=policy, n_jobs=2), dataset_of(X, y)
    binned, exact = (
        trained(rows, replace(config, tree_method=method), 3).booster().raw(X, 1)
        for method in ("hist", "exact")
    )
    np.testing.assert_allclose(binned, exact, atol=1e-9)


def test_a_trainer_that_changes_its_threads_keeps_its_bits():
    X, y, weights = mixed_table(4000)
    rows = dataset_of(X, y, weights, [3])
    one, several = (trained(rows, replace(BASE, n_jobs=n), 40).booster() for n in (1, 4))
    assert_same_booster(one, several)
