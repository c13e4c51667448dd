from libc.stdint cimport int32_t, int64_t, uint64_t

from ._branching cimport TreeBuilder
from ._encoding cimport Column, StoredColumns
from ._matrix cimport MatrixView
from ._nodes cimport FlatTree
from ._row_draws cimport DrawConfig
from ._support cimport Vector
from ._tree cimport Targets, TreeConfig


cdef cppclass GrowArgs:
    # What one call asks for.
    TreeConfig config
    Targets targets
    Column* columns
    const MatrixView* X
    const MatrixView* by_row
    StoredColumns* stored
    bint is_raw
    const int32_t* originals  # for each row, the first that it is a copy of. May be NULL
    const double* weights
    const DrawConfig* draws
    bint balances_classes
    const uint64_t* seeds
    const int32_t* features  # a row for each tree; NULL for all
    int64_t n_tree_features
    bint keeps_inner
    int threads_per_tree
    Vector[TreeBuilder] builders
    Vector[FlatTree*] trees
    int32_t* leaf_of_row  # only for a single tree


cdef class TreeGrower:
    cdef GrowArgs args
    cdef object keep_alive

    cdef set_targets(self, y, int64_t n_classes, const double[::1] hessians)


# A task, whose context is a GrowArgs.
cdef void grow_tree(void* context, int64_t tree, int worker) noexcept nogil
