from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ._bin_search cimport SearchRules
from ._cells cimport Cell, Objective, Step
from ._nodes cimport FlatTree
from ._support cimport Vector


cdef struct Bud:
    # A node of a histogram tree. Children come after their parent.
    Cell total
    Cell left_total  # under its test
    int32_t parent
    int32_t left  # 0 at a leaf; the right child has the next number
    int32_t depth
    int32_t test  # the split that it has or could have; -1 if none
    int32_t slot  # where its histogram is kept; -1 if nowhere
    uint64_t seed
    double lower, upper  # on its value, in the units of the cells


cdef struct Test:
    # The nodes of one level of a symmetric tree share one.
    int32_t feature
    int32_t last_left
    int64_t first_side


cdef cppclass Sapling:
    Vector[Bud] buds
    Vector[Test] tests
    Vector[uint8_t] sides
    Vector[Step] steps  # all so far


cdef struct Harvest:
    # What turns a sapling into a tree.
    Sapling* sapling
    const SearchRules* rules
    const double* edges  # by cell
    const int64_t* leaves
    const double* leaf_sums  # G, H and the weight, which is 0 if rows have none
    Objective objective  # in real units
    double value_unit
    FlatTree* tree


# Write the leaves in preorder.
cdef void list_leaves(Sapling* sapling, int64_t* leaves) noexcept nogil

# Decide every side that is still open, and write the tree. A task, whose context is a Harvest.
cdef void harvest(void* context, int64_t index, int worker) noexcept nogil
