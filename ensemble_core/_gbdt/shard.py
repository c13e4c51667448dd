"""The interface to rows in other processes."""

from typing import Protocol

from .._utils.typing import Floats, Ints, Mask


class ShardCalls(Protocol):
    """What a trainer asks of its rows: ``Shards`` of ``pyx/boosting/_shard.pxd``, in arrays.

    The native ``ShardServer`` answers for one shard. An implementation for several passes each
    call to all of them, and adds up their histograms and their partial sums.
    """

    def differentiate(self) -> Ints:
        """Find each row's g and h. Return partial sums of each output's loss, |g|, h and g²."""

    def sum_loss(self) -> Ints:
        """Return the same array, with only the losses summed."""

    def sample(self, seed: int, bound: float) -> None:
        """Keep, for this round's trees, the rows whose draw is below the bound."""

    def start_tree(
        self, output: int, is_allowed: Mask | None, scales: tuple[float, float, int]
    ) -> None:
        """Begin a tree on one output's gradients, and on a mask of features or all."""

    def histograms(self, steps: Ints, sides: Mask) -> Ints:
        """Apply splits, and build the histograms of the children that they name."""

    def sum_leaves(self, leaves: Ints) -> Ints:
        """Return partial sums of each leaf's g, h and weight."""

    def follow(self, steps: Ints, sides: Mask, leaves: Ints) -> None:
        """Send down a finished tree the rows that did not help to grow it."""

    def add_leaves(self, output: int, values: Floats) -> None:
        """Add each leaf's value to its rows' raw predictions."""
