# The loops that score a criterion's cuts. BY_DIVERGENCE needs nothing but the formula.
cdef enum Scan:
    BY_DIVERGENCE
    GINI
    ENTROPY
    SQUARED_ERROR
    ABSOLUTE_ERROR
    NEWTON
    LOG_RANK


# What is lost by predicting ``centre`` for ``value``.
ctypedef double (*Divergence)(double value, double centre) noexcept nogil


cdef struct Criterion:
    Scan scan
    bint has_labels
    Divergence divergence
    double degree
    double unit
    bint scans_rows  # a cut's score needs the single rows, and not just their sums


cdef Criterion criterion_named(str name) except *
