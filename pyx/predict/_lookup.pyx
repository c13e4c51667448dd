"""Replace categories by their target encodings in a few rows, where NumPy's calls cost the most."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer

from ._matrix cimport Matrix, dense_value

import numpy as np


cdef object empty = np.empty


cdef class Lookup:
    """Gives the columns ``kept``, and then the row of ``tables[i]`` for column ``encoded[i]``.

    A missing value, or a code beyond the table, takes its last row.
    """

    def __cinit__(self, int64_t n_inputs, kept, encoded, tables):
        heights, widths = np.array([table.shape for table in tables], np.int64).T.copy()
        columns = np.append(kept, encoded)
        is_sound = len(encoded) == len(tables) and (heights * widths).all()
        if not (is_sound and 0 <= columns.min() <= columns.max() < n_inputs):
            raise ValueError("The tables do not fit the columns.")
        self.kept, self.encoded = np.array(kept, np.int64), np.array(encoded, np.int64)
        self.starts = np.cumsum(heights * widths) - heights * widths
        self.heights, self.widths = heights, widths
        self.values = np.concatenate([table.ravel() for table in tables], dtype=np.float64)
        self.n_inputs, self.n_features = n_inputs, len(kept) + widths.sum()

    cdef void fill(self, const MatrixView* X, double* out) noexcept:
        cdef int64_t row, i, k, last, first
        cdef double code
        for row in range(X.n_rows):
            for i in range(self.kept.shape[0]):
                out[i] = dense_value(X, row, self.kept[i])
            out += self.kept.shape[0]
            for i in range(self.encoded.shape[0]):
                code, last = dense_value(X, row, self.encoded[i]), self.heights[i] - 1
                first = self.widths[i] * (<int64_t>code if 0 <= code < last else last)
                for k in range(self.widths[i]):
                    out[k] = self.values[self.starts[i] + first + k]
                out += self.widths[i]

    def transform(self, X):
        """Return the features of dense rows."""
        cdef Matrix matrix = Matrix(X, "dense")
        cdef Py_buffer buffer
        if matrix.view.n_columns != self.n_inputs:
            raise ValueError(f"X has {matrix.view.n_columns} columns, not {self.n_inputs}.")
        features = empty((matrix.view.n_rows, self.n_features))
        PyObject_GetBuffer(features, &buffer, PyBUF_WRITABLE)
        self.fill(&matrix.view, <double*>buffer.buf)
        PyBuffer_Release(&buffer)
        return features
