from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ._bins cimport BinnedTable
from ._filling cimport PANEL
from ._support cimport Vector


cdef struct Bundle:
    # Consecutive features that share one byte of each row: the distance from the first one's
    # first bin to the bin that the row adds to.
    int64_t first
    int64_t stop


cdef cppclass RowMajor:
    # The binned table as histograms read it. Features in no bundle are listed row by row.
    Vector[Bundle] bundles
    Vector[uint8_t] bytes  # one panel of bundles after another, each row by row
    int64_t n_rows
    Vector[int64_t] starts  # empty if every feature is in a bundle
    Vector[uint32_t] places
    Vector[int32_t] implied  # the features whose bin for the value 0 is what the total leaves
    Vector[uint32_t] zero_bins  # that bin of each


cdef inline uint8_t* panel_bytes(RowMajor* layout, int64_t panel) noexcept nogil:
    return layout.bytes.data() + panel * PANEL * layout.n_rows


cdef inline size_t panel_stride(RowMajor* layout, int64_t panel) noexcept nogil:
    """A little padding keeps each row within one cache line."""
    cdef int64_t width = <int64_t>layout.bundles.size() - panel * PANEL
    return PANEL if width > PANEL * 3 // 4 else 16 if 12 < width < 16 else width


# Call it inside a task.
cdef void lay_out_rows(BinnedTable* table, RowMajor* layout, int n_threads) noexcept nogil
