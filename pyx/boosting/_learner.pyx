"""What the trainer asks of either way of growing trees."""


cdef class TreeLearner:
    cdef int grow(self, TreeArgs args, FlatTree* tree) except -1 nogil:
        raise NotImplementedError

    cdef const int32_t* leaf_of_row(self) noexcept nogil:
        return self.leaves.data()

    cdef int add(self, Shards rows, int64_t output, const double* values) except -1 nogil:
        raise NotImplementedError
