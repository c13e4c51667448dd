from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ._encoding cimport Column
from ._matrix cimport MatrixView
from ._ordering cimport OrderSpace, Places
from ._sorting cimport code_of
from ._splitter cimport Run, ScanSpace, best_cut
from ._support cimport Vector
from ._tree cimport Summary


cdef struct Feature:
    # One candidate feature at one node.
    int32_t index
    Column* column
    const MatrixView* X
    const uint64_t* presorted  # the node's keys in order, or NULL
    const Places* places
    uint64_t seed


cdef struct Split:
    int64_t score  # a ``rounded_score``; -1 if there is no split
    int64_t full_score  # the same, before any doubt about categories
    int32_t feature
    uint32_t last_left  # the largest code, or rank of a category, that goes left
    uint32_t first_right
    double threshold  # drawn, in place of those codes; or set from them by ``mark_sides``
    bint has_missing
    bint missing_left
    bint splits_off_missing  # every present value goes left


cdef cppclass SearchSpace:
    OrderSpace order
    ScanSpace scan
    Vector[double] values, by_class, sides
    Vector[uint64_t] rotated


# Replace ``best`` if this feature has a better split. Returns False if the feature is constant.
cdef bint search_best(
    Summary* node, Feature* feature, SearchSpace* space, Split* best
) noexcept nogil

# Write 1 at the position of each row that the split sends right, else 0, and set its threshold.
cdef void mark_sides(
    Summary* node, Feature* feature, SearchSpace* space, Split* split, uint8_t* sides
) noexcept nogil


cdef inline int direction_of(Summary* node, Feature* feature) noexcept nogil:
    return 0 if node.rules.monotonic_cst == NULL else node.rules.monotonic_cst[feature.index]


cdef inline bint improve(
    Summary* node, Feature* feature, Run run, SearchSpace* space, Split* best
) noexcept nogil:
    run.direction = direction_of(node, feature)
    cdef int64_t cut = best_cut(node, run, &space.scan, &best.score)
    if cut < 0:
        return False
    best.feature, best.full_score = feature.index, best.score
    best.last_left, best.first_right = code_of(run.keys[cut]), code_of(run.keys[cut + 1])
    best.has_missing = best.missing_left = best.splits_off_missing = False
    return True


cdef inline bint improve_with_missing(
    Summary* node, Feature* feature, Run run, uint32_t missing, SearchSpace* space, Split* best
) noexcept nogil:
    """Missing rows come last in the run. Try them there, then first."""
    cdef bint improved = improve(node, feature, run, space, best)
    cdef int64_t n = run.n_keys, n_present = n
    while code_of(run.keys[n_present - 1]) == missing:
        n_present -= 1
    if n_present == n:
        return improved
    if improved:
        best.has_missing, best.splits_off_missing = True, best.first_right == missing
    cdef uint64_t* rotated = space.rotated.room(n)
    memcpy(rotated, run.keys + n_present, (n - n_present) * sizeof(uint64_t))
    memcpy(rotated + n - n_present, run.keys, n_present * sizeof(uint64_t))
    run.keys, run.first_cut = rotated, n - n_present
    if improve(node, feature, run, space, best):
        improved = best.has_missing = best.missing_left = True
    return improved
