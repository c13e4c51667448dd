"""The weighted pairs of Harrell's concordance, counted in a Fenwick tree over the ranks of risk."""

import numpy as np

from libc.stdint cimport int64_t


cdef inline double weight_below(const double[::1] tree, int64_t rank) noexcept nogil:
    cdef double total = 0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total


def weights_below(
    const int64_t[::1] ranks, const double[::1] weights, const int64_t[::1] counts,
    const int64_t[::1] limits,
):
    """For each i, weigh those of the first ``counts[i]`` rows that rank under ``limits[i]``.

    ``counts`` rises, and no rank, count or limit exceeds the number of rows.
    """
    cdef int64_t i, rank, row = 0, n = ranks.shape[0]
    result = np.empty(counts.shape[0])
    cdef double[::1] tree = np.zeros(n + 1), answers = result
    with nogil:
        for i in range(counts.shape[0]):
            while row < counts[i]:
                rank = ranks[row] + 1
                while rank <= n:
                    tree[rank] += weights[row]
                    rank += rank & -rank
                row += 1
            answers[i] = weight_below(tree, limits[i])
    return result
