from libc.stdint cimport int64_t


cdef extern from "elementary.h" namespace "ensemble" nogil:
    double exponential(double)
    double logarithm(double)
    void exponentiate(double*, int64_t)
