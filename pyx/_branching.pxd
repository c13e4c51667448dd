from ._node_split cimport Growth, Pending
from ._nodes cimport Draft
from ._row_draws cimport DrawSpace
from ._support cimport Vector


cdef cppclass Builder:
    # The memory for one tree at a time.
    Growth growth
    Draft draft
    DrawSpace draws
    Vector[double] own_weights
    Vector[Pending] subtrees
    Vector[Draft] subdrafts


# Grow ``builder.draft`` from the rows that ``builder.growth`` has ready. Call it inside a task.
cdef void grow_draft(Builder* builder, int n_threads) noexcept nogil
