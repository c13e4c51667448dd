from libc.stdint cimport int64_t, uint32_t

from ._bins cimport BinnedTable
from ._bundles cimport RowMajor
from ._filling cimport FeatureGroup
from ._hist_bin cimport GradientQuantizer, HistBin
from ._steps cimport Reader
from ._support cimport Vector


cdef struct Job:
    const uint32_t* rows
    int64_t n
    HistBin* hist


cdef struct Piece:
    # One thread's part of a job: some of its rows, or some of its groups.
    Job part
    int64_t job
    int64_t first_group
    int64_t stop_group
    bint completes  # its features; if not, a later pass adds ``part.hist`` to the job's


cdef cppclass HistogramBuilder:
    BinnedTable* table
    RowMajor layout
    Vector[FeatureGroup] groups  # those that the tree's features are in
    const double* pairs  # g and h of each row
    GradientQuantizer quantizer
    Vector[Job] jobs
    Vector[Piece] pieces
    Vector[HistBin] totals  # of each piece's rows, if it has the first group
    Vector[int64_t] incomplete  # jobs
    Vector[Vector[HistBin]] spares
    Reader reader
    int64_t n_spares
    int n_threads


# Fill the histogram of each of ``builder.jobs``, and hand each of its features to
# ``builder.reader`` once. Call it inside a task.
cdef void build_histograms(HistogramBuilder* builder) noexcept nogil
