"""The best split of a few rows. Most of a deep tree's nodes have few.

Comparing every pair of rows, for several features at once, bounds each feature's score with no
sort and no branch. Only those that may win are then searched.
"""

from libc.stdint cimport uint8_t, uint32_t

from ._encoding cimport Column
from ._search cimport search_best
from ._splitter cimport variance_score
from ._tree cimport rounded_score

ctypedef double (*Score)(double, double, double, double) noexcept nogil

cdef extern from "small_nodes.h" namespace "ensemble" nogil:
    enum:
        LANES
    ctypedef struct LaneColumns:
        const uint8_t** codes
        int64_t* size
        double* missing
        double* is_categorical
        double* best
    ctypedef struct SmallNode:
        const uint32_t* rows
        int64_t n
        const double* items
        double weight
        double total
    void bound_scores "ENSEMBLE_BOUND_SCORES"(Score, SmallNode, LaneColumns*)


cdef void find_bounds(
    NodeStats* node, Feature* features, int64_t n, int64_t* bounds, int64_t* order
) noexcept nogil:
    """Plain numbers come first, since their lanes need less work."""
    cdef SmallNode rows = SmallNode(
        node.rows, node.n, node.items.data(), node.total[0], node.total[1]
    )
    cdef int64_t i, k, n_plain = 0
    cdef LaneColumns lanes
    cdef Column* column
    for i in range(n):
        column = features[i].column
        order[n_plain] = order[n - 1 - (i - n_plain)] = i
        n_plain += not (column.is_categorical | column.has_missing)
    while n > 0:
        for k in range(LANES):
            column = features[order[min(k, n - 1)]].column
            lanes.codes[k], lanes.size[k] = column.codes.data(), column.code_bytes
            lanes.missing[k], lanes.is_categorical[k] = column.n_codes, column.is_categorical
        bound_scores(variance_score, rows, &lanes)
        for k in range(min(<int64_t>LANES, n)):
            features[order[k]].varies = lanes.best[k] >= 0
            bounds[order[k]] = rounded_score(lanes.best[k]) if lanes.best[k] >= 0 else -1
        order, n = order + LANES, n - LANES


cdef void search_small_node(
    NodeStats* node, Feature* features, int64_t n, SearchWorkspace* space, Split* best
) noexcept nogil:
    cdef int64_t* bounds = space.bounds.room(2 * n)
    cdef int64_t i, top, highest, winner = -1, least
    find_bounds(node, features, n, bounds, bounds + n)
    while True:
        top, highest = 0, -1
        for i in range(n):
            top = i if bounds[i] > highest else top
            highest = max(highest, bounds[i])
        least = best.score - (top < winner)  # the first feature wins a tie
        if highest <= least:
            return
        bounds[top], best.score, highest = -1, least, best.score
        search_best(node, features + top, space, best)
        if best.score > least:
            winner = top
        else:
            best.score = highest
