# A histogram is one array of bins. Bin 0 is the node's total. Feature j has the bins from
# offsets[j] to offsets[j + 1]: one for each bin or category, then one for missing values.

from libc.stdint cimport int64_t, uint64_t


cdef extern from "hist_bin.h" namespace "ensemble" nogil:
    ctypedef struct HistBin:
        int64_t g
        uint64_t h
    ctypedef struct GradientQuantizer:
        double g_scale
        double h_scale
        int count_bits

    void add_bin(HistBin*, const HistBin*)
    HistBin bin_minus(HistBin, HistBin)
    double as_real(int64_t)
    void add_bins(HistBin*, const HistBin*, int64_t)
    void subtract_bins(HistBin*, const HistBin*, int64_t)


cdef inline int64_t count_of(HistBin hist_bin, int count_bits) noexcept nogil:
    return hist_bin.h & ((<uint64_t>1 << count_bits) - 1)
