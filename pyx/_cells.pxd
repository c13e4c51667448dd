# A histogram is one array of cells. Cell 0 is the node's total. Feature j has the cells from
# offsets[j] to offsets[j + 1]: one for each bin or category, then one for missing values.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "cells.h" namespace "ensemble" nogil:
    ctypedef struct Cell:
        int64_t g
        uint64_t h
    ctypedef struct Rounding:
        double g_scale
        double h_scale
        int count_bits

    void add_cell(Cell*, const Cell*)
    Cell cell_minus(Cell, Cell)
    void add_cells(Cell*, const Cell*, int64_t)
    void subtract_cells(Cell*, const Cell*, int64_t)


cdef extern from "filling.h" namespace "ensemble" nogil:
    ctypedef struct Lane:
        int64_t panel
        int64_t position
        int64_t first_feature
        int64_t first_cell
        int64_t stop_cell
    ctypedef struct NodeRows:
        const uint32_t* rows
        int64_t n
        const double* pairs
        Rounding rounding
    const int LOOK_AHEAD
    const int PANEL
    const int TILE

    Cell fill_panel(const uint8_t*, size_t, const Lane*, int64_t, NodeRows, Cell*)
    Cell fill_listed(const int64_t*, const uint32_t*, NodeRows, Cell*)


cdef extern from "scoring.h" namespace "ensemble" nogil:
    ctypedef struct Objective:
        double reg_lambda
        double reg_alpha
        double lower
        double upper
        int count_bits
    ctypedef struct Cuts:
        const Cell* cells
        int64_t n
        Cell before
        Cell total
    const double FORBIDDEN

    double best_value(Objective, double g, double h)
    double leaf_score(Objective, double g, double h, double value)
    bint is_free(Objective)
    double free_score(Objective, double g, double h, double g_left, double h_left)
    double score_cuts(Objective, int direction, Cuts, double* scores)
    void add_gains(double* gains, const double* scores, int64_t n, double bar)


# Told, while they are still cached, that some features of one of a step's histograms are whole.
ctypedef void (*Read)(
    void* context, int64_t histogram, int64_t first, int64_t stop, int worker
) noexcept nogil


cdef struct Reader:
    Read read  # NULL if nobody reads
    void* context


cdef struct Step:
    # What a grower asks of a shard: split a node, and build the histograms of some children.
    # Python sees one as six int64.
    int64_t node  # -1 to make the root, as the left child
    int64_t left  # the right child has the next number
    int64_t feature
    int64_t first_side  # where the side of each code begins in a table: 0 is left and 1 right
    int64_t builds_left
    int64_t builds_right


cdef inline int64_t count_of(Cell cell, int count_bits) noexcept nogil:
    return cell.h & ((<uint64_t>1 << count_bits) - 1)
