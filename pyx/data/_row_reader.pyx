"""Read rows that came as dicts into features, for the cells that need only a lookup."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.dict cimport PyDict_GetItemWithError, PyDict_Size
from cpython.float cimport PyFloat_AsDouble
from cpython.object cimport PyObject
from libc.math cimport NAN, isnan

from numpy import empty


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
        cdef bint is_text = type(cell) is str
        if cell is None or (type(cell) is float and isnan(PyFloat_AsDouble(cell))):
            value[0] = NAN
            return True
        if not (is_text or type(cell) is float or type(cell) is int or type(cell) is bool):
            return False
        if self.codes is not None:
            code = PyDict_GetItemWithError(self.codes, cell)
            if code != NULL:
                value[0] = <object>code
                return True
        try:
            if is_text and self.read_text is not None:
                value[0] = self.read_text(cell)
            elif self.takes_numbers and not is_text:
                value[0] = cell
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

    cdef list columns

    def __cinit__(self, columns):
        self.columns = [_ColumnReader(*column) for column in columns]

    def read(self, list rows not None):
        """Return the features, and the set of columns that are unread, or None if there is none.

        The features are None unless each row is a dict with exactly the columns' names as keys.
        """
        cdef Py_ssize_t i, k, n_rows = len(rows), width = len(self.columns)
        cdef _ColumnReader column
        cdef PyObject* cell
        cdef Py_buffer buffer
        features, unread = empty((n_rows, width)), None
        PyObject_GetBuffer(features, &buffer, PyBUF_WRITABLE)
        try:
            for i, row in enumerate(rows):
                if i == n_rows or type(row) is not dict or PyDict_Size(row) != width:
                    return None, None
                for k in range(width):
                    column = <_ColumnReader>self.columns[k]
                    cell = PyDict_GetItemWithError(row, column.name)
                    if cell == NULL:
                        return None, None
                    if not column.read(<object>cell, <double*>buffer.buf + i * width + k):
                        unread = set() if unread is None else unread
                        unread.add(k)
        finally:
            PyBuffer_Release(&buffer)
        return features, unread
