from libc.stdint cimport int64_t, uint8_t, uint32_t

from ._hist_bin cimport GradientQuantizer, HistBin


cdef extern from "filling.h" namespace "ensemble" nogil:
    ctypedef struct FeatureGroup:
        int64_t position
        HistBin* bins
    ctypedef struct NodeRows:
        const uint32_t* rows
        int64_t n
        const double* pairs
        GradientQuantizer quantizer
    const int LOOK_AHEAD
    const int PANEL
    const int TILE

    HistBin fill_panel(const uint8_t*, size_t, const FeatureGroup*, int64_t, NodeRows)
    void fold_cells(HistBin*, int64_t, int64_t, HistBin*)
    HistBin fill_listed(const int64_t*, const uint32_t*, NodeRows, HistBin*)
