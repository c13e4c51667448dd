"""Random draws that depend only on a seed and a row's number, whichever shard holds the row."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from ._support cimport keyed_bits, unit_interval


def substream(uint64_t seed, *path):
    """Return the seed of an independent stream, named by some whole numbers."""
    for counter in path:
        seed = keyed_bits(seed, counter)
    return seed


def uniforms(uint64_t seed, int64_t first, int64_t n):
    """Return the draws, in [0, 1), of ``n`` rows from number ``first`` on."""
    result = np.empty(n)
    cdef double[::1] draws = result
    cdef int64_t i
    for i in range(n):
        draws[i] = unit_interval(keyed_bits(seed, first + i))
    return result
