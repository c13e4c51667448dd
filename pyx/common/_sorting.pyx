"""Stable sorts of integer keys: a rank count for a few, radix passes for many."""

from libc.string cimport memcpy, memset

from ._support cimport bit_length
from ._worker_pool cimport checkpoint


cdef extern from "sorting.h" namespace "ensemble" nogil:
    enum:
        TINY_SORT
        TINY_CODE_BITS
    void tiny_sort(const uint64_t*, uint64_t*, int, uint32_t)

cdef enum:
    MAX_DIGIT_BITS = 11  # the counters of one pass stay in the first-level cache
    LONG_PASS = 1 << 20


cdef inline void radix_pass(
    const uint64_t* keys, uint64_t* out, int64_t n, uint64_t offset, int shift, int digit_bits
) noexcept nogil:
    cdef uint32_t[1 << MAX_DIGIT_BITS] starts
    cdef uint32_t mask = (1 << digit_bits) - 1, total = 0, digit, count
    cdef int64_t i
    memset(starts, 0, sizeof(uint32_t) << digit_bits)
    for i in range(n):
        starts[((keys[i] - offset) >> shift) & mask] += 1
    for digit in range(<uint32_t>(mask + 1)):
        count = starts[digit]
        starts[digit] = total
        total += count
    for i in range(n):
        digit = ((keys[i] - offset) >> shift) & mask
        count = starts[digit]
        starts[digit] = count + 1
        out[count] = keys[i]


cdef uint64_t* sort_keys(
    uint64_t* keys, uint64_t* spare, int64_t n, uint32_t lowest, uint32_t highest
) noexcept nogil:
    cdef int bits = bit_length(highest - lowest)
    if bits == 0:
        return keys
    if n <= TINY_SORT and bits <= TINY_CODE_BITS:
        tiny_sort(keys, spare, <int>n, lowest)
        return spare
    # A pass should have no more counters than keys.
    cdef int widest = min(<int>MAX_DIGIT_BITS, max(4, bit_length(n)))
    cdef int n_passes = (bits + widest - 1) // widest
    cdef int digit_bits = (bits + n_passes - 1) // n_passes, step
    for step in range(n_passes):
        if n > LONG_PASS:
            checkpoint()
        radix_pass(keys, spare, n, make_key(lowest, 0), 32 + step * digit_bits, digit_bits)
        keys, spare = spare, keys
    return keys


cdef void sort_by_value(
    const uint64_t* values, uint64_t* keys, uint64_t* spare, int64_t n
) noexcept nogil:
    # Sort on the leading bits that differ, then each run of equal leading bits on the rest.
    # Every level takes at least 24 bits, so this is at most three calls deep.
    cdef uint64_t lowest = ~(<uint64_t>0), highest = 0, value
    cdef int64_t i, start = 0
    for i in range(n):
        value = values[index_of(keys[i])]
        lowest = min(lowest, value)
        highest = max(highest, value)
    if lowest >= highest:
        return
    cdef int shift = max(0, bit_length(highest - lowest) - (24 if n <= TINY_SORT else 32))
    for i in range(n):
        keys[i] = make_key((values[index_of(keys[i])] - lowest) >> shift, index_of(keys[i]))
    if sort_keys(keys, spare, n, 0, (highest - lowest) >> shift) == spare:
        memcpy(keys, spare, n * sizeof(uint64_t))
    if shift == 0:
        return
    for i in range(1, n + 1):
        if i == n or code_of(keys[i]) != code_of(keys[start]):
            if i - start > 1:
                sort_by_value(values, keys + start, spare, i - start)
            start = i
