from libc.stdint cimport int64_t

from ._splitter cimport Run, ScanSpace
from ._tree cimport Summary


# Fill ``space.scores`` for a run of single rows, and return the highest.
cdef int64_t score_median_cuts(Summary* node, Run* run, ScanSpace* space) noexcept nogil
