from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from ._matrix cimport MatrixView


cdef extern from "bytewise.h" namespace "ensemble" nogil:
    enum:
        BYTE_ROWS
    cdef struct ByteStep:
        pass
    void take_steps(const ByteStep*, int64_t, const int8_t*, uint8_t*)


cdef struct ByteView:
    # The fields of ensemble_core._tree.quantized.QuantizedTrees, which describes them.
    const int64_t* sources
    int64_t n_sources
    const int64_t* columns
    int64_t n_columns
    const uint64_t* edges
    const int8_t* tables
    const ByteStep* steps
    const int64_t* first_step


cdef class ByteModel:
    cdef ByteView view
    cdef object keep_alive


# Write the byte columns of up to BYTE_ROWS of the dense rows.
cdef void fill_columns(
    const ByteView* model, const MatrixView* X, const int64_t* rows, int64_t n, int8_t* columns
) noexcept nogil


cdef inline void find_leaves(
    const ByteView* model, int64_t tree, const int8_t* columns, uint8_t* leaves
) noexcept nogil:
    cdef int64_t first = model.first_step[tree]
    take_steps(model.steps + first, model.first_step[tree + 1] - first, columns, leaves)
