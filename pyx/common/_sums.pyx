"""Sums that shards can share: the total has the same bits however the rows are divided."""

import numpy as np

cimport cython


def partial_sum(const double[::1] terms):
    """Return the sum of ``terms`` in the form that ``total`` takes: four integers."""
    result = np.zeros(4, np.int64)
    cdef int64_t[::1] words = result
    with cython.boundscheck(False):  # there may be no terms
        add_terms(<ExactSum*>&words[0], &terms[0], terms.shape[0])
    return result


def merged(list parts):
    """Add up arrays of partial sums, all of one shape ``(..., 4)``, to another such array."""
    result = np.array(parts[0], np.int64, order="C")
    cdef int64_t[:, ::1] sums = result.reshape(-1, 4)
    cdef const int64_t[:, ::1] other
    cdef int64_t i
    for part in parts[1:]:
        other = part.reshape(sums.shape[0], 4)
        for i in range(sums.shape[0]):
            merge_sum(<ExactSum*>&sums[i, 0], (<const ExactSum*>&other[i, 0])[0])
    return result


def total(list parts):
    """Return the values of the ``merged`` sums: NaN where a term was not finite."""
    whole = merged(parts)
    result = np.empty(whole.shape[:whole.ndim - 1])
    cdef int64_t[:, ::1] sums = whole.reshape(-1, 4)
    cdef double[::1] values = result.reshape(sums.shape[0])
    cdef int64_t i
    for i in range(sums.shape[0]):
        values[i] = value_of_sum(<ExactSum*>&sums[i, 0])
    return result
