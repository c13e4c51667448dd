cdef class RowReader:
    cdef list columns

    cdef int read_row(self, row, double* features, set unread) except -1
