from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ._hist_bin cimport HistBin
from ._hist_search cimport SearchConfig
from ._nodes cimport FlatTree
from ._steps cimport Step
from ._support cimport Vector
from ._tree cimport LeafRegularization


cdef struct HistNode:
    # A node of a histogram tree. Children come after their parent.
    HistBin total
    HistBin left_total  # under its test
    int32_t parent
    int32_t left  # 0 at a leaf; the right child has the next number
    int32_t depth
    int32_t split_rule  # the split that it has or could have; -1 if none
    int32_t slot  # where its histogram is kept; -1 if nowhere
    uint64_t seed
    double lower, upper  # on its value, in the units of the bins
    double gain  # of its split rule
    bint is_split  # a node with children may still be a leaf, if it was only split ahead


cdef struct SplitRule:
    # The nodes of one level of a symmetric tree share one.
    int32_t feature
    int32_t last_left
    int64_t first_side


cdef cppclass GrowingTree:
    Vector[HistNode] nodes
    int64_t n_leaves
    Vector[SplitRule] split_rules
    Vector[uint8_t] sides
    Vector[Step] steps  # all so far


cdef struct FinalizeArgs:
    # What turns a growing tree into a tree.
    GrowingTree* growing
    const SearchConfig* config
    const double* edges  # by bin
    const int64_t* leaves
    const double* leaf_sums  # G, H and the weight, which is 0 if rows have none
    LeafRegularization regularization  # in real units
    double value_unit
    FlatTree* tree
    const double* missing_as  # by feature, or NULL: see ``Config``
    bint weighs_by_hessian


# Write the leaves in preorder.
cdef void list_leaves(GrowingTree* growing, int64_t* leaves) noexcept nogil

# Write the tree in preorder. Codes whose side is UNDECIDED go to the heavier child, or
# as ``missing_as`` says.
cdef void finalize(FinalizeArgs* h) noexcept nogil
