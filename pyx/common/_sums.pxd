from libc.stdint cimport int64_t


cdef extern from "exact_sum.h" namespace "ensemble" nogil:
    # Python sees one as four int64.
    ctypedef struct ExactSum:
        pass
    void add_terms(ExactSum* total, const double* terms, int64_t n)
    void merge_sum(ExactSum* total, ExactSum other)
    double value_of_sum(const ExactSum* total)
