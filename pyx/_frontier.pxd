from libc.stdint cimport int32_t, int64_t, uint8_t

from ._bin_search cimport Cut, SearchRules, SearchSpace, Target
from ._candidates cimport Candidates
from ._cells cimport Cell, Objective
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


cdef struct Subtraction:
    # ``cells`` hold a parent's histogram, and become a child's on losing its sibling's.
    Cell* cells
    const Cell* sibling


cdef cppclass Frontier:
    # A histogram tree while it grows. It never sees a row. Set by its owner:
    Policy policy
    int64_t max_depth, max_leaves, n_cells, max_slots
    int n_threads
    SearchRules rules
    Objective objective
    Candidates candidates
    Vector[int64_t] group_starts  # runs of the tree's features: one task's share of a search

    # What it asks for: ``sapling.steps`` from ``first_step`` on, answered in ``wanted``.
    Sapling sapling
    int64_t first_step
    Vector[Cell*] wanted

    Vector[Offer] offers  # a heap
    Vector[Vector[Cell]] slots
    Vector[int32_t] free_slots
    Vector[Subtraction] subtractions
    Vector[int32_t] fresh  # the nodes to search next
    int32_t level  # of a symmetric tree
    Vector[Target] targets
    Vector[uint8_t] masks
    Vector[Cut] cuts
    Vector[SearchSpace] spaces


# Both allocate, so call them inside a task.

# Start a tree: ask for the histogram of its root.
cdef void plant(Frontier* f) noexcept nogil

# Read the histograms in ``wanted`` and ask for the next steps. False if there are none.
cdef bint advance(Frontier* f) noexcept nogil
