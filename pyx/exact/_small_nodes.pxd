from libc.stdint cimport int64_t

from ._search cimport Feature, SearchWorkspace, Split
from ._tree cimport NodeStats


cdef extern from "small_nodes.h" namespace "ensemble":
    enum:
        SMALL_NODE


# ``search_best`` for some dense features in turn, in a node of at most SMALL_NODE rows that
# ``scores_by_variance``. It sets ``varies`` in each.
cdef void search_small_node(
    NodeStats* node, Feature* features, int64_t n, SearchWorkspace* space, Split* best
) noexcept nogil
