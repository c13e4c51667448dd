from libc.stdint cimport int64_t, uint32_t

from ._bins cimport BinnedTable
from ._bundles cimport RowMajor
from ._cells cimport Cell, Lane, Reader, Rounding
from ._support cimport Vector


cdef struct Job:
    const uint32_t* rows
    int64_t n
    Cell* cells


cdef struct Piece:
    # One thread's part of a job: some of its rows, or some of its lanes.
    Job part
    int64_t job
    int64_t first_lane
    int64_t stop_lane
    bint completes  # its features; if not, a later pass adds ``part.cells`` to the job's


cdef cppclass Builder:
    BinnedTable* table
    RowMajor layout
    Vector[Lane] lanes  # those that the tree's features are in
    const double* pairs  # g and h of each row
    Rounding rounding
    Vector[Job] jobs
    Vector[Piece] pieces
    Vector[Cell] totals  # of each piece's rows, if it has the first lane
    Vector[int64_t] incomplete  # jobs
    Vector[Vector[Cell]] spares
    Reader reader
    int64_t n_spares
    int n_threads


# Fill the histogram of each of ``builder.jobs``, and hand each of its features to
# ``builder.reader`` once. Call it inside a task.
cdef void build_histograms(Builder* builder) noexcept nogil
