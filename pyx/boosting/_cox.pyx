"""Cox's negative log partial likelihood, with Breslow's rule for tied times.

A row's h is its expected number of events. That bounds the second derivative, and unlike it is in
proportion to the row's weight.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from ._elementary cimport exponentiate, logarithm
from ._objective cimport Objective, OutputSums, RowData, add_magnitudes, sum_blocks
from ._sums cimport add_terms
from ._support cimport Vector
from ._worker_pool cimport run_subtasks

cdef enum:
    BLOCK = 1 << 10
    ROWS_PER_THREAD = 1 << 12

cdef double LOWEST = -300  # below the highest score, so that no risk set is 0


cdef cppclass CoxArgs:
    # The rows are in ``order`` of falling time, and ``runs`` numbers their distinct times.
    const int64_t* order
    const int64_t* runs
    const uint8_t* is_event
    RowData rows
    double* gradients
    bint needs_squares
    double highest
    Vector[double] risks, events  # each row's weight times e^score; its weight, if an event
    # By run: the sum S of the risks at its time or later, then the sum of D / S over
    # its time and those before, where D is the weight of a time's events.
    Vector[double] at_risk, hazard


cdef inline double score_at(CoxArgs* r, int64_t i) noexcept nogil:
    return max(r.rows.raw[r.order[i]] - r.highest, LOWEST)


cdef void find_risks(void* context, int64_t block, int _worker) noexcept nogil:
    cdef CoxArgs* r = <CoxArgs*>context
    cdef int64_t i, first = block * BLOCK, stop = min(first + BLOCK, r.rows.n_rows)
    cdef double weight
    for i in range(first, stop):
        r.risks[i] = score_at(r, i)
    exponentiate(&r.risks[first], stop - first)
    for i in range(first, stop):
        weight = 1 if r.rows.weights == NULL else r.rows.weights[r.order[i]]
        r.risks[i], r.events[i] = r.risks[i] * weight, weight * r.is_event[i]


cdef void sum_over_time(CoxArgs* r) noexcept nogil:
    cdef int64_t i, n_runs = r.runs[r.rows.n_rows - 1] + 1
    cdef double total = 0, hazard = 0
    r.at_risk.room(n_runs)
    r.hazard.assign(n_runs, 0)
    for i in range(r.rows.n_rows):
        total += r.risks[i]
        r.at_risk[r.runs[i]] = total
        r.hazard[r.runs[i]] += r.events[i]
    for i in range(n_runs - 1, -1, -1):
        r.hazard[i] = hazard = hazard + r.hazard[i] / r.at_risk[i]


cdef void evaluate_block(
    void* context, int64_t block, int _worker, OutputSums* sums
) noexcept nogil:
    cdef CoxArgs* r = <CoxArgs*>context
    cdef int64_t i, k, first = block * BLOCK, n = min(<int64_t>BLOCK, r.rows.n_rows - first)
    cdef double[BLOCK] losses
    cdef double[2 * BLOCK] pairs
    cdef double expected
    for k in range(n):
        i = first + k
        losses[k] = r.events[i] * (logarithm(r.at_risk[r.runs[i]]) - score_at(r, i))
    add_terms(&sums.loss, losses, n)
    if r.gradients == NULL:
        return
    for k in range(n):
        i = first + k
        expected = r.risks[i] * r.hazard[r.runs[i]]
        r.gradients[2 * r.order[i]] = pairs[2 * k] = expected - r.events[i]
        r.gradients[2 * r.order[i] + 1] = pairs[2 * k + 1] = expected
    add_magnitudes(pairs, n, r.needs_squares, sums)


cdef class CoxObjective(Objective):
    """The loss "cox". A row is an event if its two bounds are equal."""

    cdef CoxArgs args
    cdef object keep_alive

    def on_rows(self, dataset):
        cdef CoxObjective bound = CoxObjective(self.definition)
        lower, upper = dataset.bounds.T
        falling = np.argsort(-lower, kind="stable").astype(np.int64)
        cdef const int64_t[::1] order = falling
        cdef const int64_t[::1] runs = np.cumsum(np.diff(lower[falling], prepend=lower.max()) != 0)
        cdef const uint8_t[::1] is_event = (lower == upper)[falling].view(np.uint8)
        bound.keep_alive, bound.n_bound = (order, runs, is_event), len(order)
        bound.args.order, bound.args.runs, bound.args.is_event = &order[0], &runs[0], &is_event[0]
        return bound

    cdef void evaluate(
        self, RowData rows, double* gradients, bint needs_squares, OutputSums* sums, int n_threads
    ) noexcept nogil:
        cdef CoxArgs* r = &self.args
        cdef int64_t i, n_blocks = (rows.n_rows + BLOCK - 1) // BLOCK
        cdef double highest = -INFINITY
        for i in range(rows.n_rows):
            highest = max(highest, rows.raw[i])
        r.rows, r.gradients, r.needs_squares, r.highest = rows, gradients, needs_squares, highest
        r.risks.room(rows.n_rows)
        r.events.room(rows.n_rows)
        n_threads = min(<int64_t>n_threads, 1 + rows.n_rows // ROWS_PER_THREAD)
        run_subtasks(n_threads, n_blocks, find_risks, r)
        sum_over_time(r)
        sum_blocks(n_threads, n_blocks, evaluate_block, r, sums)
