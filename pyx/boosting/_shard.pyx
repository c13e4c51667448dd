"""Rows in this process, with their raw predictions and gradients."""

import numpy as np

cimport cython
from libc.string cimport memset

from ._binned_rows cimport add_by_leaf, follow_tree, open_tree, sum_by_leaf
from ._bundles cimport lay_out_rows
from ._histograms cimport build_histograms
from ._objective cimport add_magnitudes
from ._support cimport DEALT_ROWS, count_bands, keyed_bits, unit_interval
from ._worker_pool cimport run_subtasks


cdef int abstract() except -1 with gil:
    raise NotImplementedError


cdef class Shards:
    cdef int differentiate(self, OutputSums* sums) except -1 nogil:
        return abstract()

    cdef int sum_loss(self, OutputSums* sums) except -1 nogil:
        return abstract()

    cdef int sample(self, uint64_t seed, double bound) except -1 nogil:
        return abstract()

    cdef int start_tree(
        self, int64_t output, const uint8_t* is_allowed, GradientQuantizer quantizer
    ) except -1 nogil:
        return abstract()

    cdef int histograms(self, Steps steps, HistBin** out, Reader reader) except -1 nogil:
        return abstract()

    cdef int follow(self, Steps steps, Leaves leaves) except -1 nogil:
        return abstract()

    cdef int sum_leaves(self, Leaves leaves, ExactSum* sums) except -1 nogil:
        return abstract()

    cdef int add_leaves(self, int64_t output, const double* values) except -1 nogil:
        return abstract()


cdef int call_function(Shard shard) except -1 with gil:
    shard.objective.function(shard.y, shard.raw, shard.gradients)
    if shard.weighs_gradients and shard.weights is not None:
        shard.gradients *= shard.weights[:, None]
    return 0


cdef void merge_band(void* shard, int64_t band, int _worker) noexcept nogil:
    cdef RowData rows = (<Shard>shard).rows
    cdef const double* steps = (<Shard>shard).pairs
    cdef int64_t i, k, first = band * DEALT_ROWS, width = (<Shard>shard).objective.n_outputs
    while first < rows.n_rows:
        for k in range(width):
            for i in range(first, min(first + DEALT_ROWS, rows.n_rows)):
                rows.raw[i * width + k] += steps[2 * k * rows.n_rows + i]
        first += count_bands(rows.n_rows, (<Shard>shard).n_threads) * DEALT_ROWS


cdef class Shard(Shards):
    """Consecutive rows, from number ``first_row`` of the whole. It adds its trees to ``raw``.

    Histogram trees read ``features`` as ``BinnedColumns``. Exact trees read a dense or CSR table,
    and apply the weights to the gradients themselves.
    """

    def __init__(
        self, Objective objective, features, y, weights, raw, double weight, int64_t first_row,
        int n_threads,
    ):
        cdef const double[:, ::1] targets = y
        cdef const double[::1] row_weights = weights
        cdef double[:, ::1] scores = raw
        self.n_rows, self.weight, self.first_row = targets.shape[0], weight, first_row
        self.objective, self.n_threads = objective, n_threads
        self.has_weights = weights is not None
        self.y, self.weights, self.raw = y, weights, raw
        self.weighs_gradients = isinstance(features, BinnedColumns)
        if self.weighs_gradients:
            self.columns, self.is_categorical = features, features.bins.is_categorical
            self.binned.builder.table = &self.columns.table
            self.binned.builder.layout = &self.layout
            self.binned.builder.n_threads = n_threads
            self.needs_squares = features.bins.is_categorical.any()  # for the price of a set
        else:
            self.table = Matrix(features, "csr")
        n_feature_rows = self.columns.table.n_rows if self.table is None else self.table.view.n_rows
        if (
            raw.shape != (self.n_rows, objective.n_outputs) or n_feature_rows != self.n_rows
            or weights is not None and len(weights) != self.n_rows
            or objective.n_bound not in (-1, self.n_rows)
        ):
            raise ValueError("The features, targets, predictions and weights differ in size.")
        # The pages of these two are never touched in rows that are only scored.
        self.gradients = np.empty((objective.n_outputs, self.n_rows, 2))
        self.sample_mask = np.zeros(self.n_rows, np.uint8)
        cdef double[:, :, ::1] pairs = self.gradients
        cdef uint8_t[::1] mask = self.sample_mask
        with cython.boundscheck(False):  # a shard may have no rows
            self.pairs, self.mask = &pairs[0, 0, 0], &mask[0]
            self.rows = RowData(self.n_rows, targets.shape[1], &targets[0, 0], NULL, &scores[0, 0])
            if weights is not None:
                self.rows.weights = &row_weights[0]

    def view(self, int n_threads):
        """Return the same binned rows, for one of several trees that grow at once.

        A view writes each row's leaf value in place of its gradient, since two threads must not
        share a row's raw predictions.
        """
        cdef Shard view = Shard.__new__(Shard)
        view.owner, view.n_rows, view.has_weights = self, self.n_rows, self.has_weights
        view.rows, view.pairs = self.rows, self.pairs
        view.binned.builder.table, view.binned.builder.layout = &self.columns.table, &self.layout
        view.binned.builder.n_threads = n_threads
        return view

    def use_squares(self):
        """Have Σg² found with the gradients from now on."""
        (<Shard>(self.owner or self)).needs_squares = True

    @property
    def is_sampled(self):
        """A copy of the mask of the last round's rows."""
        return self.sample_mask.astype(bool) if self.has_sample else np.ones(self.n_rows, bool)

    cdef void use_threads(self, int n_threads) noexcept nogil:
        self.n_threads = self.binned.builder.n_threads = n_threads

    cdef void prepare_histograms(self) noexcept nogil:
        if self.layout.bytes.empty():  # rows that only follow trees never need it
            lay_out_rows(&self.columns.table, &self.is_categorical[0], &self.layout, self.n_threads)

    cdef void merge_views(self) noexcept nogil:
        cdef int n_bands = count_bands(self.n_rows, self.n_threads)
        run_subtasks(n_bands, n_bands, merge_band, <void*>self)

    cdef void sum_magnitudes(self, OutputSums* sums) noexcept nogil:
        cdef int64_t k, n = self.n_rows
        cdef ExactSum loss
        for k in range(self.objective.n_outputs):
            loss = sums[k].loss
            memset(sums + k, 0, sizeof(OutputSums))
            sums[k].loss = loss
            add_magnitudes(self.pairs + 2 * k * n, n, self.needs_squares, sums + k)

    cdef void weigh_sample(self, bint is_inside, double* weights) noexcept nogil:
        cdef int64_t i
        for i in range(self.n_rows):
            weights[i] = (self.mask[i] != 0 or not self.has_sample) == is_inside
            if self.rows.weights != NULL:
                weights[i] *= self.rows.weights[i]

    cdef int differentiate(self, OutputSums* sums) except -1 nogil:
        cdef RowData rows = self.rows
        cdef int64_t i
        if self.objective.function is not None:
            call_function(self)
            memset(sums, 0, self.objective.n_outputs * sizeof(OutputSums))
            self.sum_magnitudes(sums)
            return 0
        if not self.weighs_gradients and self.objective.n_bound < 0:
            rows.weights = NULL
        self.objective.evaluate(rows, self.pairs, self.needs_squares, sums, self.n_threads)
        if rows.weights != self.rows.weights:
            self.sum_loss(sums)
            self.sum_magnitudes(sums)
        elif not self.weighs_gradients and rows.weights != NULL:  # which other rows' g needed
            for i in range(2 * rows.n_rows):
                self.pairs[i] /= rows.weights[i // 2]
        return 0

    cdef int sum_loss(self, OutputSums* sums) except -1 nogil:
        self.objective.evaluate(self.rows, NULL, False, sums, self.n_threads)
        return 0

    cdef int sample(self, uint64_t seed, double bound) except -1 nogil:
        cdef int64_t i, first = self.first_row
        cdef uint8_t* mask = self.mask
        for i in range(self.n_rows):
            mask[i] = unit_interval(keyed_bits(seed, first + i)) < bound
        self.has_sample = True
        return 0

    cdef int start_tree(
        self, int64_t output, const uint8_t* is_allowed, GradientQuantizer quantizer
    ) except -1 nogil:
        cdef const uint8_t* is_sampled = NULL
        if self.owner is None:
            self.prepare_histograms()
            is_sampled = self.mask if self.has_sample else NULL
        elif self.owner.has_sample:
            is_sampled = self.owner.mask
        open_tree(
            &self.binned, self.pairs + 2 * output * self.n_rows, is_sampled, is_allowed, quantizer
        )
        return 0

    cdef int histograms(self, Steps steps, HistBin** out, Reader reader) except -1 nogil:
        build_histograms(&self.binned.builder, steps, out, reader)
        return 0

    cdef int follow(self, Steps steps, Leaves leaves) except -1 nogil:
        follow_tree(&self.binned, steps, leaves)
        return 0

    cdef int sum_leaves(self, Leaves leaves, ExactSum* sums) except -1 nogil:
        sum_by_leaf(&self.binned, leaves, self.rows.weights, sums)
        return 0

    cdef int add_leaves(self, int64_t output, const double* values) except -1 nogil:
        cdef double* steps = self.pairs + 2 * output * self.n_rows
        if self.owner is None:
            add_by_leaf(&self.binned, values, self.rows.raw + output, self.objective.n_outputs)
        else:
            memset(steps, 0, self.n_rows * sizeof(double))
            add_by_leaf(&self.binned, values, steps, 1)
        return 0
