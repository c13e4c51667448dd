from ._node_split cimport GrowingTree, StackRecord
from ._nodes cimport NodeBuffer
from ._row_draws cimport DrawWorkspace
from ._support cimport Vector


cdef cppclass TreeBuilder:
    # The memory for one tree at a time.
    GrowingTree growing
    NodeBuffer buffer
    DrawWorkspace draws
    Vector[double] own_weights
    Vector[StackRecord] subtrees
    Vector[NodeBuffer] subtree_buffers


# Grow ``builder.buffer`` from the rows that ``builder.growing`` has ready. Call it inside a task.
cdef void build_tree(TreeBuilder* builder, int n_threads) noexcept nogil
