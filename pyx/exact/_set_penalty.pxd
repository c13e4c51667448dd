from libc.stdint cimport int64_t

from ._splitter cimport SortedSamples
from ._tree cimport NodeStats


# Set the node's ``n_distinct``, ``squares`` and ``design_effect``.
cdef void measure_spread(NodeStats* node) noexcept nogil

# The share of the best set's gain that is left after its penalty. The groups are the node's
# part of the column's ``n_categories``.
cdef double credit_of(NodeStats* node, SortedSamples groups, int64_t n_categories) noexcept nogil
