from libc.stdint cimport int64_t, uint8_t

from ._search cimport Feature, SearchWorkspace, Split
from ._tree cimport NodeStats

# ``search_best`` and ``mark_sides``, for a threshold that is drawn from the feature's seed.
cdef bint search_random(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* best
) noexcept nogil
cdef void mark_random_sides(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* split, uint8_t* sides
) noexcept nogil

# ``search_random`` for some features of a dense table in turn, in a node of one output. It sets
# ``varies`` in each.
cdef void search_side_by_side(
    NodeStats* node, Feature* features, int64_t n, SearchWorkspace* space, Split* best
) noexcept nogil
