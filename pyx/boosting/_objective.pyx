"""Losses, their derivatives and their links, over whole arrays. The formulas are in losses.h."""

import numpy as np

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t

from ._elementary cimport logarithm
from ._sums cimport ExactSum, add_terms, merge_sum
from ._support cimport Vector
from ._worker_pool cimport run_tasks


cdef extern from "losses.h" namespace "ensemble" nogil:
    const int SOFTMAX
    ctypedef struct LossFacts:
        const char* name
        const char* link
        const char* targets
        bint refits_leaves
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
    void exponentiate(double*, int64_t)
    void softmax_rows(const double*, int64_t, int64_t, double*, double*)
    void logistic_rows(const double*, int64_t, double*)


cdef dict list_losses():
    cdef dict found = {}
    cdef LossFacts facts = facts_of(0)
    while facts.name != NULL:
        found[facts.name.decode()] = (
            facts.link.decode(), facts.targets.decode(), facts.refits_leaves,
            facts.parameter.decode() or None,
        )
        facts = facts_of(len(found))
    return found


FACTS = list_losses()
cdef dict KINDS = {name: kind for kind, name in enumerate(FACTS)}

cdef enum:
    BLOCK = 256
    TASK_ROWS = 8 * BLOCK
    BRIEF = 1 << 13  # values that take less time than winning the GIL back


cdef cppclass LossArgs:
    int kind
    const double* parameters
    const double* y
    const double* raw
    const double* weights
    double* gradients
    int64_t n_rows, n_targets, n_outputs
    ExactSum* sums  # for each worker: the loss, then each output's Σ|g| and Σh
    Vector[Vector[double]] shares


cdef inline void add_magnitudes(const double* pairs, int64_t n, ExactSum* sums) noexcept nogil:
    cdef double[BLOCK] g, h
    cdef int64_t i
    for i in range(n):
        g[i], h[i] = fabs(pairs[2 * i]), pairs[2 * i + 1]
    add_terms(&sums[0], g, n)
    add_terms(&sums[1], h, n)


cdef void evaluate_rows(LossArgs* r, int64_t first, int64_t n, int worker) noexcept nogil:
    cdef double[BLOCK] y, raw, ones, losses
    cdef double[2 * BLOCK] unused
    cdef int64_t i, k, width = r.n_outputs, n_targets = r.n_targets
    cdef ExactSum* sums = r.sums + worker * (1 + 2 * width)
    cdef const double* scores = r.raw + first * width
    cdef const double* targets = r.y + first * n_targets
    cdef LossBlock block = LossBlock(targets, scores, &ones[0], &losses[0], &unused[0], n, 0)
    if r.weights != NULL:
        block.weights = r.weights + first
    for i in range(n if r.weights == NULL else 0):
        ones[i] = 1
    if r.kind == SOFTMAX:
        softmax_rows(scores, n, width, r.shares[worker].room(n * width), <double*>losses)
        for i in range(n):
            losses[i] = block.weights[i] * (losses[i] - scores[i * width + <int64_t>targets[i]])
        add_terms(sums, losses, n)
        scores = r.shares[worker].data()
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
            block.pairs = r.gradients + 2 * (k * r.n_rows + first)
        block.parameter = r.parameters[k]
        evaluate_block(r.kind, block)
        if r.kind != SOFTMAX:
            add_terms(sums, losses, n)
        if r.gradients != NULL:
            add_magnitudes(block.pairs, n, sums + 1 + 2 * k)


cdef void evaluate_task(void* context, int64_t task, int worker) noexcept nogil:
    cdef LossArgs* r = <LossArgs*>context
    cdef int64_t first = task * TASK_ROWS, stop = min(r.n_rows, first + TASK_ROWS)
    while first < stop:
        evaluate_rows(r, first, min(<int64_t>BLOCK, stop - first), worker)
        first += BLOCK


def evaluate(
    kind, const double[::1] parameters, const double[:, ::1] y, const double[:, ::1] raw,
    const double[::1] weights, double[:, :, ::1] gradients, int n_threads,
):
    """Fill ``gradients``, unless None, with the weighted g and h: ``(outputs, rows, 2)``.

    Returns partial sums: of the weighted loss, then of each output's |g| and h.
    ``y`` has a column for each output, or one for all; under "softmax" it holds class numbers.
    """
    cdef LossArgs r
    r.kind = KINDS[kind]
    r.n_rows, r.n_outputs, r.n_targets = raw.shape[0], raw.shape[1], y.shape[1]
    if (
        y.shape[0] != r.n_rows or parameters.shape[0] != r.n_outputs
        or weights is not None and weights.shape[0] != r.n_rows
        or gradients is not None and gradients.size != 2 * r.n_rows * r.n_outputs
    ):
        raise ValueError("The targets, predictions and weights differ in size.")
    cdef int64_t i, n_tasks = (r.n_rows + TASK_ROWS - 1) // TASK_ROWS
    n_threads = max(1, min(n_threads, n_tasks))
    parts = np.zeros((n_threads, 1 + 2 * r.n_outputs, 4), np.int64)
    cdef int64_t[:, :, ::1] sums = parts
    r.sums = <ExactSum*>&sums[0, 0, 0]
    with cython.boundscheck(False):  # there may be no rows
        r.parameters, r.y, r.raw = &parameters[0], &y[0, 0], &raw[0, 0]
        r.weights = <const double*>NULL if weights is None else &weights[0]
        r.gradients = <double*>NULL if gradients is None else &gradients[0, 0, 0]
    r.shares.resize_or_raise(n_threads)
    if n_threads == 1 and r.n_rows * r.n_outputs < BRIEF:
        run_tasks(1, n_tasks, evaluate_task, &r)
    else:
        with nogil:
            run_tasks(n_threads, n_tasks, evaluate_task, &r)
    for i in range(sums.shape[1], n_threads * sums.shape[1]):
        merge_sum(&r.sums[i % sums.shape[1]], r.sums[i])
    return parts[0]


def magnitudes(const double[:, :, ::1] gradients):
    """Return the partial sums of each output's |g| and h, in turn."""
    part = np.zeros((2 * gradients.shape[0], 4), np.int64)
    cdef int64_t[:, ::1] sums = part
    cdef int64_t k, first, n = gradients.shape[1]
    for k in range(gradients.shape[0]):
        for first in range(0, n, BLOCK):
            add_magnitudes(
                &gradients[k, first, 0], min(<int64_t>BLOCK, n - first), <ExactSum*>&sums[2 * k, 0]
            )
    return part


def class_probabilities(const double[:, ::1] raw):
    """Return two columns for one of log odds, and otherwise the softmax of each row."""
    result = np.empty((raw.shape[0], max(2, raw.shape[1])))
    cdef double[:, ::1] shares = result
    with cython.boundscheck(False):  # there may be no rows
        if raw.shape[1] == 1:
            logistic_rows(&raw[0, 0], raw.shape[0], &shares[0, 0])
        else:
            softmax_rows(&raw[0, 0], raw.shape[0], raw.shape[1], &shares[0, 0], <double*>NULL)
    return result


def exp(values):
    """Return e to each value, finite and with the same bits on every processor."""
    result = np.array(values, np.float64, order="C")
    cdef double[::1] flat = result.reshape(-1)
    with cython.boundscheck(False):  # there may be no values
        exponentiate(&flat[0], flat.shape[0])
    return result


def log(values):
    """Return the logarithm of each value, with the same bits on every processor; -709 for 0."""
    result = np.array(values, np.float64, order="C")
    cdef double[::1] flat = result.reshape(-1)
    cdef int64_t i
    for i in range(flat.shape[0]):
        flat[i] = logarithm(flat[i])
    return result
