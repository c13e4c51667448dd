"""Trees that keep the events in each leaf, and the curves that follow from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._storage import require
from .._tree.arrays import LEAF
from .._tree.structure import Tree
from .._utils.typing import Floats, Ints


class SurvivalTree(Tree):
    """A tree with the steps of each leaf's Nelson-Aalen estimate, leaf after leaf.

    A leaf has ``n_steps`` of them. Each is at one of the forest's event times, given by its place
    among them, and has the size D / Y: the weight that fails, over that at risk.
    """

    _stored_name = "SurvivalTree"

    def __init__(self, tree: Tree, n_steps: Ints, places: Ints, hazards: Floats) -> None:
        super().__init__(tree._arrays, tree.n_features, tree._n_classes, tree._pooling)
        self._n_steps, self._places = (
            each.astype(np.min_scalar_type(each.max(initial=0))) for each in (n_steps, places)
        )
        self._hazards = hazards

    def __getstate__(self) -> dict[str, Any]:
        own = {"n_steps": self._n_steps, "places": self._places, "hazards": self._hazards}
        return super().__getstate__() | own

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        n_steps, places, hazards = state["n_steps"], state["places"], state["hazards"]
        are_counts = n_steps.dtype.kind == places.dtype.kind == "u" and n_steps.itemsize <= 4
        require(are_counts and n_steps.shape == (self.n_leaves,), "steps")
        require(places.shape == hazards.shape == (n_steps.sum(),), "steps")
        require(hazards.dtype == np.float64 and ((hazards >= 0) & (hazards <= 1)).all(), "hazards")
        self._n_steps, self._places, self._hazards = n_steps, places, hazards

    def steps(self, of_survival: bool, n_times: int) -> sparse.csr_array:
        """Return, by node and event time, the rise in cumulative hazard or fall in survival."""
        counts = np.zeros(self.node_count + 1, np.int64)
        counts[1:][self._arrays.right == LEAF] = self._n_steps
        starts, sizes = counts.cumsum(), self._hazards
        if of_survival:  # a step of 1 is a leaf's last, so its own factor is never used
            logs = np.append(0.0, np.log1p(-sizes * (sizes < 1)).cumsum())
            sizes = sizes * np.exp(logs[:-1] - logs[starts[:-1]].repeat(counts[1:]))
        require(self._places.max(initial=0) < n_times, "event times")
        return sparse.csr_array((sizes, self._places, starts), (self.node_count, n_times))


def with_hazards(
    tree: Tree, nodes: Ints, ranks: Floats, weights: Floats, n_times: int
) -> SurvivalTree:
    """Estimate each leaf's hazard from the rows that reach the ``nodes``.

    Its value becomes the sum of its cumulative hazard over the event times. ``ranks`` are those of
    the criterion "log_rank".
    """
    leaves = (np.cumsum(tree._arrays.right == LEAF) - 1)[nodes]
    keys, runs = np.unique(
        leaves * (n_times + 2) + np.abs(ranks).astype(np.int64), return_inverse=True
    )
    leaf, place = keys // (n_times + 2), keys % (n_times + 2) - 2
    shares = weights / np.bincount(leaves, weights)[leaves]  # so that no leaf is lost in the sums
    failing = np.bincount(runs, shares * (ranks > 0))
    later = np.bincount(runs, shares)[::-1].cumsum()[::-1]
    at_risk = later - np.append(later, 0.0)[leaf.searchsorted(leaf, "right")]
    is_step = failing > 0
    hazards = failing[is_step] / np.maximum(at_risk, failing)[is_step]
    leaf, place = leaf[is_step], place[is_step]
    risks = np.bincount(leaf, hazards * (n_times - place), tree.n_leaves).astype(np.float64)
    tree = tree._with(leaf_value=risks[:, None], leaf_impurity=np.zeros(tree.n_leaves))
    return SurvivalTree(tree, np.bincount(leaf, minlength=tree.n_leaves), place, hazards)


def _indicators(columns: NDArray[np.intp], width: int) -> sparse.csr_array:
    """Return the matrix that has, in each row, a 1 in each of these columns."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), (len(columns), width))


class CurvePredictor:
    """Averages the curves of the trees' leaves. Never stored: it is a cache."""

    def __init__(
        self, trees: Sequence[SurvivalTree], event_times: Floats, of_survival: bool
    ) -> None:
        self._event_times = event_times
        self._firsts = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        self._steps = sparse.vstack([tree.steps(of_survival, len(event_times)) for tree in trees])

    def sums(self, nodes: NDArray[np.int64], times: Floats) -> Floats:
        """Return the mean sum of the steps up to each time, for rows that reach these nodes.

        A leaf's steps between two times are added once, however many rows reach it.
        """
        rising, back = np.unique(times, return_inverse=True)
        leaves, places = np.unique(nodes + self._firsts, return_inverse=True)
        spans = _indicators(rising.searchsorted(self._event_times)[:, None], len(rising) + 1)
        reached = _indicators(places.reshape(nodes.shape), len(leaves))
        steps = (reached @ (self._steps[leaves] @ spans)).toarray()
        return steps.cumsum(axis=1, out=steps)[:, back] / nodes.shape[1]
