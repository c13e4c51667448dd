"""Random draws that depend only on a seed and a row's number, whichever shard holds the row."""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t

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


def gradient_sizes(const double[:, :, ::1] gradients, double scale, double hessian_factor):
    """Return each row's √Σ (g² + (factor × h)²) over the outputs, times ``scale``."""
    result = np.zeros(gradients.shape[1])
    cdef double[::1] sizes = result
    cdef int64_t i, k
    cdef double g, h
    for k in range(gradients.shape[0]):
        for i in range(gradients.shape[1]):
            g, h = gradients[k, i, 0] * scale, gradients[k, i, 1] * hessian_factor * scale
            sizes[i] += g * g + h * h
    for i in range(gradients.shape[1]):
        sizes[i] = sqrt(sizes[i])
    return result


def sample_rows(
    uint64_t seed, int64_t first, const double[::1] chances, double[:, :, ::1] gradients
):
    """Keep each row by its chance, and divide its g and h by that. The others' become 0."""
    cdef int64_t i, k, n = chances.shape[0]
    if gradients.shape[1] != n:
        raise ValueError("Each row needs one chance.")
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] is_kept = result
    cdef double factor
    for i in range(n):
        is_kept[i] = unit_interval(keyed_bits(seed, first + i)) < chances[i]
    for k in range(gradients.shape[0]):
        for i in range(n):
            factor = is_kept[i] / max(chances[i], 1e-300)
            gradients[k, i, 0] *= factor
            gradients[k, i, 1] *= factor
    return result
