"""From the nodes that a grower adds one by one to the plain arrays of a finished tree."""

import numpy as np

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.memoryview cimport PyMemoryView_FromObject
from libc.math cimport NAN
from libc.string cimport memcpy, memset


cdef struct StackRecord:
    int32_t node
    int32_t parent  # in preorder, if this is a right child; else -1


cdef int32_t add_node(NodeBuffer* buffer) noexcept nogil:
    cdef Node node
    memset(&node, 0, sizeof(Node))
    buffer.nodes.push_back(node)
    if buffer.width == 1:
        buffer.values.push_back(0)
    else:
        buffer.values.resize(buffer.values.size() + buffer.width)
    return buffer.nodes.size() - 1


cdef inline void copy_values(NodeBuffer* buffer, int64_t node, Vector[double]* out) noexcept nogil:
    cdef int64_t k
    for k in range(buffer.width):
        out.push_back(buffer.values[node * buffer.width + k])


cdef void reserve(NodeBuffer* buffer, FlatTree* tree, bint keep_inner) noexcept nogil:
    """Exact sizes: a forest keeps these buffers."""
    cdef size_t n = buffer.nodes.size(), n_leaves = (n + 1) // 2
    tree.width = buffer.width
    tree.feature.reserve(n)
    tree.right.reserve(n)
    tree.threshold.reserve(n)
    tree.missing_left.reserve(n)
    tree.leaf_count.reserve(n_leaves)
    tree.leaf_weight.reserve(n_leaves)
    tree.leaf_impurity.reserve(n_leaves)
    tree.leaf_value.reserve(n_leaves * buffer.width)
    if keep_inner:
        tree.inner_impurity.reserve(n - n_leaves)
        tree.inner_value.reserve((n - n_leaves) * buffer.width)
    if not buffer.categories.empty():
        tree.categories.reserve(buffer.categories.size())
        tree.category_offsets.reserve(n + 1)
        tree.category_offsets.push_back(0)


cdef void flatten(NodeBuffer* buffer, FlatTree* tree, bint keep_inner) noexcept nogil:
    cdef Vector[StackRecord] stack
    cdef StackRecord visit
    cdef Node* node
    cdef int32_t place, k
    reserve(buffer, tree, keep_inner)
    stack.push_back(StackRecord(0, -1))
    while not stack.empty():
        visit = stack.back()
        stack.pop_back()
        node = &buffer.nodes[visit.node]
        place = tree.feature.size()
        if visit.parent >= 0:
            tree.right[visit.parent] = place
        tree.right.push_back(-1)
        if node.left == 0:
            tree.feature.push_back(-2)
            tree.threshold.push_back(-2)
            tree.missing_left.push_back(0)
            tree.leaf_count.push_back(node.count)
            tree.leaf_weight.push_back(node.weight)
            tree.leaf_impurity.push_back(node.impurity)
            copy_values(buffer, visit.node, &tree.leaf_value)
        else:
            tree.feature.push_back(node.feature)
            tree.threshold.push_back(NAN if node.n_categories else node.threshold)
            tree.missing_left.push_back(node.missing_left)
            for k in range(node.n_categories):
                tree.categories.push_back(buffer.categories[node.first_category + k])
            if keep_inner:
                tree.inner_impurity.push_back(node.impurity)
                copy_values(buffer, visit.node, &tree.inner_value)
            stack.push_back(StackRecord(node.right, place))
            stack.push_back(StackRecord(node.left, -1))
        if not tree.category_offsets.empty():
            tree.category_offsets.push_back(tree.categories.size())
    if tree.categories.empty():
        tree.category_offsets.release()


cdef class _Bytes:
    """Lends one buffer of a finished tree to NumPy, read-only."""

    cdef FlatTreeOwner owner
    cdef void* data
    cdef size_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, 1, flags)


ctypedef fused item:
    uint8_t
    int32_t
    int64_t
    double


cdef object frombuffer = np.frombuffer
cdef object BYTES = np.dtype(np.uint8), INTS = np.dtype(np.int32), LONGS = np.dtype(np.int64)
cdef object FLOATS = np.dtype(np.float64)
cdef dict EMPTY = {dtype: np.frombuffer(b"", dtype) for dtype in (BYTES, INTS, LONGS, FLOATS)}


cdef object lend(FlatTreeOwner owner, Vector[item]* field, dtype):
    if field.empty():
        return EMPTY[dtype]
    cdef _Bytes loan = _Bytes.__new__(_Bytes)
    loan.owner, loan.data, loan.size = owner, field.data(), field.size() * sizeof(item)
    # NumPy first asks to write, and drops the refusal. Raised here and not in the memoryview, that
    # would run Python code for its traceback, which is slow and would drop a Ctrl-C with it.
    return frombuffer(PyMemoryView_FromObject(loan), dtype)


cdef class FlatTreeOwner:
    """Keeps a finished tree's memory for as long as an array uses it."""

    def arrays(self):
        """Return the fields of ``TreeArrays``, without copying."""
        cdef FlatTree* t = &self.tree
        return (
            lend[int32_t](self, &t.feature, INTS),
            lend[int32_t](self, &t.right, INTS),
            lend[double](self, &t.threshold, FLOATS),
            lend[uint8_t](self, &t.missing_left, BYTES),
            lend[int64_t](self, &t.category_offsets, LONGS),
            lend[int32_t](self, &t.categories, INTS),
            lend[int32_t](self, &t.leaf_count, INTS),
            lend[double](self, &t.leaf_weight, FLOATS),
            lend[double](self, &t.leaf_impurity, FLOATS),
            lend[double](self, &t.leaf_value, FLOATS).reshape(-1, t.width),
            lend[double](self, &t.inner_impurity, FLOATS),
            lend[double](self, &t.inner_value, FLOATS).reshape(-1, t.width),
        )


cdef list copy_field(FlatTree* trees, int64_t n_trees, Vector[item]* first, dtype, int64_t width):
    """Copy the field that is ``first`` in the first tree. A ``width`` of 0 leaves it flat."""
    cdef size_t place = <char*>first - <char*>trees
    cdef Vector[item]* field
    cdef int64_t i, start = 0, stop = 0, unit = max(width, 1)
    for i in range(n_trees):
        stop += (<Vector[item]*>(<char*>&trees[i] + place)).size()
    joined = np.empty(stop + unit, dtype)  # never empty, so that it has an address
    cdef item[::1] items = joined
    joined = joined.reshape(-1, width) if width else joined.view()
    joined.flags.writeable = False
    cdef list views = []
    empty = joined[:0]
    for i in range(n_trees):
        field = <Vector[item]*>(<char*>&trees[i] + place)
        stop = start + field.size()
        if stop > start:
            memcpy(&items[start], field.data(), field.size() * sizeof(item))
        views.append(joined[start // unit:stop // unit] if stop > start else empty)
        start = stop
    return views


cdef list arrays_of(FlatTree* trees, int64_t n_trees):
    if n_trees == 0:
        return []
    cdef FlatTree* t = trees
    f8, i4 = FLOATS, INTS
    return list(zip(
        copy_field[int32_t](t, n_trees, &t.feature, i4, 0),
        copy_field[int32_t](t, n_trees, &t.right, i4, 0),
        copy_field[double](t, n_trees, &t.threshold, f8, 0),
        copy_field[uint8_t](t, n_trees, &t.missing_left, np.uint8, 0),
        copy_field[int64_t](t, n_trees, &t.category_offsets, np.int64, 0),
        copy_field[int32_t](t, n_trees, &t.categories, i4, 0),
        copy_field[int32_t](t, n_trees, &t.leaf_count, i4, 0),
        copy_field[double](t, n_trees, &t.leaf_weight, f8, 0),
        copy_field[double](t, n_trees, &t.leaf_impurity, f8, 0),
        copy_field[double](t, n_trees, &t.leaf_value, f8, t.width),
        copy_field[double](t, n_trees, &t.inner_impurity, f8, 0),
        copy_field[double](t, n_trees, &t.inner_value, f8, t.width),
    ))
