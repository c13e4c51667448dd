"""Everything that decides a booster, apart from its rows and its number of rounds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from .._native._keyed_draws import substream
from .._tree.config import TreeConfig
from .._utils.typing import Floats, Mask
from .objective import Objective

# With more, a column's rare categories gain from target encodings beside its sets.
FEW_CATEGORIES = 32


class Stream(IntEnum):
    """The independent uses of one seed. The native trainer has 3 to 6."""

    HOLD_OUT = 0
    BINS = 1
    CATEGORY_ORDER = 2
    FOLDS = 7
    RECIPES = 8
    GROUPING = 9
    DROPOUT = 10

    def seed(self, root: int, *path: int) -> int:
        """Return this use's seed, for a round or a tree if ``path`` names one."""
        return substream(root, self, *path)


@dataclass(frozen=True)
class Sampling:
    """Which rows each round sees: ``method`` is "uniform", "goss", "mvs" or "bayesian".

    ``share`` is the part of the rows that is kept; under "goss", of those that it would keep.
    "bayesian" keeps all, and weighs each by an exponential draw to the power ``temperature``.
    """

    method: str = "uniform"
    share: float = 1.0
    top_rate: float = 0.2
    other_rate: float = 0.1
    period: int = 1  # how many rounds in a row share one uniform sample
    temperature: float = 1.0


@dataclass(frozen=True)
class Dropout:
    """DART: each round leaves out each earlier one with the chance ``rate``.

    A round drops none with the chance ``skip``; otherwise at most ``most``, and perhaps
    ``at_least_one``. If it ``is_weighted``, a round's chance follows its learning rate. With k
    dropped and the learning rate η, ``scheme`` gives the factors on the new trees and the dropped:
    "tree" 1 / (k + η) and k / (k + η); "forest" 1 / (1 + η) for both; "lightgbm" 1 / (k + 1) and
    k / (k + 1).
    """

    rate: float
    skip: float = 0.0
    most: int | None = None
    at_least_one: bool = False
    is_weighted: bool = False
    scheme: str = "tree"


@dataclass(frozen=True)
class Config:
    """How to boost.

    Attributes
    ----------
    tree_config : TreeConfig
        The rules of each tree, in terms of the input's columns. Histogram trees take the "newton"
        criterion, and of its limits on size only ``max_depth``, ``max_leaf_nodes``,
        ``min_samples_leaf`` and ``min_child_weight``.
    rate_growth : float
        Round i, from 0, has the learning rate ``learning_rate * (1 + i * rate_growth)``.
    tree_method : {"hist", "exact"}
    grow_policy : {"leafwise", "depthwise", "symmetric"}
        Under a limit on leaves, "depthwise" takes the best splits of the shallowest level first.
    features : ndarray or None
        A mask of the columns that trees may use.
    colsample : tuple of float
        The share of those for a tree, of a tree's for a level, and of a level's for a node.
    categorical_method : {"partition", "ordered_target"}
    least_encoded : int
        The fewest categories of a column that "ordered_target" encodes. Two can be parted in only
        one way, so an encoding could only add noise.
    prefers_sets : bool
        Whether trees leave aside the encodings of the columns that they can split as sets.
    category_smoothing : float
        Histogram trees order categories by G / (H + this).
    min_category_rows : int
        In a histogram tree, categories with fewer rows in a node go with its missing values.
    base_score : float, sequence or None
        On the raw scale. None is the constant with the least loss.
    missing_as : ndarray or None
        For each input column, the value whose side missing ones take at a histogram split that saw
        none. None is the heavier side.
    score_noise : float
        Histogram trees add this much of the gradients' spread, as noise, to the root of each cut's
        score. It fades once the learning rates add up to ln(rows).
    prunes_below : float
        An exact tree loses, from the leaves up, each split that gains less.
    weighs_by_hessian : bool
        Whether a node's weight is the sum of its Hessians, and not of its rows' weights.
    zeroes_stumps : bool
        Whether a tree with no split adds 0.
    histogram_bytes : int
        About how much memory may hold histograms for later subtraction. It changes no result.
    """

    objective: Objective
    tree_config: TreeConfig
    learning_rate: float = 0.1
    rate_growth: float = 0.0
    tree_method: str = "hist"
    grow_policy: str = "leafwise"
    max_bins: int = 255
    sampling: Sampling = field(default_factory=Sampling)
    dropout: Dropout | None = None
    features: Mask | None = None
    colsample: tuple[float, float, float] = (1.0, 1.0, 1.0)
    categorical_method: str = "partition"
    least_encoded: int = 3
    prefers_sets: bool = False
    category_smoothing: float = 0.0
    min_category_rows: int = 1
    base_score: float | Sequence[float] | None = None
    missing_as: Floats | None = None
    score_noise: float = 0.0
    prunes_below: float = 0.0
    weighs_by_hessian: bool = False
    zeroes_stumps: bool = False
    seed: int = 0
    n_jobs: int | None = None
    histogram_bytes: int = 1 << 28

    def __post_init__(self) -> None:
        if self.tree_method == "exact":
            if self.grow_policy == "symmetric":
                raise ValueError('Symmetric trees need tree_method="hist", not "exact".')
            if self.sampling.method != "uniform":
                raise ValueError('GOSS and MVS need tree_method="hist", not "exact".')
        elif self.tree_config.criterion != "newton":
            raise ValueError("Histogram trees take only the second-order gain.")
        sampling = self.sampling
        if sampling.method == "goss" and sampling.top_rate + sampling.other_rate > 1 + 1e-12:
            raise ValueError(
                f"top_rate + other_rate must be at most 1, not {sampling.top_rate} + "
                f"{sampling.other_rate}."
            )
        if self.objective.huber_alpha is not None and sampling.method != "uniform":
            raise ValueError("A Huber loss whose δ follows the residuals needs uniform sampling.")
