from libc.stdint cimport int32_t, int64_t, uint8_t

from ._bins cimport BinnedTable
from ._bundles cimport RowMajor
from ._data_partition cimport DataPartition
from ._hist_bin cimport GradientQuantizer, HistBin
from ._steps cimport Reader, Steps, Stripes
from ._support cimport Vector


cdef cppclass HistWorkspace:
    Vector[HistBin] cells  # of the joint groups of one panel; all 0 between two uses
    Vector[HistBin] partial  # a histogram of some bands' rows, for each node
    char padding[64]


cdef cppclass HistogramBuilder:
    BinnedTable* table
    RowMajor* layout
    Vector[DataPartition] bands  # of the sampled rows
    int n_threads

    # Of the tree:
    const double* pairs  # g and h of each row
    GradientQuantizer quantizer
    Vector[int32_t] groups  # the bundles that its features are in
    Stripes stripes
    Vector[int64_t] first_groups  # of each stripe, and then the end of the last
    int64_t n_bins

    # Of one call:
    Steps steps
    Vector[int64_t] nodes
    HistBin** histograms
    Reader reader
    int n_parts
    Vector[HistWorkspace] spaces


# Both allocate, so call them inside a task.

# Take a mask of the tree's features, or NULL for all.
cdef void choose_features(HistogramBuilder* b, const uint8_t* is_allowed) noexcept nogil

# Apply the steps, and fill one of ``histograms`` for each child that they ask for, in order. Each
# of the tree's features is handed to ``reader`` once.
cdef void build_histograms(
    HistogramBuilder* b, Steps steps, HistBin** histograms, Reader reader
) noexcept nogil
