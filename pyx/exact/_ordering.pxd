from libc.stdint cimport int64_t, uint32_t, uint64_t

from ._encoding cimport Column
from ._splitter cimport SortedSamples
from ._support cimport Vector
from ._tree cimport NodeStats


cdef struct Entries:
    # A column's codes in one node. A key's index is the row's position in the node.
    uint64_t* keys  # NULL if the rows are in groups already, which ``n_keys`` then counts
    int64_t n_keys
    uint32_t lowest
    uint32_t highest
    # The rows that a sparse column does not store. The range above includes their code.
    int64_t n_zeros
    uint32_t zero_code


cdef cppclass Places:
    # Where the table's rows are in one node.
    Vector[uint64_t] members  # a bit for each row
    Vector[uint32_t] positions  # by row; only those of members are set


cdef cppclass OrderWorkspace:
    Vector[uint64_t] keys, spare, group_keys, order_keys
    Vector[double] group_sums, axis
    Vector[uint32_t] group_counts
    Vector[uint32_t] category_ranks  # by code; only those of the node's categories are set


# Only sparse columns need ``places``.
cdef Entries gather(
    NodeStats* node, Column* column, const Places* places, OrderWorkspace* space
) noexcept nogil

# The same, but a column of few codes goes straight into groups, for the next two functions.
cdef Entries gather_or_count(
    NodeStats* node, Column* column, const Places* places, OrderWorkspace* space
) noexcept nogil

# Put the rows in order of their codes, singly or in groups, whichever is quicker to scan.
cdef SortedSamples order_by_code(
    NodeStats* node, Entries entries, OrderWorkspace* space
) noexcept nogil

# Put the result of ``order_by_code`` in groups, unless it is.
cdef SortedSamples groups_of(
    NodeStats* node, Entries entries, SortedSamples by_code, OrderWorkspace* space
) noexcept nogil

# Order those groups by their targets. The result's codes are the ``category_ranks``.
cdef SortedSamples order_categories(
    NodeStats* node, Column* column, Entries entries, SortedSamples samples, OrderWorkspace* space
) noexcept nogil


cdef inline SortedSamples samples_of_rows(const uint64_t* keys, int64_t n) noexcept nogil:
    return SortedSamples(keys, n, 0, n - 1, NULL, NULL, 0)
