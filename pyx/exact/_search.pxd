from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ._encoding cimport Column
from ._matrix cimport MatrixView
from ._ordering cimport OrderWorkspace, Places
from ._sorting cimport code_of
from ._splitter cimport ScanWorkspace, SortedSamples, best_cut
from ._support cimport Vector
from ._tree cimport NodeStats

cdef enum:
    LONG_SEARCH = 1 << 12  # rows from which a search of one feature looks for Ctrl-C


cdef struct Feature:
    # One candidate feature at one node.
    int32_t index
    Column* column
    const MatrixView* X
    const uint64_t* presorted  # the node's keys in order, or NULL
    const Places* places
    uint64_t seed
    bint varies


cdef struct Split:
    int64_t score  # a ``rounded_score``; -1 if there is no split
    int64_t full_score  # the same, before the penalty of a set
    int32_t feature
    uint32_t last_left  # the largest code, or rank of a category, that goes left
    uint32_t first_right
    double threshold  # drawn, in place of those codes; or set from them by ``mark_sides``
    bint is_set  # categories are in the order of their targets, not of their codes
    bint has_missing
    bint missing_left
    bint splits_off_missing  # every present value goes left


cdef cppclass SearchWorkspace:
    OrderWorkspace order
    ScanWorkspace scan
    Vector[double] values, by_class, sides
    Vector[uint64_t] rotated
    Vector[int64_t] bounds


# Replace ``best`` if this feature has a better split. Returns False if the feature is constant.
cdef bint search_best(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* best
) noexcept nogil

# Write 1 at the position of each row that the split sends right, else 0, and set its threshold.
cdef void mark_sides(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* split, uint8_t* sides
) noexcept nogil


cdef inline int direction_of(NodeStats* node, Feature* feature) noexcept nogil:
    return 0 if node.config.monotonic_cst == NULL else node.config.monotonic_cst[feature.index]


cdef inline bint improve(
    NodeStats* node, Feature* feature, SortedSamples samples, SearchWorkspace* space, Split* best
) noexcept nogil:
    samples.direction = direction_of(node, feature)
    cdef int64_t cut = best_cut(node, samples, &space.scan, &best.score)
    if cut < 0:
        return False
    best.feature, best.full_score = feature.index, best.score
    best.last_left, best.first_right = code_of(samples.keys[cut]), code_of(samples.keys[cut + 1])
    best.is_set = best.has_missing = best.missing_left = best.splits_off_missing = False
    return True


cdef inline bint improve_with_missing(
    NodeStats* node, Feature* feature, SortedSamples samples, uint32_t missing,
    SearchWorkspace* space, Split* best
) noexcept nogil:
    """Missing rows come last in ``samples``. Try them there, then first."""
    cdef bint improved = improve(node, feature, samples, space, best)
    cdef int64_t n = samples.n_keys, n_present = n
    while code_of(samples.keys[n_present - 1]) == missing:
        n_present -= 1
    if n_present == n:
        return improved
    if improved:
        best.has_missing, best.splits_off_missing = True, best.first_right == missing
    cdef uint64_t* rotated = space.rotated.room(n)
    memcpy(rotated, samples.keys + n_present, (n - n_present) * sizeof(uint64_t))
    memcpy(rotated + n - n_present, samples.keys, n_present * sizeof(uint64_t))
    samples.keys, samples.first_cut = rotated, n - n_present
    if improve(node, feature, samples, space, best):
        improved = best.has_missing = best.missing_left = True
    return improved
