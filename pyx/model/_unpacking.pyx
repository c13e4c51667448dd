"""Read a tree's stored bytes, which docs/file-format.md describes, trusting none of them."""

from libc.math cimport NAN, isnan
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ._nodes cimport FlatTree, FlatTreeOwner, arrays_of
from ._support cimport Vector, from_bits

cdef enum:
    VALUES_ARE_TOTALS = 1  # the flags of a tree
    HAS_INNER = 2
    UINT8 = 0  # the types of a run of numbers
    UINT16 = 1
    UINT32 = 2
    FLOAT32 = 3
    FLOAT64 = 4
    IS_MASKED = 8
    UNDEFINED = -2


cdef struct Bytes:
    const uint8_t* next
    int64_t n_left


cdef int refuse(str problem) except -1:
    raise ValueError(f"The stored tree is damaged: {problem}.")


cdef const uint8_t* take(Bytes* source, int64_t n) except NULL:
    if n > source.n_left:
        refuse("it ends too soon")
    source.next += n
    source.n_left -= n
    return source.next - n


cdef inline uint8_t bit(const uint8_t* bits, int64_t i) noexcept:
    return bits[i >> 3] >> (7 - (i & 7)) & 1


cdef int64_t count_bits(const uint8_t* bits, int64_t n) noexcept:
    cdef int64_t i, total = 0
    for i in range(n):
        total += bit(bits, i)
    return total


cdef inline uint32_t four_bytes(const uint8_t* p) noexcept:
    return p[0] | <uint32_t>p[1] << 8 | <uint32_t>p[2] << 16 | <uint32_t>p[3] << 24


cdef void widen(const uint8_t* p, int kind, int64_t n, double* out) noexcept:
    cdef int64_t i
    cdef uint32_t word
    cdef float single = 0
    if kind == UINT8:
        for i in range(n):
            out[i] = p[i]
    elif kind == UINT16:
        for i in range(n):
            out[i] = p[2 * i] | p[2 * i + 1] << 8
    elif kind == UINT32:
        for i in range(n):
            out[i] = four_bytes(p + 4 * i)
    elif kind == FLOAT32:
        for i in range(n):
            word = four_bytes(p + 4 * i)
            memcpy(&single, &word, 4)
            out[i] = single
    else:
        for i in range(n):
            out[i] = from_bits(four_bytes(p + 8 * i) | <uint64_t>four_bytes(p + 8 * i + 4) << 32)


cdef int read_numbers(Bytes* source, int64_t n, Vector[double]* numbers) except -1:
    """Every number takes at least a bit, which is found before any memory is asked for."""
    cdef int kind = take(source, 1)[0]
    cdef const uint8_t* mask = NULL
    cdef int64_t i, n_stored = n
    cdef double[2] choice = [0, 0]
    if kind & IS_MASKED:
        kind -= IS_MASKED
        mask = take(source, (n + 7) // 8)
        n_stored = count_bits(mask, n)
    if kind > FLOAT64 or n_stored > source.n_left:
        refuse("an array has a bad type or length")
    cdef const uint8_t* stored = take(source, n_stored << (kind - (kind >= FLOAT32)))
    numbers.resize_or_raise(n)
    cdef double* out = numbers.data()
    widen(stored, kind, n_stored, out)
    i = n
    while 0 < n_stored < i:  # from the back, so that no number is overwritten before it moves
        i -= 1
        choice[1] = out[n_stored - 1]
        out[i] = choice[bit(mask, i)]
        n_stored -= bit(mask, i)
    for i in range(i if n_stored == 0 else 0):
        out[i] = 0
    return 0


cdef int read_indices(
    Bytes* source, int64_t n, int64_t stop, Vector[int32_t]* indices, str name
) except -1:
    cdef Vector[double] numbers
    cdef int64_t i
    read_numbers(source, n, &numbers)
    indices.resize_or_raise(n)
    for i in range(n):
        if not 0 <= numbers[i] < stop:
            refuse(f"{name} is out of range")
        indices[0][i] = <int32_t>numbers[i]
    return 0


cdef int read_categories(
    Bytes* source, FlatTree* tree, const int32_t* n_listed, int64_t n_codes
) except -1:
    cdef int64_t i, k, split = 0, end = 0, n_nodes = tree.right.size()
    read_indices(source, n_codes, INT32_MAX, &tree.categories, "a category")
    if n_codes == 0:
        return 0
    tree.category_offsets.resize_or_raise(n_nodes + 1)
    for i in range(n_nodes):
        if tree.right[i] >= 0:
            for k in range(end + 1, end + n_listed[split]):
                if tree.categories[k - 1] >= tree.categories[k]:
                    refuse("a category list is out of order")
            end += n_listed[split]
            split += 1
        tree.category_offsets[i + 1] = end
    return 0


cdef int read_splits(Bytes* source, FlatTree* tree, int64_t n_features) except -1:
    cdef int64_t n_nodes = tree.right.size(), n_splits = n_nodes // 2
    cdef int64_t i, split, n_codes = 0, n_numeric = 0
    cdef Vector[int32_t] features, n_listed, nodes
    cdef Vector[double] thresholds
    cdef const uint8_t* missing_left = take(source, (n_splits + 7) // 8)
    read_indices(source, n_splits, n_features, &features, "a feature")
    read_indices(source, n_splits, INT32_MAX, &n_listed, "the length of a category list")
    for split in range(n_splits):
        n_codes += n_listed[split]
        n_numeric += n_listed[split] == 0
    read_categories(source, tree, n_listed.data(), n_codes)
    read_numbers(source, n_numeric, &thresholds)
    tree.feature.resize_or_raise(n_nodes)
    tree.threshold.resize_or_raise(n_nodes)
    tree.missing_left.resize_or_raise(n_nodes)
    nodes.resize_or_raise(n_splits + 1)
    split = n_numeric = 0
    for i in range(n_nodes):
        tree.feature[i], tree.threshold[i], nodes[split] = UNDEFINED, UNDEFINED, i
        split += tree.right[i] >= 0
    for split in range(n_splits):
        i = nodes[split]
        tree.feature[i], tree.missing_left[i] = features[split], bit(missing_left, split)
        if n_listed[split]:
            tree.threshold[i] = NAN
            continue
        if isnan(thresholds[n_numeric]):
            refuse("a threshold is not a number")
        tree.threshold[i] = thresholds[n_numeric]
        n_numeric += 1
    return 0


cdef int read_links(Bytes* source, FlatTree* tree, int64_t n_nodes) except -1:
    """From the back, a split's children are the last two subtrees that have no parent yet."""
    cdef const uint8_t* is_split = take(source, (n_nodes + 7) // 8)
    cdef Vector[int32_t] orphans
    cdef int64_t i, splits, n_orphans = 0
    tree.right.resize_or_raise(n_nodes)
    orphans.resize_or_raise(n_nodes + 1)
    for i in range(n_nodes - 1, -1, -1):
        splits = bit(is_split, i)
        n_orphans -= 2 * splits
        if n_orphans < 0:
            break
        tree.right[i] = orphans[n_orphans] | (splits - 1)
        orphans[n_orphans] = i
        n_orphans += 1
    if n_orphans != 1:
        refuse("its splits and leaves do not form a tree")
    return 0


cdef int read_values(Bytes* source, FlatTree* tree, int flags) except -1:
    cdef int64_t n_leaves = (tree.right.size() + 1) // 2, width = tree.width, leaf, k
    cdef int64_t n_inner = n_leaves - 1 if flags & HAS_INNER else 0
    read_indices(source, n_leaves, <int64_t>INT32_MAX + 1, &tree.leaf_count, "a count of rows")
    read_numbers(source, n_leaves, &tree.leaf_weight)
    read_numbers(source, n_leaves, &tree.leaf_impurity)
    read_numbers(source, n_leaves * width, &tree.leaf_value)
    read_numbers(source, n_inner, &tree.inner_impurity)
    read_numbers(source, n_inner * width, &tree.inner_value)
    for leaf in range(n_leaves if flags & VALUES_ARE_TOTALS else 0):
        for k in range(leaf * width, (leaf + 1) * width):
            tree.leaf_value[k] /= tree.leaf_weight[leaf]
    return 0


cdef int read_tree(Bytes* source, FlatTree* tree, n_nodes, width, n_features) except -1:
    cdef int flags = take(source, 1)[0]
    if not (0 < n_nodes <= INT32_MAX and 0 < width <= INT32_MAX and 0 < n_features <= INT32_MAX):
        refuse("a size is out of range")
    tree.width = width
    read_links(source, tree, n_nodes)
    read_splits(source, tree, n_features)
    read_values(source, tree, flags)
    return refuse("it holds more than a tree") if flags > VALUES_ARE_TOTALS | HAS_INNER else 0


def unpack(bytes data not None, n_nodes, width, n_features):
    """Return the owner of a tree's arrays, in which every index is in range."""
    cdef Bytes source = Bytes(<const uint8_t*><const char*>data, len(data))
    cdef FlatTreeOwner owner = FlatTreeOwner.__new__(FlatTreeOwner)
    read_tree(&source, &owner.tree, n_nodes, width, n_features)
    if source.n_left:
        refuse("it holds more than a tree")
    return owner


def unpack_many(bytes data not None, list sizes, width, n_features):
    """Return the arrays of several trees of one width, whose bytes lie end to end."""
    cdef Bytes source = Bytes(<const uint8_t*><const char*>data, len(data))
    cdef Vector[FlatTree] trees
    cdef int64_t i
    if len(sizes) > len(data):
        refuse("it holds fewer trees than it lists")
    trees.resize_or_raise(len(sizes))
    for i in range(len(sizes)):
        read_tree(&source, &trees[i], sizes[i], width, n_features)
    if source.n_left:
        refuse("it holds more than its trees")
    return arrays_of(trees.data(), trees.size())
