"""The absolute-error criterion: running weighted medians in a Fenwick tree over target ranks."""

from libc.string cimport memset

from ._sorting cimport code_of, index_of
from ._splitter cimport respects_direction
from ._support cimport bit_length, bits_of
from ._worker_pool cimport checkpoint


cdef struct FenwickTree:
    double* tree  # pairs of weight and weighted target, indexed from 1
    const double* targets  # by rank
    int64_t size
    double weight
    double total
    double median


cdef inline void insert(
    FenwickTree* sample, int64_t rank, double weight, double amount
) noexcept nogil:
    sample.weight += weight
    sample.total += amount
    rank += 1
    while rank <= sample.size:
        sample.tree[2 * rank] += weight
        sample.tree[2 * rank + 1] += amount
        rank += rank & -rank


cdef inline int64_t last_below(FenwickTree* sample, double limit, double* below) noexcept nogil:
    """Count the ranks whose running weight is under ``limit``; ``below`` receives their sums."""
    cdef int64_t rank = 0, step = <int64_t>1 << bit_length(sample.size) >> 1, ahead
    cdef double weight = 0, total = 0, taken
    while step > 0:
        ahead = min(rank + step, sample.size)
        taken = (rank + step <= sample.size) & (weight + sample.tree[2 * ahead] < limit)
        weight += taken * sample.tree[2 * ahead]
        total += taken * sample.tree[2 * ahead + 1]
        rank += step * <int64_t>taken
        step >>= 1
    below[0], below[1] = weight, total
    return rank


cdef inline double absolute_loss(FenwickTree* sample, bint needs_median) noexcept nogil:
    cdef double[2] below
    cdef double median = sample.targets[last_below(sample, sample.weight / 2, below)]
    cdef double loss = (sample.total - 2 * below[1]) - median * (sample.weight - 2 * below[0])
    if needs_median:  # weights are whole, so a quarter more finds the upper median
        sample.median = median + sample.targets[last_below(sample, sample.weight / 2 + 0.25, below)]
        sample.median /= 2
    return loss


cdef inline bint is_candidate(SortedSamples* samples, int64_t cut) noexcept nogil:
    return (
        samples.first_cut <= cut < samples.stop_cut and code_of(samples.keys[cut]) != code_of(
            samples.keys[cut + 1]
        )
    )


cdef double sweep(
    NodeStats* node, SortedSamples* samples, ScanWorkspace* space, int64_t output, bint from_right
) noexcept nogil:
    """Add one side's loss to each candidate's, and return the loss of the whole node."""
    cdef int64_t n = node.n, step, i, cut, index
    cdef FenwickTree sample = FenwickTree(
        space.sums.data(), &node.sorted_targets[output * n], n, 0, 0, 0
    )
    cdef const double* item
    memset(sample.tree, 0, 2 * (n + 1) * sizeof(double))
    for step in range(n):
        if step & 65535 == 65535:
            checkpoint()
        i = n - 1 - step if from_right else step
        index = index_of(samples.keys[i])
        item = &node.items[index * node.item_size]
        insert(&sample, node.target_ranks[output * n + index], item[0], item[1 + output])
        cut = i - from_right
        if is_candidate(samples, cut):
            space.losses[2 * cut + from_right] += absolute_loss(&sample, samples.direction != 0)
            space.medians[2 * cut + from_right] = sample.median
    return absolute_loss(&sample, False)


cdef int64_t score_median_cuts(
    NodeStats* node, SortedSamples* samples, ScanWorkspace* space
) noexcept nogil:
    cdef int64_t output, cut, best = -1
    cdef double parent = 0
    cdef double* losses = space.losses.room(2 * node.n)
    cdef double* medians = space.medians.room(2 * node.n)
    space.sums.room(2 * (node.n + 1))
    memset(losses, 0, 2 * node.n * sizeof(double))
    for output in range(node.targets.n_outputs):
        parent += sweep(node, samples, space, output, False)
        sweep(node, samples, space, output, True)
    for cut in range(samples.first_cut, samples.stop_cut):
        space.scores[cut] = -1
        if is_candidate(samples, cut) and (
            samples.direction == 0
            or respects_direction(node, samples.direction, medians[2 * cut], medians[2 * cut + 1])
        ):
            space.scores[cut] = bits_of(max(0.0, parent - (losses[2 * cut] + losses[2 * cut + 1])))
            best = max(best, space.scores[cut])
    return best
