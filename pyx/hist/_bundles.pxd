from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ._bins cimport BinnedTable
from ._filling cimport PANEL
from ._support cimport Vector


cdef struct BundledFeature:
    int32_t feature
    int32_t n_codes  # in a joint group: those up to the highest that any row has


cdef struct Bundle:
    # The ``members`` from ``first`` to ``stop`` share one byte of a row. If ``n_cells`` is 0 they
    # are consecutive features, of which one at most is not zero, and the byte is the distance from
    # their first bin to the row's. Otherwise they are a joint group: the byte has their codes as
    # its digits, the first the lowest, and takes ``n_cells`` values.
    int64_t first
    int64_t stop
    int64_t n_cells


cdef struct StripeStart:
    int64_t feature, bundle


cdef cppclass RowMajor:
    # The binned table as histograms read it. Features in no bundle are listed row by row.
    Vector[Bundle] bundles
    Vector[BundledFeature] members
    # Consecutive features of like work, one range for each thread, and the end of the last. No
    # bundle spans two, so two threads never write to the same part of a histogram.
    Vector[StripeStart] stripes
    Vector[uint8_t] bytes  # one panel of bundles after another, each row by row
    int64_t n_rows
    Vector[int32_t] listed  # the features in no bundle
    Vector[int64_t] starts  # empty if there are none
    Vector[uint32_t] places
    Vector[uint8_t] is_implied  # by feature: its bin for the value 0 is what the total leaves


cdef inline uint8_t* panel_bytes(RowMajor* layout, int64_t panel) noexcept nogil:
    return layout.bytes.data() + panel * PANEL * layout.n_rows


cdef inline size_t panel_stride(RowMajor* layout, int64_t panel) noexcept nogil:
    """A little padding keeps each row within one cache line."""
    cdef int64_t width = <int64_t>layout.bundles.size() - panel * PANEL
    return PANEL if width > PANEL * 3 // 4 else 16 if 12 < width < 16 else width


# Call it inside a task.
cdef void lay_out_rows(
    BinnedTable* table, const uint8_t* is_categorical, RowMajor* layout, int n_threads
) noexcept nogil
