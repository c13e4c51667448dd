from libc.stdint cimport int64_t, uint8_t, uint64_t

from ._binned_rows cimport BinnedRows
from ._bins cimport BinnedColumns
from ._bundles cimport RowMajor
from ._hist_bin cimport GradientQuantizer, HistBin
from ._matrix cimport Matrix
from ._objective cimport Objective, OutputSums, RowData
from ._steps cimport Leaves, Reader, Steps
from ._sums cimport ExactSum


cdef class Shards:
    # The rows of a data set with their raw predictions, wherever they lie. Every sum has the same
    # bits however the rows are divided. Call the methods inside a task.
    cdef readonly int64_t n_rows
    cdef readonly double weight
    cdef bint has_weights

    # Find each row's g and h. Both write the sums of each output.
    cdef int differentiate(self, OutputSums* sums) except -1 nogil
    cdef int sum_loss(self, OutputSums* sums) except -1 nogil
    # Keep the rows whose draw is below the bound.
    cdef int sample(self, uint64_t seed, double bound) except -1 nogil

    # The stages of a histogram tree, in order: see _binned_rows.pxd.
    cdef int start_tree(
        self, int64_t output, const uint8_t* is_allowed, GradientQuantizer quantizer
    ) except -1 nogil
    cdef int histograms(self, Steps steps, HistBin** out, Reader reader) except -1 nogil
    cdef int sum_leaves(self, Leaves leaves, ExactSum* sums) except -1 nogil
    cdef int follow(self, Steps steps, Leaves leaves) except -1 nogil
    cdef int add_leaves(self, int64_t output, const double* values) except -1 nogil


cdef class Shard(Shards):
    cdef Objective objective
    cdef RowData rows
    cdef int64_t first_row
    cdef int n_threads
    cdef bint weighs_gradients, needs_squares
    cdef readonly object y, weights, raw, gradients, sample_mask
    cdef double* pairs  # of ``gradients``
    cdef uint8_t* mask  # of ``sample_mask``
    cdef bint has_sample
    cdef BinnedColumns columns
    cdef const uint8_t[::1] is_categorical
    cdef BinnedRows binned
    cdef RowMajor layout
    cdef Matrix table
    cdef Shard owner  # of a view

    # From the next tree on; at most as many as it was made with.
    cdef void use_threads(self, int n_threads) noexcept nogil
    # Lay the rows out for histograms, unless they are. A view needs this of its owner.
    cdef void prepare_histograms(self) noexcept nogil
    # Add to the raw predictions the leaves that the views have added, for every output.
    cdef void merge_views(self) noexcept nogil
    # Sum the gradients anew, and leave the losses.
    cdef void sum_magnitudes(self, OutputSums* sums) noexcept nogil
    # Write each row's weight if its place in the sample is ``is_inside``, and else 0.
    cdef void weigh_sample(self, bint is_inside, double* weights) noexcept nogil
