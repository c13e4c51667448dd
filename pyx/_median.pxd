from libc.stdint cimport int64_t

from ._splitter cimport ScanWorkspace, SortedSamples
from ._tree cimport NodeStats


# Fill ``space.scores`` for a run of single rows, and return the highest.
cdef int64_t score_median_cuts(
    NodeStats* node, SortedSamples* samples, ScanWorkspace* space
) noexcept nogil
