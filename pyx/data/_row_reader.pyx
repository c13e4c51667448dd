"""Read rows that came as dicts into features, for the cells that need only a lookup."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.dict cimport PyDict_GetItemWithError, PyDict_Size
from cpython.float cimport PyFloat_AsDouble
from cpython.long cimport PyLong_AsDouble, PyLong_AsLong
from cpython.object cimport PyObject
from libc.math cimport NAN, isnan

import numpy as np


cdef object empty = np.empty


cdef class _ColumnReader:
    cdef object name, read_text
    cdef dict codes
    cdef bint takes_numbers

    def __cinit__(self, name, bint takes_numbers, dict codes, read_text):
        self.name, self.takes_numbers = name, takes_numbers
        self.codes, self.read_text = codes, read_text

    cdef bint read(self, cell, double* value) except -1:
        """Write the cell's feature, or return False."""
        cdef PyObject* code
        if type(cell) is float:
            value[0] = PyFloat_AsDouble(cell)
            if self.takes_numbers or isnan(value[0]):
                return True
        elif cell is None:
            value[0] = NAN
            return True
        elif not (type(cell) is str or type(cell) is int or type(cell) is bool):
            return False
        if self.codes is not None:
            code = PyDict_GetItemWithError(self.codes, cell)
            if code != NULL:
                value[0] = PyLong_AsLong(<object>code)
                return True
        try:
            if type(cell) is str and self.read_text is not None:
                value[0] = self.read_text(cell)
            elif type(cell) is not str and self.takes_numbers:
                value[0] = PyLong_AsDouble(cell)
            else:
                return False
        except (ValueError, OverflowError):
            return False
        return True


cdef class RowReader:
    """Each column is ``(name, takes_numbers, codes, read_text)``, and the names are distinct.

    ``codes`` maps categories to their codes, and ``read_text`` gives the feature of any other
    string. Either may be None.
    """

    def __cinit__(self, columns):
        self.columns = [_ColumnReader(*column) for column in columns]

    cdef int read_row(self, row, double* features, set unread) except -1:
        """Return 0 unless the row is a dict with exactly the columns' names as its keys.

        A column whose cell needs more than a lookup goes into ``unread``. Without that, return 0.
        """
        cdef Py_ssize_t k, width = len(self.columns)
        cdef _ColumnReader column
        cdef PyObject* cell
        if type(row) is not dict or PyDict_Size(row) != width:
            return 0
        for k in range(width):
            column = <_ColumnReader>self.columns[k]
            cell = PyDict_GetItemWithError(row, column.name)
            if cell == NULL:
                return 0
            if not column.read(<object>cell, features + k):
                if unread is None:
                    return 0
                unread.add(k)
        return 1

    def read(self, list rows not None):
        """Return the features, or None if a row has other keys; and the columns left unread."""
        cdef Py_ssize_t i, n_rows = len(rows), width = len(self.columns)
        cdef Py_buffer buffer
        cdef set unread = set()
        features = empty((n_rows, width))
        PyObject_GetBuffer(features, &buffer, PyBUF_WRITABLE)
        try:
            for i, row in enumerate(rows):
                if i == n_rows or not self.read_row(row, <double*>buffer.buf + i * width, unread):
                    return None, unread
        finally:
            PyBuffer_Release(&buffer)
        return features, unread
