# Small inline pieces that every module shares.

from libc.math cimport INFINITY, fabs, floor, nextafterf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "support.h" namespace "ensemble" nogil:
    # Declared without ``except +``: a failed allocation unwinds to the pool, which raises
    # MemoryError. So grow a Vector only inside a task, or with ``resize_or_raise``.
    cdef cppclass Vector[T]:
        T& operator[](size_t)
        T& back()
        T* data()
        T* room(size_t)
        size_t size()
        bint empty()
        void assign(size_t, const T&)
        void clear()
        void pop_back()
        void push_back(const T&)
        void release()
        void reserve(size_t)
        void resize(size_t)
        void resize_or_raise "resize"(size_t) except +
        void swap(Vector[T]&)

    const bint use_simd
    int64_t bits_of(double)
    double from_bits(int64_t)
    uint64_t order_key(double)
    int bit_length(uint64_t)
    void prefetch "ENSEMBLE_PREFETCH"(const void*)


cdef inline bint is_whole_or_float32(double value) noexcept nogil:
    return value == floor(value) or value == <float>value


cdef inline double threshold_between(double low, double high) noexcept nogil:
    """The midpoint, raised so that a value on it goes left whatever its rounding error.

    It rises to a float32 number, or else by a few float64 steps, but by at most 1/256 of the gap.
    A midpoint of whole or float32 numbers is exact, and stays.
    """
    cdef double middle = low / 2 + high / 2, gap = high - low
    if not low < middle < high:
        return low
    if is_whole_or_float32(low) and is_whole_or_float32(high):
        return middle
    cdef double raised = middle + max(fabs(low), fabs(high)) * 2.0**-50
    cdef double clear = raised + gap * 2.0**-26
    cdef float single = <float>clear
    if single < clear:
        single = nextafterf(single, INFINITY)
    if single - middle <= gap / 256:
        return single
    return raised if raised - middle <= gap / 256 else middle


cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    """The output function of SplitMix64."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint64_t keyed_bits(uint64_t seed, uint64_t counter) noexcept nogil:
    """Draw number ``counter`` of the stream ``seed``; also the seed of a substream."""
    return scramble(seed + (counter + 1) * 0x9E3779B97F4A7C15ULL)


cdef inline double unit_interval(uint64_t bits) noexcept nogil:
    """A uniform number in [0, 1)."""
    return <int64_t>(bits >> 11) * (1.0 / 9007199254740992.0)


cdef inline uint32_t below(uint64_t bits, uint32_t bound) noexcept nogil:
    """A uniform integer in [0, bound): the top of the 96-bit product."""
    return ((bits >> 32) * bound + (((bits & 0xFFFFFFFFU) * bound) >> 32)) >> 32


cdef inline int64_t shuffle_in(int32_t* items, int64_t i, int64_t n, uint64_t seed) noexcept nogil:
    """Step ``i`` of a Fisher-Yates shuffle. Returns the place that it swapped with."""
    cdef int64_t j = i + below(keyed_bits(seed, i), n - i)
    items[i], items[j] = items[j], items[i]
    return j


cdef enum:
    # A booster deals its rows to its threads in blocks of this many, so that each thread finds its
    # own in its cache at every stage.
    DEALT_ROWS = 1 << 9
    BAND_ROWS = 1 << 10  # the fewest that are worth a thread


cdef inline int count_bands(int64_t n_rows, int n_threads) noexcept nogil:
    """Band b has the blocks of DEALT_ROWS whose number leaves b, divided by this count."""
    return max(1, min(<int64_t>n_threads, n_rows // BAND_ROWS))
