"""Partial dependence on a grid of two axes, by one walk of each tree.

A split on an axis parts the grid points that reach it. Any other split sends them all both ways,
by its shares. The leaves that the same points reach are summed first, and added to the grid once.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from ._covers cimport CoveredModel, CoveredTree
from ._packing cimport TreeView, goes_left, source_column
from ._support cimport Vector
from ._worker_pool cimport checkpoint, run_tasks

cdef enum:
    MOST_GROUPS = 16
    GROUP_NODES = 8192  # fewer are not worth a task
    SCRATCH = 1 << 22  # doubles in the grids of all the groups, unless one needs more
    WORK_UNCHECKED = 1 << 18


cdef struct Span:
    int64_t start, stop


cdef struct Visit:
    int64_t node
    double weight


cdef struct Region:
    Visit root
    Span[2] runs  # for each axis, where its runs of consecutive points are listed


cdef struct Probe:
    int axis
    const double* values  # at each point of the axis; NULL if the slot is on neither


cdef cppclass Walker:
    Vector[Span] runs, spare
    Vector[Region] regions
    Vector[Visit] visits
    Vector[double] sums
    int64_t work


cdef cppclass DependenceArgs:
    CoveredTree* trees
    Vector[int64_t] groups
    const int32_t* slot_of_column
    Vector[Probe] probes  # by slot
    int64_t n_outputs, n_first, n_second
    double* out  # by group, output and point


cdef void part_region(
    Walker* w, CoveredTree* tree, Region region, Visit at, Probe probe
) noexcept nogil:
    """Queue each child of a split on an axis that some point of the region reaches."""
    cdef const TreeView* nodes = &tree.packed.source
    cdef Span listed = region.runs[probe.axis]
    cdef Span run
    cdef int64_t i, point, start, first_left = w.runs.size()
    cdef bint is_left
    w.spare.clear()
    for i in range(listed.start, listed.stop):
        run = w.runs[i]
        point = run.start
        w.work += run.stop - run.start
        while point < run.stop:
            start, is_left = point, goes_left(nodes, at.node, probe.values[point])
            point += 1
            while point < run.stop and goes_left(nodes, at.node, probe.values[point]) == is_left:
                point += 1
            if is_left:
                w.runs.push_back(Span(start, point))
            else:
                w.spare.push_back(Span(start, point))
    cdef int64_t first_right = w.runs.size()
    for i in range(<int64_t>w.spare.size()):
        w.runs.push_back(w.spare[i])
    if first_right > first_left:
        region.root = Visit(at.node + 1, at.weight)
        region.runs[probe.axis] = Span(first_left, first_right)
        w.regions.push_back(region)
    if not w.spare.empty():
        region.root = Visit(nodes.right[at.node], at.weight)
        region.runs[probe.axis] = Span(first_right, w.runs.size())
        w.regions.push_back(region)


cdef void sum_region(DependenceArgs* r, Walker* w, CoveredTree* tree, Region region) noexcept nogil:
    """Sum the leaves that are reached without another split on an axis."""
    cdef const TreeView* nodes = &tree.packed.source
    cdef int64_t k, right, width = tree.packed.width
    cdef const double* leaf
    cdef Probe probe
    cdef Visit at
    w.sums.assign(width, 0.0)
    w.visits.push_back(region.root)
    while not w.visits.empty():
        at = w.visits.back()
        w.visits.pop_back()
        w.work += width
        while nodes.right[at.node] >= 0:
            probe = r.probes[r.slot_of_column[source_column(nodes, at.node)]]
            if probe.values != NULL:
                part_region(w, tree, region, at, probe)
                break
            right = nodes.right[at.node]
            w.visits.push_back(Visit(right, at.weight * tree.shares[right]))
            at = Visit(at.node + 1, at.weight * tree.shares[at.node + 1])
        else:
            leaf = tree.packed.values + tree.leaf_numbers[at.node] * width
            for k in range(width):
                w.sums[k] += at.weight * leaf[k]


cdef void paint(
    DependenceArgs* r, Walker* w, Region region, double value, double* grid
) noexcept nogil:
    cdef int64_t i, j, row, column
    cdef Span columns
    for i in range(region.runs[0].start, region.runs[0].stop):
        for j in range(region.runs[1].start, region.runs[1].stop):
            columns = w.runs[j]
            for row in range(w.runs[i].start, w.runs[i].stop):
                for column in range(columns.start, columns.stop):
                    grid[row * r.n_second + column] += value
                w.work += columns.stop - columns.start


cdef void add_tree(DependenceArgs* r, Walker* w, CoveredTree* tree, double* grids) noexcept nogil:
    cdef int64_t k, size = r.n_first * r.n_second
    cdef Region region
    w.runs.assign(1, Span(0, r.n_first))
    w.runs.push_back(Span(0, r.n_second))
    region.root, region.runs[0], region.runs[1] = Visit(0, 1), Span(0, 1), Span(1, 2)
    w.regions.push_back(region)
    while not w.regions.empty():
        region = w.regions.back()
        w.regions.pop_back()
        # Runs that were listed after this region's belong to regions that are done.
        w.runs.resize(max(region.runs[0].stop, region.runs[1].stop))
        sum_region(r, w, tree, region)
        for k in range(tree.packed.width):
            if w.sums[k] != 0:
                paint(r, w, region, w.sums[k], grids + (tree.packed.first_output + k) * size)
        if w.work > WORK_UNCHECKED:
            w.work = 0
            checkpoint()


cdef void add_group(void* context, int64_t group, int _worker) noexcept nogil:
    cdef DependenceArgs* r = <DependenceArgs*>context
    cdef Walker w
    cdef int64_t t
    w.work = 0
    for t in range(r.groups[group], r.groups[group + 1]):
        add_tree(r, &w, &r.trees[t], r.out + group * r.n_outputs * r.n_first * r.n_second)


def sum_on_grid(CoveredModel model not None, list axes, int n_threads):
    """Return the sum of the trees, of shape (outputs, points of one axis, points of the other).

    Each of the two axes is ``(columns, values)``, with a row of values for each of the columns.
    """
    cdef DependenceArgs r
    cdef const double[:, ::1] values
    cdef int64_t i, column, slot
    r.trees, r.slot_of_column = model.trees.data(), model.packed.slot_of_column.data()
    r.probes.resize_or_raise(model.player_of_slot.size())
    r.n_first, r.n_second = [axis[1].shape[1] for axis in axes]
    for axis, (columns, values) in enumerate(axes):
        for i, column in enumerate(columns):
            if not (0 <= column < model.packed.n_features and i < values.shape[0]):
                raise ValueError("An axis does not fit the model.")
            slot = r.slot_of_column[column]
            if slot >= 0:
                r.probes[slot] = Probe(axis, &values[i, 0])
    r.n_outputs = model.packed.n_outputs
    size = int(r.n_outputs) * int(r.n_first) * int(r.n_second)
    model.group(GROUP_NODES, min(max(SCRATCH // size, 1), MOST_GROUPS), &r.groups)
    cdef int64_t n_groups = r.groups.size() - 1
    grids = np.zeros((max(n_groups, 1), r.n_outputs, r.n_first, r.n_second))
    cdef double[:, :, :, ::1] out = grids
    r.out = &out[0, 0, 0, 0]
    with nogil:
        run_tasks(n_threads, n_groups, add_group, &r)
    return grids.sum(axis=0)
