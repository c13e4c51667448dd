"""The same bits from any division of the rows, layout, threads or instruction set."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemble_core._data import take_rows, to_csc
from ensemble_core._gbdt import Config, Driver, Loss, Rows, Sampling, Shards, binning
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import assert_same_booster, classes_of, table
from tests.test_processes import run

GROWTH = TreeConfig("newton", max_depth=5, max_leaf_nodes=20, min_samples_leaf=3, reg_lambda=1.0)
BASE = Config(Loss("squared_error"), GROWTH, n_jobs=1)
CASES = {
    "leafwise": {},
    "depthwise": {"grow_policy": "depthwise", "loss": Loss("logistic")},
    "symmetric": {"grow_policy": "symmetric", "loss": Loss("softmax", 3)},
    "uniform": {"sampling": Sampling(share=0.6), "loss": Loss("huber", huber_alpha=0.8)},
    "goss": {"sampling": Sampling("goss"), "loss": Loss("logistic")},
    "mvs": {"sampling": Sampling("mvs", 0.4), "loss": Loss("poisson")},
    "columns": {"features_per_tree": 20, "tree_config": replace(GROWTH, max_features=9)},
    "quantiles": {"loss": Loss("quantile", 2, (0.2, 0.9)), "max_bins": 256},
    "ordered": {"categorical_method": "ordered_target", "loss": Loss("softmax", 3)},
    "many bins": {"max_bins": 700, "loss": Loss("gamma")},
}


def mixed_table(n_rows):
    """Awkward columns, 300 categories, dense ones, a one-hot block and scattered entries."""
    X, y, weights = table(n_rows, n_categories=300)
    rng = np.random.default_rng(1)
    hot = rng.integers(12, size=n_rows)
    scattered = rng.normal(size=(n_rows, 4)) * (rng.random((n_rows, 4)) < 0.1)
    scattered[: n_rows // 3, 0] = rng.normal(size=n_rows // 3)  # dense in only the first shard
    X = np.hstack([X, rng.normal(size=(n_rows, 12)), np.eye(12)[hot], scattered])
    n_categories = np.zeros(X.shape[1], np.int32)
    n_categories[3] = 300
    return X, y * (1 + hot % 3) * np.exp(scattered.sum(axis=1) / 3), weights, n_categories


class Remote(Shards):
    """Nothing reaches a shard or comes back but through pickle."""

    local = None

    def ask(self, method, *arguments):
        return pickle.loads(
            pickle.dumps(super().ask(method, *pickle.loads(pickle.dumps(arguments))))
        )


def fit(case, n_rows=2500, cuts=(), convert=np.asarray, kind=Shards, **changes):
    """Return the booster, and the losses on its own rows and on some that it watches."""
    config = replace(BASE, **CASES[case] | changes)
    X, y, weights, n_categories = mixed_table(n_rows)
    if config.loss.link in ("logistic", "softmax"):
        y = classes_of(y, max(2, config.loss.n_outputs)).astype(float)
    parts = [
        Rows(take_rows(convert(X), rows), y[rows, None], weights[rows])
        for rows in np.split(np.arange(n_rows), cuts)
    ]
    driver = Driver(kind.of(*parts), n_categories, config)
    watched = driver.watch(kind.of(*parts))
    for _ in range(3):
        driver.step()
    if case != "ordered":  # where rows are encoded differently once they have been learned from
        assert_array_equal(driver.training.raw(), driver.booster().raw(X, 1))
    return driver.booster(), (driver.train_loss, watched.loss())


def assert_same(first, second):
    assert_same_booster(first[0], second[0])
    assert first[1] == second[1]


@pytest.mark.parametrize("case", CASES)
def test_three_shards_give_the_bits_of_one(case):
    expected = fit(case)
    assert_same(fit(case, cuts=[830, 837], kind=Remote), expected)
    assert_same(fit(case, cuts=[0, 1500], convert=to_csc), expected)


@pytest.mark.parametrize("case", CASES)
def test_sparse_input_and_spare_memory_change_nothing(case):
    expected = fit(case)
    assert_same(fit(case, convert=to_csc), expected)
    assert_same(fit(case, histogram_bytes=0), expected)


@pytest.mark.parametrize("case", ["leafwise", "depthwise", "uniform", "goss", "mvs"])
def test_threads_and_shards_on_rows_enough_to_sample_from(case, monkeypatch):
    monkeypatch.setattr(binning, "_SAMPLE_ROWS", 3000)
    options = {"n_rows": 70_000 if case == "uniform" else 35_000, "max_bins": 30}
    expected = fit(case, **options)
    assert_same(fit(case, n_jobs=3, **options), expected)
    assert_same(fit(case, n_jobs=2, cuts=[9000, 20_000], **options), expected)


def test_threads_that_share_the_lanes_of_a_small_node():
    rng = np.random.default_rng(0)
    rows = Rows(rng.normal(size=(900, 40)), rng.normal(size=(900, 1)))
    boosters = []
    for n_jobs in (1, 2, 5):
        config = replace(BASE, n_jobs=n_jobs, features_per_tree=31)
        driver = Driver(Shards.of(rows), np.zeros(40, np.int32), config)
        driver.step()
        boosters.append(driver.booster())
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


def test_exact_splits_refuse_several_shards():
    with pytest.raises(ValueError, match="several shards"):
        fit("leafwise", cuts=[100], tree_method="exact")


@pytest.mark.parametrize("convert", [np.asarray, to_csc])
def test_histograms_equal_plain_sums_and_exclusive_features_share_a_byte(convert):
    X, y, _, n_categories = mixed_table(3000)
    shards = Shards.of(Rows(convert(X), y[:, None]))
    bins = binning.find_bins(shards, 3000, n_categories, 255, 0, 1)
    shard, rng = shards.local, np.random.default_rng(0)
    shard.bin(bins)
    assert (16, 28) in shard.binned.bundles
    shard.gradients = rng.integers([-50, 1], 50, (1, 3000, 2)).astype(float)
    shard.is_sampled = rng.integers(2, size=3000, dtype=np.uint8)
    shard.start_tree(0, None, (1.0, 1.0, 12))
    (cells,) = shard.histograms(np.array([[-1, 0, 0, 0, 1, 0]]), np.empty(0, np.uint8))
    amounts = np.column_stack([shard.gradients[0], np.ones(3000)]) * shard.is_sampled[:, None]
    expected = np.zeros((len(cells), 3))
    expected[0] = amounts.sum(axis=0)
    for x, size, first, stop in zip(
        X.T, n_categories, bins.offsets, bins.offsets[1:], strict=False
    ):
        codes = x if size else np.searchsorted(bins.edges[first : stop - 1], x)
        np.add.at(expected, np.where(np.isnan(x), stop - 1, first + codes).astype(int), amounts)
    assert_array_equal(
        np.column_stack([cells[:, 0], cells[:, 1] >> 12, cells[:, 1] % 4096]), expected
    )


def test_a_table_far_too_wide_to_make_dense():
    rng = np.random.default_rng(0)
    n_rows, n_columns = 100_000, 50_000
    columns = rng.integers(n_columns, size=(n_rows, 2))
    columns[::4, 0] = 7
    X = sparse.csr_array((np.ones(2 * n_rows), columns.ravel(), 2 * np.arange(n_rows + 1)))
    y = (columns == 7).any(axis=1)
    config = replace(BASE, loss=Loss("logistic"), learning_rate=1.0)
    rows = Rows(to_csc(X), y[:, None].astype(float))
    driver = Driver(Shards.of(rows), np.zeros(X.shape[1], np.int32), config)
    driver.step()
    assert_array_equal(driver.training.raw()[:, 0] > 0, y)
