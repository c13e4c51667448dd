from libc.stdint cimport int32_t, int64_t, uint8_t

from ._col_sampler cimport ColSampler
from ._growing_tree cimport GrowingTree
from ._hist_bin cimport HistBin
from ._hist_search cimport HistSearchWorkspace, NodeHistogram, SearchConfig
from ._split_queue cimport SplitCandidate
from ._steps cimport Reader, Stripes
from ._support cimport Vector
from ._tree cimport LeafRegularization


cdef enum Policy:
    DEPTHWISE
    LEAFWISE
    SYMMETRIC


cdef struct HistogramUse:
    # What becomes of a histogram that was asked for.
    int32_t sibling  # a slot with the parent's, which turns into the sibling's; or -1
    int32_t first, stop  # the fresh nodes that can then be searched


cdef cppclass Slot:
    Vector[HistBin] hist
    Vector[uint8_t] is_splittable  # by feature; the bins of the others may be stale


cdef cppclass HistTreeBuilder:
    # A histogram tree while it grows. It never sees a row. Set by its owner:
    Policy policy
    int64_t max_depth, max_leaves, n_bins, max_slots
    int n_threads
    int64_t most_ahead  # leaves that a leafwise tree may split before their turn
    SearchConfig config
    LeafRegularization regularization
    ColSampler col_sampler
    Vector[uint8_t] in_tree  # a mask of features
    Stripes* stripes

    # What it asks for: ``tree.steps`` from ``first_step`` on, answered in ``wanted``.
    GrowingTree tree
    int64_t first_step
    Vector[HistBin*] wanted

    Vector[SplitCandidate] queue, ahead  # a heap, whose nodes are places in ``queued``
    Vector[int32_t] queued
    Vector[Slot] slots
    Vector[int32_t] free_slots
    Vector[HistogramUse] uses  # one for each of ``wanted``
    Vector[const uint8_t*] needed  # likewise: the features that may still be split on
    bint is_read
    Vector[int32_t] fresh  # the nodes to search next
    int32_t level  # of a symmetric tree
    Vector[NodeHistogram] node_hists
    # For each search, which is of one target or of a whole level:
    Vector[uint8_t] masks  # of features; empty if all searches have all the tree's
    int64_t first_search  # its number, among all so far
    Vector[HistSearchWorkspace] spaces


# All of these allocate, so call them inside a task.

# Start a tree: ask for the histogram of its root.
cdef void init_root(HistTreeBuilder* f) noexcept nogil

# Return what searches ``wanted`` while it is filled, if that can be done.
cdef Reader early_reader(HistTreeBuilder* f) noexcept nogil

# Read the histograms in ``wanted`` and ask for the next steps. False if there are none.
cdef bint advance(HistTreeBuilder* f) noexcept nogil
