# A key is a code in the upper half of 64 bits and an index in the lower half.

from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef inline uint64_t make_key(uint32_t code, uint32_t index) noexcept nogil:
    return <uint64_t>code << 32 | index


cdef inline uint32_t code_of(uint64_t key) noexcept nogil:
    return key >> 32


cdef inline uint32_t index_of(uint64_t key) noexcept nogil:
    return <uint32_t>key


# Stable sort by code, for codes in [lowest, highest]. Returns ``keys`` or ``spare``, whichever
# holds the result.
cdef uint64_t* sort_keys(
    uint64_t* keys, uint64_t* spare, int64_t n, uint32_t lowest, uint32_t highest
) noexcept nogil

# Stable sort of the indices in ``keys`` by ``values[index]``; their codes are overwritten.
cdef void sort_by_value(
    const uint64_t* values, uint64_t* keys, uint64_t* spare, int64_t n
) noexcept nogil
