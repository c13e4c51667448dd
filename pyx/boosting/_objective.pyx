"""Losses, their derivatives and their links, over whole arrays. The formulas are in losses.h."""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN, fabs
from libc.string cimport memcpy, strcmp

from ._elementary cimport exponentiate, logarithm
from ._sums cimport add_terms, merge_sum, value_of_sum
from ._support cimport DEALT_ROWS, Vector, count_bands
from ._worker_pool cimport run_subtasks, run_tasks


cdef extern from "losses.h" namespace "ensemble" nogil:
    const int SOFTMAX
    ctypedef struct LossFacts:
        const char* name
        Link link
        const char* targets
        LeafRule leaves
        const char* parameter
    ctypedef struct LossBlock:
        const double* y
        const double* raw
        const double* weights
        double* losses
        double* pairs
        int64_t n
        double parameter
    LossFacts facts_of(int)
    void evaluate_block(int, LossBlock)
    void softmax_rows(const double*, int64_t, int64_t, double*, double*)
    void logistic_rows(const double*, int64_t, double*)


LINKS = ("identity", "exp", "logistic", "doubled_logistic", "softmax")
cdef tuple LEAF_RULES = ("newton", "median", "quantile", "huber")


cdef dict list_losses():
    cdef dict found = {}
    cdef LossFacts facts = facts_of(0)
    while facts.name != NULL:
        found[facts.name.decode()] = (
            LINKS[<int>facts.link], facts.targets.decode(), LEAF_RULES[<int>facts.leaves],
            facts.parameter.decode() or None,
        )
        facts = facts_of(len(found))
    return found


FACTS = list_losses()
cdef dict KINDS = {name: kind for kind, name in enumerate(FACTS)}

cdef enum:
    BLOCK = 256


cdef cppclass LossArgs:
    int kind
    int64_t n_outputs
    const double* parameters
    RowData rows
    double* gradients
    bint needs_squares
    int n_bands
    Vector[OutputSums] sums  # by band and output, with a gap between two bands
    Vector[Vector[double]] shares


cdef void add_magnitudes(
    const double* pairs, int64_t n, bint needs_squares, OutputSums* sums
) noexcept nogil:
    cdef double[BLOCK] g, h
    cdef int64_t i, size
    while n > 0:
        size = min(n, <int64_t>BLOCK)
        for i in range(size):
            g[i], h[i] = fabs(pairs[2 * i]), pairs[2 * i + 1]
        add_terms(&sums.g, g, size)
        add_terms(&sums.h, h, size)
        if needs_squares:
            for i in range(size):
                g[i] *= g[i]
            add_terms(&sums.squares, g, size)
        pairs, n = pairs + 2 * size, n - size


cdef void evaluate_rows(LossArgs* r, int64_t first, int64_t n, int band) noexcept nogil:
    cdef double[BLOCK] y, raw, ones, losses
    cdef double[2 * BLOCK] unused
    cdef int64_t i, k, width = r.n_outputs, n_targets = r.rows.n_targets
    cdef OutputSums* sums = &r.sums[band * (width + 1)]
    cdef const double* scores = r.rows.raw + first * width
    cdef const double* targets = r.rows.y + first * n_targets
    cdef LossBlock block = LossBlock(targets, scores, &ones[0], &losses[0], &unused[0], n, 0)
    if r.rows.weights != NULL:
        block.weights = r.rows.weights + first
    for i in range(n if r.rows.weights == NULL else 0):
        ones[i] = 1
    if r.kind == SOFTMAX:
        softmax_rows(scores, n, width, r.shares[band].room(n * width), <double*>losses)
        for i in range(n):
            losses[i] = block.weights[i] * (losses[i] - scores[i * width + <int64_t>targets[i]])
        add_terms(&sums.loss, losses, n)
        scores = r.shares[band].data()
    for k in range(width if r.kind != SOFTMAX or r.gradients != NULL else 0):
        if r.kind == SOFTMAX:
            for i in range(n):
                y[i], raw[i] = targets[i] == k, scores[i * width + k]
            block.y, block.raw = y, raw
        elif width > 1:
            for i in range(n):
                y[i], raw[i] = targets[i * n_targets + k % n_targets], scores[i * width + k]
            block.y, block.raw = y, raw
        if r.gradients != NULL:
            block.pairs = r.gradients + 2 * (k * r.rows.n_rows + first)
        block.parameter = r.parameters[k]
        evaluate_block(r.kind, block)
        if r.kind != SOFTMAX:
            add_terms(&sums[k].loss, losses, n)
        if r.gradients != NULL:
            add_magnitudes(block.pairs, n, r.needs_squares, sums + k)


cdef void evaluate_band(void* context, int64_t band, int _worker) noexcept nogil:
    cdef LossArgs* r = <LossArgs*>context
    cdef int64_t first = band * DEALT_ROWS, n_rows = r.rows.n_rows
    while first < n_rows:
        evaluate_rows(r, first, min(<int64_t>BLOCK, n_rows - first), band)
        first += BLOCK
        if first % DEALT_ROWS == 0:
            first += (r.n_bands - 1) * DEALT_ROWS


cdef cppclass BlockArgs:
    BlockTask task
    void* context
    Vector[OutputSums] sums  # of each worker, with a gap between two


cdef void run_block(void* context, int64_t block, int worker) noexcept nogil:
    cdef BlockArgs* r = <BlockArgs*>context
    r.task(r.context, block, worker, &r.sums[2 * worker])


cdef void sum_blocks(
    int n_threads, int64_t n_blocks, BlockTask task, void* context, OutputSums* sums
) noexcept nogil:
    cdef BlockArgs r
    cdef int worker
    r.task, r.context = task, context
    r.sums.resize(2 * n_threads)
    run_subtasks(n_threads, n_blocks, run_block, &r)
    sums[0] = r.sums[0]
    for worker in range(1, n_threads):
        merge_sum(&sums.loss, r.sums[2 * worker].loss)
        merge_sum(&sums.g, r.sums[2 * worker].g)
        merge_sum(&sums.h, r.sums[2 * worker].h)
        merge_sum(&sums.squares, r.sums[2 * worker].squares)


cdef class Objective:
    """The loss of an ``ensemble_core._gbdt.objective.Objective``, with parameters of its own."""

    def __init__(self, objective):
        self.kind, self.n_outputs = KINDS.get(objective.loss, len(KINDS)), objective.n_outputs
        self.link, self.leaves = facts_of(self.kind).link, facts_of(self.kind).leaves
        self.n_bound = -1
        self.definition, self.parameters = objective, objective.parameters.copy()
        self.function = None if objective.function is None else objective.call_function

    def on_rows(self, dataset):
        """Return the objective that evaluates the rows of one data set."""
        return self

    cdef void evaluate(
        self, RowData rows, double* gradients, bint needs_squares, OutputSums* sums, int n_threads
    ) noexcept nogil:
        cdef LossArgs r
        cdef int64_t i, n_sums = self.n_outputs * sizeof(OutputSums) // sizeof(ExactSum)
        cdef int64_t band, stride = n_sums + sizeof(OutputSums) // sizeof(ExactSum)
        r.n_bands = count_bands(rows.n_rows, n_threads)
        r.kind, r.n_outputs, r.parameters = self.kind, self.n_outputs, &self.parameters[0]
        r.rows, r.gradients, r.needs_squares = rows, gradients, needs_squares
        r.shares.resize(r.n_bands)
        cdef ExactSum* parts = <ExactSum*>r.sums.room(r.n_bands * (self.n_outputs + 1))
        run_subtasks(r.n_bands, r.n_bands, evaluate_band, &r)
        for band in range(1, r.n_bands):
            for i in range(n_sums):
                merge_sum(&parts[i], parts[band * stride + i])
        memcpy(sums, parts, n_sums * sizeof(ExactSum))

    cdef double mean_loss(self, const OutputSums* sums, double weight) noexcept nogil:
        """NaN for a user's loss, which has only derivatives."""
        cdef ExactSum total = sums.loss
        cdef int64_t k
        if self.function is not None or weight == 0:
            return NAN
        for k in range(1, self.n_outputs):
            merge_sum(&total, sums[k].loss)
        return value_of_sum(&total) / weight / (1 if self.kind == SOFTMAX else self.n_outputs)

    def total_losses(
        self, const double[:, ::1] y, const double[:, ::1] raw, const double[::1] weights,
        double[:, :, ::1] gradients=None,
    ):
        """Return each output's sum of the weighted losses of some raw predictions.

        Any ``gradients``, of shape (outputs, rows, 2), receive the weighted g and h.
        """
        cdef TotalArgs r
        if (
            y.shape[0] != raw.shape[0] or raw.shape[1] != self.n_outputs
            or weights is not None and weights.shape[0] != y.shape[0]
            or self.n_bound not in (-1, y.shape[0])
            or gradients is not None
            and np.shape(gradients) != (self.n_outputs, y.shape[0], 2)
        ):
            raise ValueError("The targets, predictions and weights differ in size.")
        r.objective = <void*>self
        r.gradients = <double*>NULL if gradients is None else &gradients[0, 0, 0]
        r.sums.resize_or_raise(self.n_outputs)
        r.rows = RowData(y.shape[0], y.shape[1], &y[0, 0], NULL, <double*>&raw[0, 0])
        if weights is not None:
            r.rows.weights = &weights[0]
        run_tasks(1, 1, total_task, &r)
        return np.array([value_of_sum(&r.sums[k].loss) for k in range(self.n_outputs)])


cdef cppclass TotalArgs:
    void* objective
    double* gradients
    RowData rows
    Vector[OutputSums] sums


cdef void total_task(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef TotalArgs* r = <TotalArgs*>context
    (<Objective>r.objective).evaluate(r.rows, r.gradients, False, r.sums.data(), 1)


cdef void respond(
    Link link, const double* raw, int64_t n, int64_t width, double* out
) noexcept nogil:
    cdef int64_t i
    cdef double doubled
    if link == SOFTMAX_LINK:
        softmax_rows(raw, n, width, out, <double*>NULL)
    elif link == LOGISTIC:
        logistic_rows(raw, n, out)
    elif link == DOUBLED_LOGISTIC:
        for i in range(n):
            doubled = 2 * raw[i]
            logistic_rows(&doubled, 1, out + 2 * i)
    elif n > 0:
        memcpy(out, raw, n * width * sizeof(double))
        exponentiate(out, n * width if link == EXP else 0)


cdef object empty = np.empty


def apply_link(str name, raw):
    """Return means, or a column of probabilities for each class. The same bits on any processor."""
    cdef Link link = <Link><int>LINKS.index(name)
    cdef Py_buffer given, out  # memoryviews would take as long as one row's trees
    PyObject_GetBuffer(raw, &given, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    try:
        if given.ndim != 2 or strcmp(given.format, "d") != 0:
            raise ValueError("Expected a 2-D array of float64.")
        if response_width(link, 0) and given.shape[1] != 1:
            raise ValueError("Two classes have one raw score.")
        result = empty((given.shape[0], response_width(link, given.shape[1])))
        PyObject_GetBuffer(result, &out, PyBUF_WRITABLE)
        respond(link, <const double*>given.buf, given.shape[0], given.shape[1], <double*>out.buf)
        PyBuffer_Release(&out)
        return result
    finally:
        PyBuffer_Release(&given)


def log(values):
    """Return the logarithm of each value, with the same bits on every processor; -709 for 0."""
    result = np.array(values, np.float64, order="C")
    cdef double[::1] flat = result.reshape(-1)
    cdef int64_t i
    for i in range(flat.shape[0]):
        flat[i] = logarithm(flat[i])
    return result
