from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ._encoding cimport Column
from ._matrix cimport MatrixView
from ._ordering cimport OrderSpace, Places
from ._splitter cimport ScanSpace
from ._support cimport Vector
from ._tree cimport Summary


cdef extern from "thresholds.h" namespace "ensemble":
    enum:
        SIDE_BY_SIDE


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
    Vector[double] values
    Vector[uint64_t] rotated


# Replace ``best`` if this feature has a better split. Returns False if the feature is constant.
cdef bint search(Summary* node, Feature* feature, SearchSpace* space, Split* best) noexcept nogil

# The same for up to SIDE_BY_SIDE features in turn, under random splits of a dense table, in a
# node whose sums are pairs. Returns False if all are constant.
cdef bint search_side_by_side(
    Summary* node, Feature* features, int64_t n, SearchSpace* space, Split* best
) noexcept nogil

# Write 1 at the position of each row that the split sends right, else 0.
cdef void mark_sides(
    Summary* node, Feature* feature, SearchSpace* space, Split* split, uint8_t* sides
) noexcept nogil

cdef double threshold_of(Summary* node, Column* column, Split* split) noexcept nogil
