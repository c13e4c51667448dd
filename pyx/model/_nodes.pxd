from libc.stdint cimport int32_t, int64_t, uint8_t

from ._support cimport Vector


cdef struct Node:
    int32_t left  # 0 at a leaf: the root is nobody's child
    int32_t right
    int32_t feature
    bint missing_left
    double threshold
    # A categorical split lists, in rising order, the codes that go to the side that missing
    # values do not take. The list is never empty.
    int64_t first_category
    int32_t n_categories
    int32_t count
    double weight
    double impurity


cdef cppclass NodeBuffer:
    # A tree while it grows: the root first, then nodes in any order.
    int64_t width  # values for each node
    Vector[Node] nodes
    Vector[double] values
    Vector[int32_t] categories


cdef cppclass FlatTree:
    # The arrays of ensemble_core._tree.arrays.TreeArrays, which describes them.
    int64_t width
    Vector[int32_t] feature, right, categories, leaf_count
    Vector[double] threshold, leaf_weight, leaf_impurity, leaf_value, inner_impurity, inner_value
    Vector[uint8_t] missing_left
    Vector[int64_t] category_offsets


cdef class FlatTreeOwner:
    cdef FlatTree tree


# Both allocate, so call them inside a task.

# Append a leaf of zeros, and return its number.
cdef int32_t add_node(NodeBuffer* buffer) noexcept nogil

# Lay the nodes out in preorder.
cdef void flatten(NodeBuffer* buffer, FlatTree* tree, bint keep_inner) noexcept nogil

# Return the fields of ``TreeArrays`` for each of some trees, as views of one set of arrays.
cdef list arrays_of(FlatTree* trees, int64_t n_trees)
