"""Minimal cost-complexity pruning, in O(n log n) by merging heaps from the leaves up."""

import numpy as np

from libc.stdint cimport int32_t, int64_t


cdef struct Heaps:
    # Skew heaps of splits, the largest alpha on top. -1 is the empty heap.
    const double* alpha
    int32_t* first
    int32_t* second


cdef int32_t merge(Heaps* heaps, int32_t a, int32_t b) noexcept nogil:
    cdef int32_t root = -1, following
    cdef int32_t* link = &root
    while a >= 0 and b >= 0:
        if heaps.alpha[a] < heaps.alpha[b]:
            a, b = b, a
        link[0], following = a, heaps.second[a]
        heaps.second[a] = heaps.first[a]
        link, a = &heaps.first[a], following
    link[0] = max(a, b)
    return root


def weakest_links(const int32_t[::1] right, const double[::1] gains):
    """Return, by node, the alpha at which it becomes a leaf and the cost that this adds.

    ``gains`` holds each split's own decrease of cost. A split that vanishes only with an ancestor
    has the cost NaN, as has a leaf.
    """
    cdef int64_t i, n = right.shape[0]
    if gains.shape[0] != n:
        raise ValueError("gains needs one entry for each node.")
    alphas, costs = np.full(n, np.inf), np.full(n, np.nan)
    cdef double[::1] alpha = alphas, cost = costs, size = np.ones(n)
    cdef int32_t[:, ::1] links = np.full((3, n), -1, np.int32)
    cdef int32_t[::1] heap_of = links[2]
    cdef Heaps heaps = Heaps(&alpha[0], &links[0, 0], &links[1, 0])
    cdef double not_a_number = np.nan
    cdef int32_t top
    for i in range(n - 1, -1, -1):
        if right[i] < 0:
            continue
        # The splits below that would outlast this one on their own go together with it.
        top = merge(&heaps, heap_of[i + 1], heap_of[right[i]])
        cost[i] = gains[i]
        while top >= 0 and alpha[top] * size[i] >= cost[i]:
            cost[i] += cost[top]
            size[i] += size[top]
            cost[top] = not_a_number
            top = merge(&heaps, heaps.first[top], heaps.second[top])
        alpha[i] = cost[i] / size[i]
        heap_of[i] = merge(&heaps, top, i)
    return alphas, costs
