from ._matrix cimport MatrixView
from ._packing cimport PackedModel


cdef int add_to_row(PackedModel model, MatrixView* row, double* sums) except -1
