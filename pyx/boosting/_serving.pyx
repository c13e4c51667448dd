"""From a dict to a booster's answer in one call: for one row, Python costs more than the trees."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ._lookup cimport Lookup
from ._matrix cimport MatrixView
from ._objective cimport Link, respond, response_width
from ._packing cimport PackedModel
from ._predict cimport add_to_row
from ._row_reader cimport RowReader
from ._support cimport Vector

import numpy as np

from ._objective import LINKS


cdef object empty = np.empty


cdef inline MatrixView one_row(const double* values, int64_t n) noexcept:
    return MatrixView(1, n, <const char*>values, 8 * n, 8, False, NULL, NULL, 0)


cdef class RowServer:
    """Joins the steps of a prediction. ``lookup`` is None if there are no target encodings."""

    cdef RowReader reader
    cdef Lookup lookup
    cdef PackedModel model
    cdef const double[::1] base
    cdef Link link
    cdef int64_t n_inputs
    cdef tuple raw_shape, response_shape

    def __cinit__(
        self, RowReader reader not None, Lookup lookup, PackedModel model not None,
        const double[::1] base not None, str link,
    ):
        self.reader, self.lookup, self.model, self.base = reader, lookup, model, base
        self.link, self.n_inputs = <Link><int>LINKS.index(link), len(reader.columns)
        if (
            (self.n_inputs if lookup is None else lookup.n_features) != model.n_features
            or lookup is not None and lookup.n_inputs != self.n_inputs
            or not 0 < base.shape[0] == model.n_outputs
            or response_width(self.link, 0) and model.n_outputs != 1
        ):
            raise ValueError("The parts of the model differ in size.")
        self.raw_shape = 1, model.n_outputs
        self.response_shape = 1, response_width(self.link, model.n_outputs)

    def answer(self, row, bint responds):
        """Return the raw scores, or their link if it ``responds``; None if the row is not plain."""
        cdef int64_t n_outputs = self.model.n_outputs
        cdef Vector[double] space
        cdef Py_buffer out
        space.resize_or_raise(n_outputs + self.n_inputs + self.model.n_features)
        cdef double* raw = space.data()
        cdef double* inputs = raw + n_outputs
        if self.reader.read_row(row, inputs, None) != 1:
            return None
        cdef MatrixView view = one_row(inputs, self.n_inputs)
        if self.lookup is not None:
            self.lookup.fill(&view, inputs + self.n_inputs)
            view = one_row(inputs + self.n_inputs, self.model.n_features)
        memcpy(raw, &self.base[0], 8 * n_outputs)
        add_to_row(self.model, &view, raw)
        result = empty(self.response_shape if responds else self.raw_shape)
        PyObject_GetBuffer(result, &out, PyBUF_WRITABLE)
        if responds:
            respond(self.link, raw, 1, n_outputs, <double*>out.buf)
        else:
            memcpy(out.buf, raw, 8 * n_outputs)
        PyBuffer_Release(&out)
        return result
