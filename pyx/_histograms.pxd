from libc.stdint cimport int64_t, uint32_t

from ._bins cimport BinnedTable
from ._bundles cimport RowMajor
from ._cells cimport Cell, Lane, Rounding
from ._support cimport Vector


cdef struct Job:
    const uint32_t* rows
    int64_t n
    Cell* cells


cdef struct Piece:
    # One thread's part of a job: some of its rows, or some of its lanes.
    Job job
    int64_t first_lane
    int64_t stop_lane
    Cell* whole  # the job's own cells, which ``job.cells`` are added to if they differ


cdef cppclass Builder:
    BinnedTable* table
    RowMajor layout
    Vector[Lane] lanes  # those that the tree's features are in
    const double* pairs  # g and h of each row
    Rounding rounding
    Vector[Job] jobs
    Vector[Piece] pieces
    Vector[Vector[Cell]] spares, items
    int64_t n_spares
    int n_threads


# Fill the histogram of each of ``builder.jobs``. Call it inside a task.
cdef void build_histograms(Builder* builder) noexcept nogil
