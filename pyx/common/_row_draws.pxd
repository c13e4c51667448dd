from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ._support cimport Vector


cdef struct DrawConfig:
    int64_t n_rows  # to draw among; with ``group_of_row``, each stands for a group
    int64_t n_draws
    bint replace
    const double* weights  # NULL for equal chances
    const double* cumulative  # within each stratum, if there are any
    int64_t n_strata  # 0 for none
    const int64_t* stratum_starts
    const int64_t* by_stratum  # the rows
    int64_t n_table_rows
    const int32_t* group_of_row  # NULL if rows are drawn singly
    const double* carried  # factors on the counts; NULL for none


cdef cppclass DrawWorkspace:
    Vector[uint64_t] keys, spare, order_keys
    Vector[uint32_t] shuffled, groups
    Vector[double] group_counts


cdef class RowDraws:
    cdef DrawConfig config
    cdef list keep_alive

    cdef list stratify(self, strata)


# Fill the empty ``rows`` with the distinct rows drawn, in rising order, and write how often each
# was drawn, times the weight that it carries, at its place in ``counts``.
cdef void count_rows(
    const DrawConfig* config, uint64_t seed, DrawWorkspace* space, Vector[uint32_t]* rows,
    double* counts
) noexcept nogil
