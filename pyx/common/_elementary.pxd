cdef extern from "elementary.h" namespace "ensemble" nogil:
    double exponential(double)
    double logarithm(double)
