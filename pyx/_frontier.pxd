from libc.stdint cimport int32_t, int64_t, uint8_t

from ._bin_search cimport Cut, SearchRules, SearchSpace, Target
from ._candidates cimport Candidates
from ._cells cimport Cell, Objective, Reader
from ._sapling cimport Sapling
from ._support cimport Vector


cdef enum Policy:
    DEPTHWISE
    LEAFWISE
    SYMMETRIC


cdef struct Offer:
    # A leaf with a split that it could take. Lower ranks go first, then higher gains.
    int32_t rank
    int32_t node
    double gain


cdef struct Reading:
    # What becomes of a histogram that was asked for.
    Cell* sibling  # holds the parent's, and turns into the sibling's by subtraction; or NULL
    int32_t first, stop  # the fresh nodes that can then be searched


cdef cppclass Frontier:
    # A histogram tree while it grows. It never sees a row. Set by its owner:
    Policy policy
    int64_t max_depth, max_leaves, n_cells, largest_feature, max_slots
    int n_threads
    SearchRules rules
    Objective objective
    Candidates candidates
    Vector[uint8_t] in_tree  # a mask of features
    Vector[int64_t] group_starts  # runs of features: one task's share of a search

    # What it asks for: ``sapling.steps`` from ``first_step`` on, answered in ``wanted``.
    Sapling sapling
    int64_t first_step
    Vector[Cell*] wanted

    Vector[Offer] offers  # a heap
    Vector[Vector[Cell]] slots
    Vector[int32_t] free_slots
    Vector[Reading] readings  # one for each of ``wanted``
    bint is_read
    Vector[int32_t] fresh  # the nodes to search next
    int32_t level  # of a symmetric tree
    Vector[Target] targets
    # For each search, which is of one target or of a whole level:
    Vector[uint8_t] masks  # of features; empty if all searches have all the tree's
    Vector[double] gains  # by feature
    Vector[Cut] cuts
    Vector[Vector[uint8_t]] sides
    Vector[SearchSpace] spaces


# All of these allocate, so call them inside a task.

# Start a tree: ask for the histogram of its root.
cdef void plant(Frontier* f) noexcept nogil

# Return what searches ``wanted`` while it is filled, if that can be done.
cdef Reader early_reader(Frontier* f) noexcept nogil

# Read the histograms in ``wanted`` and ask for the next steps. False if there are none.
cdef bint advance(Frontier* f) noexcept nogil
