from libc.stdint cimport int64_t

from ._sums cimport ExactSum


cdef extern from "losses.h" namespace "ensemble" nogil:
    enum Link:
        IDENTITY
        EXP
        LOGISTIC
        DOUBLED_LOGISTIC
        SOFTMAX_LINK
    enum LeafRule:
        NEWTON
        MEDIAN
        QUANTILE
        HUBER


cdef struct RowData:
    # All the rows of a shard. ``y`` has a column for each output or one for all; under "softmax"
    # it holds class numbers.
    int64_t n_rows, n_targets
    const double* y
    const double* weights  # NULL if all are 1
    double* raw


cdef struct OutputSums:
    # Of the weighted loss, |g|, h and g². The softmax loss is all in the first output's.
    ExactSum loss, g, h, squares


cdef class Objective:
    cdef readonly object definition
    cdef int kind
    cdef Link link
    cdef LeafRule leaves
    cdef int64_t n_outputs
    cdef double[::1] parameters  # one for each output
    cdef object function  # a user's ``(y, raw, gradients)``, which fills the last; or None

    # An objective in which rows depend on each other, or that needs more of them than y, is bound
    # to so many rows by ``on_rows``; any other has -1.
    cdef int64_t n_bound

    # Write the sums of each output. Unless ``gradients`` is NULL, fill it with the weighted g and
    # h: (outputs, rows, 2). Call it inside a task.
    cdef void evaluate(
        self, RowData rows, double* gradients, bint needs_squares, OutputSums* sums, int n_threads
    ) noexcept nogil

    cdef double mean_loss(self, const OutputSums* sums, double weight) noexcept nogil


# Adds one block's terms to the sums of a single output.
ctypedef void (*BlockTask)(
    void* context, int64_t block, int worker, OutputSums* sums
) noexcept nogil

# Run every block on some threads, and write the sums of them all.
cdef void sum_blocks(
    int n_threads, int64_t n_blocks, BlockTask task, void* context, OutputSums* sums
) noexcept nogil

# Add ``n`` pairs of g and h to the sums.
cdef void add_magnitudes(
    const double* pairs, int64_t n, bint needs_squares, OutputSums* sums
) noexcept nogil

# How many columns ``respond`` writes: two classes have one raw score.
cdef inline int64_t response_width(Link link, int64_t width) noexcept nogil:
    return 2 if link == LOGISTIC or link == DOUBLED_LOGISTIC else width

# Apply the link to ``n`` rows of raw predictions.
cdef void respond(
    Link link, const double* raw, int64_t n, int64_t width, double* out
) noexcept nogil
