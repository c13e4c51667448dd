"""The ballots and tallies on arrays: worked by hand, and against exact fractions."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from ensemble_core import voting
from ensemble_core._ensemble.counting import Vote, count_votes, winners
from tests.reference import voting as reference


def test_ballots_by_hand():
    assert voting.plurality_ballot([7, 3], [7, 100, 3]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert voting.approval_ballot([[0.25, 0.5, 0.24, 0.01]]).tolist() == [[1, 1, 0, 0]]
    assert voting.cumulative_ballot([[2, 0, 6]]).tolist() == [[0.25, 0, 0.75]]
    assert voting.ranked_ballot([[5, -1, 5, 9]]).tolist() == [[1.5, 0, 1.5, 3]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_member_with_no_preference_approves_of_all(dtype):
    for n_classes in range(1, 60):
        assert voting.approval_ballot(np.full((1, n_classes), 1 / n_classes, dtype)).all()


def test_rounding_error_does_not_rank():
    assert voting.ranked_ballot([[0.3, 0.1 + 0.2, 0.4]]).tolist() == [[0.5, 0.5, 2]]
    assert voting.ranked_ballot([[1e-300, 2e-300, 1]]).tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("n_classes", [1, 2, 7])
def test_borda_points_are_mean_ranks(n_classes):
    scores = np.random.default_rng(0).choice([-np.inf, -1, 0, 2, np.inf], (200, n_classes))
    assert_array_equal(voting.ranked_ballot(scores), rankdata(scores, axis=1) - 1)


@pytest.mark.parametrize(
    "classes",
    [
        [0, 1, 2],
        [100, -7, 3],
        [-(2**63), 0, 2**63 - 1],
        [2**63 - 2, 2**63 - 1],
        [2.0, 1.0],
        [False, True],
        ["b", "a", "ccc"],
    ],
    ids=str,
)
@pytest.mark.parametrize("choices", [[1], [0, 1, 2], [1, 90], [1, 40000], [0.1, 0.2, 0.3, 0.7]])
def test_hard_vote_matches_exact_count(classes, choices):
    rng = np.random.default_rng(0)
    labels = rng.choice(classes, (19, 40))
    weights = rng.choice(choices, 19).tolist()
    expected = [reference.hard_vote(row, classes, weights) for row in labels.T.tolist()]
    assert voting.hard_vote(iter(labels), classes, weights).tolist() == expected


@pytest.mark.parametrize("count", [255, 256, 257])
def test_counts_do_not_wrap(count):
    assert voting.hard_vote([[1]] * count + [[0]] * 2, [0, 1]).tolist() == [1]


@pytest.mark.parametrize("weight", [1.0, 300.0, 0.37])
def test_count_is_the_same_for_any_threads(weight):
    labels, classes = np.random.default_rng(0).integers(10, size=(9, 30_001)), np.arange(10)
    counts = (labels[:, :, None] == classes).sum(axis=0)
    votes = [Vote("A member", own, classes, classes, weight) for own in labels]
    one, three = (count_votes(votes, 10, n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one, three)
    assert_allclose(one, counts * weight)
    assert_array_equal(winners(three, 3), counts.argmax(axis=1))


@pytest.mark.parametrize("stranger", [-1, 1, 3, 2**62, -(2**63)])
def test_unknown_label_is_named_in_any_block(stranger):
    labels = np.zeros((11, 100_000), dtype=np.int64)
    labels[9, -1] = stranger
    with pytest.raises(ValueError, match=f"Member 9 has the label {stranger},"):
        voting.hard_vote(labels, [0, 2])


def test_strided_read_only_and_empty_labels():
    labels = np.array([[0, 1, 1], [2, 2, 0]], dtype=">i2").T
    labels.flags.writeable = False
    assert voting.hard_vote(labels).tolist() == [1, 2]
    assert voting.hard_vote([[], []], [0, 1]).shape == (0,)


@pytest.mark.parametrize("kind", ["hard", "soft"])
def test_memory_does_not_grow_with_members(kind):
    def peak(n_members):
        tracemalloc.start()
        if kind == "hard":
            voting.hard_vote((np.full(5000, m % 10) for m in range(n_members)), range(10))
        else:
            voting.soft_vote(np.ones((5000, 10)) for _ in range(n_members))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(101) < 1.2 * peak(17)


@pytest.mark.parametrize("scale", [1, 1e-300, 1e308])
def test_weighted_tie_goes_to_the_first_class(scale):
    weights = scale * np.array([0.1, 0.2, 0.3])
    for labels in ([[1], [1], [0]], [[0], [0], [1]]):
        assert voting.hard_vote(labels, weights=weights).tolist() == [0]
        ballots = [voting.plurality_ballot(own, [0, 1]) for own in labels]
        assert voting.majority(voting.tally(ballots, weights)).tolist() == [0]
    assert voting.hard_vote([[0], [1]], weights=[1, 1 + 1e-9]).tolist() == [1]


def test_super_majority_is_strict():
    shares = [[2 / 3, 1 / 3], [1 - 1 / 3, 1 / 3], [0.3, 0.7]]
    assert voting.super_majority(shares, 2 / 3, -1).tolist() == [-1, -1, 1]
    assert voting.super_majority(shares, 2 / 3, "?", [5, 6]).tolist() == ["?", "?", 6]
    assert voting.super_majority(shares, 2 / 3, [7, 8, 9]).tolist() == [7, 8, 1]


def test_average_takes_weights_by_row_and_leaves_its_input():
    predictions = np.array([[1.0, 1.0], [5.0, 5.0]])
    assert voting.average(predictions, [[1, 0], [3, 2]]).tolist() == [4, 5]
    assert voting.average(predictions).tolist() == [3, 3]
    assert predictions.tolist() == [[1, 1], [5, 5]]


@pytest.mark.parametrize("seed", range(5))
def test_median_with_whole_weights_repeats_members(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(size=(6, 50)), rng.integers(4, size=6)
    expected = np.median(np.repeat(values, weights, axis=0), axis=0)
    assert_allclose(voting.median(values, weights / 10), expected)


def test_rounded_average_by_hand():
    # The means are 2, 5 (halfway, so the first) and 68.67.
    predictions = [[0, 3, 100], [3, 5, 100], [3, 7, 6]]
    assert voting.rounded_average(predictions, [3, 7, 100]).tolist() == [3, 3, 100]
    assert voting.rounded_average([[2], [2], [1]], [1, 2], [0.1, 0.2, 0.3]).tolist() == [1]
    far = 10**15
    assert voting.rounded_average([[far], [far + 2]], far + np.arange(3)).tolist() == [far + 1]


@pytest.mark.parametrize("weights", [None, [0.1, 0.2, 0.3, 0.3, 0.1], "margin"])
def test_approval_vote_matches_exact_count(weights):
    code = [[1, 1, 0, -1, 1], [-1, 0, 1, -1, 1], [0, -1, -1, 1, 1], [-1, -1, 0, -1, -1]]
    scores = np.random.default_rng(0).integers(-3, 4, size=(5, 300)) / 10
    expected = [reference.approval_vote(row, code, weights or [1] * 5) for row in scores.T.tolist()]
    assert voting.approval_vote(scores, code, weights=weights).tolist() == expected


@pytest.mark.parametrize("combine", [voting.average, voting.median, voting.hard_vote])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "more members than the 1 weights"),
        ([1, 1, 1], "2 members, but 3 weights"),
        ([1, -1], "not be negative"),
        ([0, 0], "all zero"),
        ([1, np.nan], "finite"),
        (["a", "b"], "must be numbers"),
    ],
)
def test_bad_weights(combine, weights, message):
    with pytest.raises(ValueError, match=message):
        combine([[1], [2]], weights=weights)


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (voting.average, ([],), "at least one member"),
        (voting.hard_vote, ([],), "at least one member"),
        (voting.average, ([[1], [1, 2]],), "Member 1 has the shape"),
        (voting.hard_vote, ([[1], [1, 2]],), "Member 1 must give one label for each"),
        (voting.hard_vote, ([[1], ["1"]],), "member 1 are strings"),
        (voting.hard_vote, ([[1]], ["1"]), "Member 0 has the label 1,"),
        (voting.hard_vote, ([[1]], [1, 1]), "distinct labels"),
        (voting.hard_vote, ([[1.0], [np.nan]],), "Member 1 has a missing label"),
        (voting.median, ([[1], [np.nan]],), "Member 1 has a value that is NaN"),
        (voting.soft_vote, ([[[0.5, -0.5]]],), "not negative"),
        (voting.cumulative_ballot, ([[0, 0]],), "all 0"),
        (voting.ranked_ballot, ([[0, np.nan]],), "NaN"),
        (voting.majority, ([[1, 2]], [0, 1, 2]), "3 classes, but the tallies have 2"),
        (voting.super_majority, ([[1, 0]], 1, -1), "threshold must be"),
        (voting.super_majority, ([[2, 0]], 0.5, -1), "Shares lie from 0 to 1"),
        (voting.super_majority, ([[1, 0]], 0.5, [1, 2]), "one for each row"),
        (voting.rounded_average, ([["a"]], ["a", "b"]), "unordered"),
        (voting.approval_vote, ([[1.0]], [[1], [1], [-1]]), "cannot tell the classes 0 and 1"),
    ],
)
def test_bad_input(function, args, message):
    with pytest.raises(ValueError, match=message):
        function(*args)


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_of_members_is_not_read_as_its_column_names(container):
    members = container({"0": [10, 30], "1": [20, 40]})
    calls = [
        *(voting.average, voting.median, voting.tally, voting.soft_vote, voting.hard_vote),
        lambda members: voting.rounded_average(members, classes=[10, 40]),
        lambda members: voting.pool_weights(members, [10, 40]),
        lambda members: voting.approval_vote(members, [[1, -1], [-1, 1]]),
    ]
    for call in calls:
        with pytest.raises(TypeError, match="first axis"):
            call(members)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_members_must_list_their_classes_in_one_order(container):
    first, second = container({"a": [0.9], "b": [0.1]}), container({"b": [0.1], "a": [0.9]})
    assert_allclose(voting.soft_vote([first, first]), [[0.9, 0.1]])
    with pytest.raises(ValueError, match="Member 1 has its columns in another order"):
        voting.soft_vote([first, second])


@pytest.mark.parametrize("labels", [["a", None], [1, np.nan], ["a", pd.NA], [None]])
def test_a_missing_label_names_its_member(labels):
    with pytest.raises(ValueError, match="Member 0 has a missing label"):
        voting.hard_vote([labels])
