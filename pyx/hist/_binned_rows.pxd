from libc.stdint cimport int32_t, int64_t, uint8_t

from ._data_partition cimport DataPartition
from ._hist_bin cimport GradientQuantizer
from ._histograms cimport HistogramBuilder
from ._steps cimport Leaves, Steps
from ._sums cimport ExactSum
from ._support cimport Vector


cdef cppclass BinnedRows:
    # The rows of a binned table, as one tree at a time divides them.
    HistogramBuilder builder
    Vector[DataPartition] dropped  # by band, as the builder has the sampled rows
    const uint8_t* is_sampled  # NULL if every row is
    bint is_growing  # whether the sampled rows are divided by the tree under way
    Vector[int64_t] leaves  # the node of each leaf of the finished tree


# All of these allocate, so call them inside a task.

# Take each row's g and h, and masks (NULL for all) of the tree's rows and features.
cdef void open_tree(
    BinnedRows* state, const double* pairs, const uint8_t* is_sampled, const uint8_t* is_allowed,
    GradientQuantizer quantizer,
) noexcept nogil

# Write three sums for each leaf: of its sampled rows' unrounded g, h and any weights.
cdef void sum_by_leaf(
    BinnedRows* state, Leaves leaves, const double* weights, ExactSum* sums
) noexcept nogil

# Send down a finished tree the rows that did not help to grow it.
cdef void follow_tree(BinnedRows* state, Steps steps, Leaves leaves) noexcept nogil

cdef void list_leaf_of_row(BinnedRows* state, int32_t* leaf_of_row) noexcept nogil

# Add each leaf's value to ``raw[row * stride]`` for each of its rows.
cdef void add_by_leaf(
    BinnedRows* state, const double* values, double* raw, int64_t stride
) noexcept nogil
