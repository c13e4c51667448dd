"""Counting plurality votes, and finding each row's winner."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from ._worker_pool cimport run_tasks

ctypedef fused cell_t:
    uint8_t
    uint16_t
    double

cdef enum:
    # The totals of one block of rows stay in cache while every member of a batch votes.
    BLOCK_BYTES = 131072

cdef struct Totals:
    void* cells
    int cell_size
    int64_t n_rows
    int64_t n_classes
    int64_t block_rows

cdef struct Member:
    const int64_t* labels
    uint64_t lowest
    const int32_t* table
    uint64_t table_size
    double weight

cdef struct TallyArgs:
    Totals totals
    const Member* members
    int64_t n_members
    int64_t* culprits  # for each block, the first member with an unknown label

cdef struct ArgmaxArgs:
    Totals totals
    double slack
    Py_ssize_t* winners


cdef Totals describe(const cell_t* cells, int64_t n_rows, int64_t n_classes) noexcept nogil:
    cdef Totals totals
    totals.cells = <void*>cells
    totals.cell_size = sizeof(cell_t)
    totals.n_rows = n_rows
    totals.n_classes = n_classes
    totals.block_rows = 1 + BLOCK_BYTES // (n_classes * totals.cell_size)
    return totals


cdef inline int64_t count_blocks(Totals totals) noexcept nogil:
    return (totals.n_rows + totals.block_rows - 1) // totals.block_rows


cdef inline bint add_member(
    cell_t* cells, int64_t n_classes, Member member, int64_t start, int64_t stop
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


cdef void count_block(void* context, int64_t block, int worker) noexcept nogil:
    cdef TallyArgs* job = <TallyArgs*>context
    cdef Totals t = job.totals
    cdef int64_t start = block * t.block_rows, stop = min(start + t.block_rows, t.n_rows), slot
    cdef bint known
    for slot in range(job.n_members):
        if t.cell_size == 1:
            known = add_member(<uint8_t*>t.cells, t.n_classes, job.members[slot], start, stop)
        elif t.cell_size == 2:
            known = add_member(<uint16_t*>t.cells, t.n_classes, job.members[slot], start, stop)
        else:
            known = add_member(<double*>t.cells, t.n_classes, job.members[slot], start, stop)
        if not known:
            job.culprits[block] = slot
            return


def add_votes(cell_t[:, ::1] totals, list batch, int n_threads):
    """Add a batch of ``(labels, lowest, table, weight)`` to ``totals``, rows by classes.

    A label votes for the class ``table[label - lowest]``. Return the position in the batch of a
    member with a label that its table lacks or maps to a negative number, or else -1.
    """
    cdef const int64_t[::1] labels
    cdef const int32_t[::1] table
    cdef int64_t lowest, slot
    cdef double weight
    cdef vector[Member] members
    cdef vector[int64_t] culprits
    cdef TallyArgs job
    if totals.shape[0] == 0 or totals.shape[1] == 0:
        return -1
    pinned = []
    for labels, lowest, table, weight in batch:
        if labels.shape[0] != totals.shape[0] or table.shape[0] == 0:
            raise ValueError("Every member needs one label for each row, and a table.")
        for slot in range(table.shape[0]):
            if table[slot] >= totals.shape[1]:
                raise ValueError("A table names a class that the totals lack.")
        pinned.append((labels, table))
        members.push_back(Member(&labels[0], <uint64_t>lowest, &table[0], table.shape[0], weight))
    job.totals = describe(&totals[0, 0], totals.shape[0], totals.shape[1])
    culprits.resize(count_blocks(job.totals), -1)
    job.members, job.n_members, job.culprits = members.data(), members.size(), culprits.data()
    with nogil:
        run_tasks(n_threads, culprits.size(), count_block, &job)
    return max(<list>culprits)


cdef inline Py_ssize_t first_top(const cell_t* row, int64_t n_classes, double slack) noexcept nogil:
    cdef int64_t k
    cdef uint64_t best = 0
    cdef double top = row[0]
    if cell_t is double:
        for k in range(1, n_classes):
            top = max(top, row[k])
        top *= 1 - slack if top > 0 else 1 + slack
        k = 0
        while k < n_classes - 1 and row[k] < top:
            k += 1
        return k
    else:
        # The count above the reversed class number: one maximum, and no branch.
        for k in range(n_classes):
            best = max(best, (<uint64_t>row[k] << 32) + <uint64_t>(n_classes - k))
        return n_classes - <int64_t>(best & 0xFFFFFFFFUL)


cdef void elect_block(void* context, int64_t block, int worker) noexcept nogil:
    cdef ArgmaxArgs* job = <ArgmaxArgs*>context
    cdef Totals t = job.totals
    cdef int64_t start = block * t.block_rows, width = t.n_classes, row
    for row in range(start, min(start + t.block_rows, t.n_rows)):
        if t.cell_size == 1:
            job.winners[row] = first_top(<uint8_t*>t.cells + row * width, width, 0)
        elif t.cell_size == 2:
            job.winners[row] = first_top(<uint16_t*>t.cells + row * width, width, 0)
        else:
            job.winners[row] = first_top(<double*>t.cells + row * width, width, job.slack)


def first_best(const cell_t[:, ::1] totals, double slack, Py_ssize_t[::1] winners, int n_threads):
    """Write each row's first class whose total is within a share ``slack`` of the largest.

    Whole-number totals are exact, and need no slack.
    """
    cdef ArgmaxArgs job
    if winners.shape[0] != totals.shape[0] or not 0 < totals.shape[1] < 2147483648:
        raise ValueError("There must be a winner for each row, and at least one class.")
    if totals.shape[0] == 0:
        return
    job.totals = describe(&totals[0, 0], totals.shape[0], totals.shape[1])
    job.slack, job.winners = slack, &winners[0]
    with nogil:
        run_tasks(n_threads, count_blocks(job.totals), elect_block, &job)
