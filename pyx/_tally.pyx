"""Counting plurality votes, and finding each row's winner."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libcpp.vector cimport vector

ctypedef fused cell_t:
    uint8_t
    uint16_t
    double

cdef struct Ballots:
    const int64_t* labels
    uint64_t lowest
    const int32_t* table
    uint64_t table_size
    double weight

cdef enum:
    # The totals of one block of rows stay in the second-level cache while every member votes.
    BLOCK_BYTES = 131072


cdef inline bint add_block(
    cell_t* cells, Py_ssize_t n_classes, Ballots member, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Add one member's votes on some rows; say whether all its labels were known."""
    cdef cell_t weight = <cell_t>member.weight
    cdef const int64_t* label = member.labels + start
    cdef const int64_t* end = member.labels + stop
    cdef uint64_t key
    cdef int64_t code
    cells += start * n_classes
    while label != end:
        key = <uint64_t>label[0] - member.lowest
        if key >= member.table_size:
            return False
        code = member.table[key]
        if code < 0:
            return False
        cells[code] += weight
        cells += n_classes
        label += 1
    return True


def add_votes(cell_t[:, ::1] totals, list batch):
    """Add a batch of ``(labels, lowest, table, weight)`` to ``totals``, rows by classes.

    A label votes for the class ``table[label - lowest]``. Return the position in the batch of a
    member with a label that its table lacks or maps to a negative number, or else -1.
    """
    cdef Py_ssize_t n_rows = totals.shape[0], n_classes = totals.shape[1]
    cdef const int64_t[::1] labels
    cdef const int32_t[::1] table
    cdef int64_t lowest
    cdef double weight
    cdef Py_ssize_t slot
    cdef vector[Ballots] members
    if n_rows == 0 or n_classes == 0:
        return -1
    pinned = []
    for labels, lowest, table, weight in batch:
        if labels.shape[0] != n_rows or table.shape[0] == 0:
            raise ValueError("Every member needs one label for each row, and a table.")
        for slot in range(table.shape[0]):
            if table[slot] >= n_classes:
                raise ValueError("A table names a class that the totals lack.")
        pinned.append((labels, table))
        members.push_back(Ballots(&labels[0], <uint64_t>lowest, &table[0], table.shape[0], weight))

    cdef Py_ssize_t step = 1 + BLOCK_BYTES // (n_classes * <Py_ssize_t>sizeof(cell_t))
    cdef Py_ssize_t start = 0, stop, culprit = -1
    with nogil:
        while start < n_rows and culprit < 0:
            stop = min(start + step, n_rows)
            for slot in range(<Py_ssize_t>members.size()):
                if not add_block(&totals[0, 0], n_classes, members[slot], start, stop):
                    culprit = slot
                    break
            start = stop
    return culprit


def first_best(const cell_t[:, ::1] totals, double slack, Py_ssize_t[::1] winners):
    """Write each row's first class whose total is within a share ``slack`` of the largest.

    Whole-number totals are exact, and need no slack.
    """
    cdef Py_ssize_t n_classes = totals.shape[1], row, k
    cdef uint64_t best
    cdef double top
    if winners.shape[0] != totals.shape[0] or not 0 < n_classes < 2147483648:
        raise ValueError("There must be a winner for each row, and at least one class.")
    with nogil:
        for row in range(totals.shape[0]):
            if cell_t is double:
                top = totals[row, 0]
                for k in range(1, n_classes):
                    top = max(top, totals[row, k])
                top *= 1 - slack if top > 0 else 1 + slack
                k = 0
                while k < n_classes - 1 and totals[row, k] < top:
                    k += 1
                winners[row] = k
            else:
                # The count above the reversed class number: one maximum, and no branch.
                best = 0
                for k in range(n_classes):
                    best = max(best, (<uint64_t>totals[row, k] << 32) + <uint64_t>(n_classes - k))
                winners[row] = n_classes - <Py_ssize_t>(best & 0xFFFFFFFFUL)
