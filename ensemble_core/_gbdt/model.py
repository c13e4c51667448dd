"""A fitted booster: link(base + Σ trees), over one table of features."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain, pairwise
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features, Schema
from .._native._serving import RowServer
from .._storage import Stored, joined_states, require
from .._tree.arrays import LEAF, TreeArrays, WeightedTree, compact, expand_many
from .._tree.links import LINKS, apply_link
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._utils.typing import Floats, Ints
from .target_encoding import TargetEncoder

Round = Sequence[TreeArrays]
_TREES_AT_A_TIME = 1000
_PARTS = ("link", "base", "rounds", "rates", "n_inputs", "encoder", "start", "ranks")


def _end_to_end(trees: list[TreeArrays]) -> TreeArrays:
    """Join the arrays of some trees, each with a weight of 1, for sums over all their nodes."""
    joined = TreeArrays._make(map(np.concatenate, zip(*trees, strict=True)))
    sizes = np.array([len(tree.right) for tree in trees])
    n_leaves, firsts = (sizes + 1) // 2, (sizes.cumsum() - sizes).repeat(sizes)
    totals = np.add.reduceat(joined.leaf_weight, n_leaves.cumsum() - n_leaves)
    right = np.where(joined.right == LEAF, LEAF, joined.right + firsts).astype(np.int32)
    return joined._replace(right=right, leaf_weight=joined.leaf_weight / totals.repeat(n_leaves))


def _zero_leaf(tree: TreeArrays) -> TreeArrays:
    """Return a tree of the same rows and no split. In preorder the last node is a leaf."""
    last, zero = [values[-1:] for values in tree[:4]], np.zeros(1)
    sums = tree.leaf_count.sum(keepdims=True, dtype=np.int32), tree.leaf_weight.sum(keepdims=True)
    no_sets, no_inner = (values[:0] for values in tree[4:6]), (values[:0] for values in tree[10:])
    return TreeArrays._make([*last, *no_sets, *sums, zero, zero[None], *no_inner])


def _recoded(arrays: TreeArrays, codes: dict[int, Ints]) -> TreeArrays:
    categories, offsets = arrays.categories.copy(), arrays.category_offsets
    for node in np.flatnonzero(np.diff(offsets)).tolist():
        if (new := codes.get(arrays.feature[node])) is not None:
            categories[offsets[node] : offsets[node + 1]] = np.sort(new[arrays.listed(node)])
    return arrays._replace(categories=categories)


def weighted_trees_of(
    rounds: Sequence[Round], rates: Sequence[float], n_outputs: int
) -> list[WeightedTree]:
    """Return each tree times its learning rate, at the outputs after those of the one before."""
    weighted_trees = []
    for trees, rate in zip(rounds, rates, strict=True):
        first_output = 0
        for arrays in trees:
            values = arrays.leaf_value if rate == 1 else arrays.leaf_value * rate
            weighted_trees.append(WeightedTree(arrays, values, first_output % n_outputs))
            first_output += values.shape[1]
    return weighted_trees


class Booster(Stored):
    """A model that never changes once made.

    Attributes
    ----------
    link : str
        "identity", "exp", "logistic", "doubled_logistic" or "softmax".
    base : ndarray of shape (outputs,)
    rounds : list of list of TreeArrays
        The trees of each round, which cover the outputs in order, once or several times over.
    rates : list of float
        The factor on each round's values.
    start : ndarray of shape (outputs,)
        The base from which the trees were grown, before any shift that calibrates them.
    ranks : ndarray of int or None
        If given, each row's outputs are sorted, and output k takes the value of this rank.
    n_inputs : int
    encoder : TargetEncoder or None
        The features that the trees read, if they are not the input's columns.
    """

    _stored_name = "Booster"

    def __init__(
        self,
        link: str,
        base: Floats,
        rounds: Sequence[Round],
        rates: Sequence[float],
        n_inputs: int,
        encoder: TargetEncoder | None = None,
        start: Floats | None = None,
        ranks: Ints | None = None,
    ) -> None:
        self.link = link
        self.base = base
        self.start = base if start is None else start
        self.ranks = ranks
        self._base_row = base[None]
        self.rounds = list(rounds)
        self.rates = list(rates)
        self.n_inputs = n_inputs
        self.encoder = encoder
        self.n_features = n_inputs if encoder is None else len(encoder.sources)
        self.n_outputs = len(base)
        self._server: tuple[Schema | None, RowServer | None] = None, None
        trees = partial(weighted_trees_of, self.rounds, self.rates, self.n_outputs)
        self._predictor = Predictor(trees, self.n_features, self.n_outputs)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "link": self.link,
            "base": self.base,
            "rounds": list(map(len, self.rounds)),
            "trees": joined_states(map(compact, chain.from_iterable(self.rounds))),
            "rates": np.array(self.rates),
            "n_inputs": self.n_inputs,
            "encoder": self.encoder,
            "start": self.start,
            "ranks": self.ranks,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        n_inputs, encoder = index(state["n_inputs"]), state["encoder"]
        is_encoder = isinstance(encoder, TargetEncoder) and encoder.n_inputs == n_inputs
        require(encoder is None or is_encoder, "encoder")
        n_features = n_inputs if encoder is None else len(encoder.sources)
        trees, ends = expand_many(state["trees"], n_features), [0, *accumulate(state["rounds"])]
        rounds = [trees[first:stop] for first, stop in pairwise(ends)]
        require(list(map(len, rounds)) == state["rounds"] and ends[-1] == len(trees), "rounds")
        base, rates = np.array(state["base"], np.float64), np.array(state["rates"], np.float64)
        widths = {sum(arrays.leaf_value.shape[1] for arrays in trees) for trees in rounds}
        is_whole = base.ndim == 1 and base.size and all(w and w % base.size == 0 for w in widths)
        require(is_whole and rates.shape == (len(rounds),), "rounds")
        require(state["link"] in LINKS, "link")
        start, ranks = np.array(state["start"], np.float64), state["ranks"]
        require(start.shape == base.shape, "start")
        require(ranks is None or sorted(map(index, ranks)) == list(range(base.size)), "ranks")
        ranks = None if ranks is None else np.array(ranks, np.int64)
        parts = rounds, rates.tolist(), n_inputs, encoder, start, ranks
        Booster.__init__(self, state["link"], base, *parts)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Booster":
        return self

    def changed(self, **changes: Any) -> "Booster":
        """Return a booster that differs in some of the constructor's arguments."""
        return Booster(**{name: getattr(self, name) for name in _PARTS} | changes)

    def extended(self, rounds: Sequence[Round], rates: Sequence[float]) -> "Booster":
        """Return the booster of these rounds and then some more."""
        return self.changed(rounds=[*self.rounds, *rounds], rates=[*self.rates, *rates])

    def first(self, n_rounds: int) -> "Booster":
        """Return the booster of the first rounds."""
        return self.changed(rounds=self.rounds[:n_rounds], rates=self.rates[:n_rounds])

    def first_by_output(self, counts: Sequence[int]) -> "Booster":
        """Keep so many rounds of each output, or of all. Later trees become one leaf of 0."""
        kept = self.first(max(counts))
        for output, count in enumerate(counts):
            for number in range(count, len(kept.rounds)):
                trees = kept.rounds[number] = list(kept.rounds[number])
                trees[output] = _zero_leaf(trees[output])
        return kept

    def after(self, n_rounds: int) -> "Booster":
        """Return the booster of what the later rounds add."""
        rounds, rates = self.rounds[n_rounds:], self.rates[n_rounds:]
        return self.changed(base=np.zeros_like(self.base), rounds=rounds, rates=rates)

    def recoded(self, codes: dict[int, Ints], n_categories: NDArray[np.int32]) -> "Booster":
        """Move the categories of some columns to new ``codes``. The others are as if unseen."""
        if not codes:
            return self
        kept = np.arange(self.n_inputs) if self.encoder is None else self.encoder.kept
        by_feature = {place: codes[column] for place, column in enumerate(kept) if column in codes}
        rounds = [[_recoded(arrays, by_feature) for arrays in trees] for trees in self.rounds]
        encoder = self.encoder and self.encoder.recoded(codes, n_categories)
        return self.changed(rounds=rounds, encoder=encoder)

    def trees_of(self, output: int) -> list[tuple[TreeArrays, int, float]]:
        """List the trees that add to an output, each with its column of values and its rate."""
        found = []
        for trees, rate in zip(self.rounds, self.rates, strict=True):
            column = output
            for arrays in trees:
                if column < arrays.leaf_value.shape[1]:
                    found.append((arrays, column, rate))
                column = (column - arrays.leaf_value.shape[1]) % self.n_outputs
        return found

    def tree(self, round_: int, place: int = 0) -> Tree:
        """Return one tree of a round, before the round's learning rate."""
        return Tree(self.rounds[round_][place], self.n_features)

    def _table(self, features: Features) -> Features:
        return features if self.encoder is None else self.encoder.transform(features)

    def initial_raw(self, n_rows: int, offset: Floats | None) -> Floats:
        """Return base + offset, of shape (rows, outputs)."""
        raw = self._base_row.copy() if n_rows == 1 else self._base_row.repeat(n_rows, 0)
        return raw if offset is None else np.add(raw, offset, out=raw)

    def add_trees(self, table: Features, raw: Floats, n_jobs: int | None) -> Floats:
        """Add Σ trees to ``raw``. The table already has any target encodings."""
        return self._predictor.add(table, raw, n_jobs)

    def raw(self, features: Features, n_jobs: int | None, offset: Floats | None = None) -> Floats:
        """Return base + offset + Σ trees, of shape (rows, outputs)."""
        raw = self.initial_raw(features.shape[0], offset)
        return self._predictor.add(self._table(features), raw, n_jobs)

    def serve(self, schema: Schema, row: dict[str, Any], responds: bool) -> Floats | None:
        """Return ``raw`` for one dict, or ``respond`` to that; None if it needs the long way.

        The schema has no offset, and the booster no ``ranks`` if it ``responds``.
        """
        served, server = self._server
        if served is not schema:
            encoder, predictor, server = self.encoder, self._predictor, None
            if schema._row_reader is not None and (encoder is None or encoder.tables):
                lookup = None if encoder is None else encoder._lookup
                packed = predictor._model or predictor._packed(1)
                server = RowServer(schema._row_reader, lookup, packed, self.base.copy(), self.link)
            self._server = schema, server
        return None if server is None else server.answer(row, responds)

    def staged_raw(
        self, features: Features, n_jobs: int | None, offset: Floats | None = None
    ) -> Iterator[Floats]:
        """Yield ``raw`` as it stands after each round."""
        table, raw = self._table(features), self.initial_raw(features.shape[0], offset)
        start = 0
        for trees in self.rounds:
            yield self._predictor.add(table, raw, n_jobs, start, start + len(trees)).copy()
            start += len(trees)

    def respond(self, raw: Floats) -> Floats:
        """Apply the link: return means, or a column of probabilities for each class."""
        return apply_link(self.link, raw, self.ranks)

    def apply(self, features: Features, n_jobs: int | None) -> NDArray[np.int64]:
        """Return each row's leaf node, of shape (rows, rounds, trees in the fullest round).

        A round with fewer trees is filled up with 0.
        """
        leaves = self._predictor.apply(self._table(features), n_jobs)
        sizes = np.array([len(trees) for trees in self.rounds], np.intp)
        has_tree = np.arange(sizes.max(initial=self.n_outputs)) < sizes[:, None]
        if has_tree.all():
            return leaves.reshape(len(leaves), *has_tree.shape)
        filled = np.zeros((len(leaves), *has_tree.shape), np.int64)
        filled[:, has_tree] = leaves
        return filled

    @cached_property
    def gains(self) -> Floats:
        """Each input column's total gain, for a unit of weight at each tree's root."""
        trees = [arrays for trees in self.rounds for arrays in trees]
        gains = np.zeros(self.n_features)
        for first in range(0, len(trees), _TREES_AT_A_TIME):
            joined = Tree(_end_to_end(trees[first : first + _TREES_AT_A_TIME]), self.n_features)
            gains += joined.compute_feature_importances(normalize=False)
        gains = np.maximum(gains, 0)
        if self.encoder is None:
            return gains
        return np.bincount(self.encoder.sources, gains, self.n_inputs).astype(np.float64)
