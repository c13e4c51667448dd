"""Put a node's rows in the order of one column: by counting, by sorting or by category."""

from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memset

from ._encoding cimport code_at
from ._sorting cimport code_of, index_of, make_key, sort_by_value, sort_keys
from ._splitter cimport add_item
from ._support cimport bit_length, order_key

cdef enum:
    COUNTED_SUMS = 1 << 15  # more would fall out of the cache
    COPIES = 4
    ROWS_FOR_COPIES = 24  # for each code
    POWER_STEPS = 3

ctypedef fused Code:
    uint8_t
    uint16_t
    uint32_t


cdef inline void gather_dense(const Code* codes, const uint32_t* rows, Entries* out) noexcept nogil:
    cdef uint32_t code, lowest = 0xFFFFFFFFU, highest = 0
    cdef uint64_t* keys = out.keys
    cdef int64_t i
    for i in range(out.n_keys):
        code = codes[rows[i]]
        keys[i] = make_key(code, i)
        lowest, highest = min(lowest, code), max(highest, code)
    out.lowest, out.highest = lowest, highest


cdef inline int64_t find_stored(Column* column, uint32_t row) noexcept nogil:
    cdef const int32_t* first = column.rows
    cdef int64_t half, n = column.n_stored
    while n > 1:
        half = n // 2
        first += half * (<uint32_t>first[half] <= row)
        n -= half
    return first - column.rows


cdef void gather_sparse(
    NodeStats* node, Column* column, Places* places, Entries* out
) noexcept nogil:
    """Look each row up among the stored entries, or each entry among the rows."""
    cdef int64_t i, entry, n = 0
    cdef uint64_t* keys = out.keys
    cdef const uint32_t* rows = node.rows
    cdef const int32_t* stored = column.rows
    cdef const uint64_t* members = places.members.data()
    cdef uint32_t code, row
    if 3 * node.n * bit_length(column.n_stored) < column.n_stored:
        for i in range(node.n):
            entry = find_stored(column, rows[i])
            keys[n] = make_key(entry, i)
            n += <uint32_t>stored[entry] == rows[i]
    else:
        for entry in range(column.n_stored):
            row = stored[entry]
            keys[n] = entry
            n += members[row // 64] >> row % 64 & 1
        for i in range(n):
            keys[i] = make_key(keys[i], places.positions[stored[keys[i]]])
    out.n_keys, out.n_zeros, out.zero_code = n, node.n - n, column.zero_code
    out.lowest, out.highest = 0xFFFFFFFFU, 0
    if out.n_zeros > 0:
        out.lowest = out.highest = column.zero_code
    for i in range(n):
        code = code_at(column, code_of(keys[i]))
        keys[i] = make_key(code, index_of(keys[i]))
        out.lowest, out.highest = min(out.lowest, code), max(out.highest, code)


cdef void fill_in_zeros(int64_t n, Entries* entries) noexcept nogil:
    """The keys are in order of position, so they spread out in place from the back."""
    cdef int64_t i, stored = entries.n_keys - 1
    for i in range(n - 1, -1, -1):
        if stored >= 0 and index_of(entries.keys[stored]) == i:
            entries.keys[i] = entries.keys[stored]
            stored -= 1
        else:
            entries.keys[i] = make_key(entries.zero_code, i)
    entries.n_keys, entries.n_zeros = n, 0


cdef Entries gather(
    NodeStats* node, Column* column, const Places* places, OrderWorkspace* space
) noexcept nogil:
    cdef Entries entries = Entries(space.keys.room(node.n + 1), node.n, 0, 0, 0, 0)
    if column.is_sparse:
        gather_sparse(node, column, <Places*>places, &entries)
        if node.config.criterion.scans_rows and entries.lowest < entries.highest:
            fill_in_zeros(node.n, &entries)
    elif column.code_bytes == 1:
        gather_dense(<const uint8_t*>column.codes.data(), node.rows, &entries)
    elif column.code_bytes == 2:
        gather_dense(<const uint16_t*>column.codes.data(), node.rows, &entries)
    else:
        gather_dense(<const uint32_t*>column.codes.data(), node.rows, &entries)
    return entries


cdef inline uint64_t* sort_entries(Entries* entries, OrderWorkspace* space) noexcept nogil:
    cdef uint64_t* spare = space.spare.room(entries.n_keys + 1)
    return sort_keys(entries.keys, spare, entries.n_keys, entries.lowest, entries.highest)


cdef inline bint is_countable(NodeStats* node, Entries* entries) noexcept nogil:
    cdef int64_t n_codes = <int64_t>(entries.highest - entries.lowest) + 1
    return (
        n_codes * (node.sum_size + 3) <= 6 * entries.n_keys
        and n_codes * node.sum_size <= COUNTED_SUMS
    )


cdef void add_zeros(
    NodeStats* node, Entries* entries, OrderWorkspace* space, int64_t zero_group, int64_t n_groups
) noexcept nogil:
    """Sums are exact, so the rows that are not stored are the node less those that are."""
    cdef double* sums = space.group_sums.data()
    cdef int64_t group, k, size = node.sum_size
    cdef double rest
    for k in range(size):
        rest = node.total[k]
        for group in range(n_groups):
            rest -= sums[group * size + k]
        sums[zero_group * size + k] += rest
    space.group_counts[zero_group] += entries.n_zeros


cdef inline void clear_groups(NodeStats* node, OrderWorkspace* space, int64_t n) noexcept nogil:
    memset(space.group_sums.room(n * node.sum_size), 0, n * node.sum_size * sizeof(double))
    memset(space.group_counts.room(n), 0, n * sizeof(uint32_t))
    space.group_keys.room(n + 1)


cdef inline int64_t list_groups(
    OrderWorkspace* space, int64_t lowest, int64_t n_codes
) noexcept nogil:
    """Give a key to each counted code that has rows."""
    cdef const uint32_t* counts = space.group_counts.data()
    cdef uint64_t* keys = space.group_keys.data()
    cdef int64_t group, n_groups = 0
    for group in range(n_codes):
        keys[n_groups] = make_key(lowest + group, group)
        n_groups += counts[group] > 0
    return n_groups


cdef int64_t group_by_counting(
    NodeStats* node, Entries* entries, OrderWorkspace* space
) noexcept nogil:
    cdef int64_t n_codes = <int64_t>(entries.highest - entries.lowest) + 1
    clear_groups(node, space, n_codes)
    cdef double* sums = space.group_sums.data()
    cdef uint32_t* counts = space.group_counts.data()
    cdef const uint64_t* keys = entries.keys
    cdef const double* items = node.items.data()
    cdef int64_t i, group, item, lowest = entries.lowest, size = node.sum_size
    cdef double weight, amount
    if size == 2:
        for i in range(entries.n_keys):
            group, item = code_of(keys[i]) - lowest, 2 * <int64_t>index_of(keys[i])
            weight, amount = items[item], items[item + 1]
            sums[2 * group] += weight
            sums[2 * group + 1] += amount
            counts[group] += 1
    else:
        for i in range(entries.n_keys):
            group = code_of(keys[i]) - lowest
            add_item(node, sums + group * size, items + index_of(keys[i]) * node.item_size)
            counts[group] += 1
    if entries.n_zeros > 0:
        add_zeros(node, entries, space, entries.zero_code - lowest, n_codes)
    return list_groups(space, lowest, n_codes)


cdef inline void add_pair(double* sums, const double* item) noexcept nogil:
    cdef double weight = sums[0] + item[0], amount = sums[1] + item[1]
    sums[0], sums[1] = weight, amount


cdef inline void count_pairs(
    NodeStats* node, const uint8_t* codes, double* sums, int64_t stride, int64_t last_copy
) noexcept nogil:
    """Rows take turns among copies of the groups, so that a run of one code does not stall."""
    cdef const double* items = node.items.data()
    cdef const uint32_t* rows = node.rows
    cdef int64_t i, j, k, n_whole = node.n - node.n % COPIES
    for j in range(n_whole // COPIES):
        for k in range(COPIES):
            i = j * COPIES + k
            add_pair(sums + 2 * ((k & last_copy) * stride + codes[rows[i]]), items + 2 * i)
    for i in range(n_whole, node.n):
        add_pair(sums + 2 * codes[rows[i]], items + 2 * i)
    for i in range(last_copy * stride - 1, -1, -1):
        add_pair(sums + 2 * i, sums + 2 * (i + stride))


cdef inline void count_classes(
    NodeStats* node, const uint8_t* codes, double* sums, int64_t n_codes
) noexcept nogil:
    cdef const double* items = node.items.data()
    cdef const uint32_t* rows = node.rows
    cdef int64_t i, k, size = node.sum_size
    cdef double weight
    for i in range(node.n):
        sums[codes[rows[i]] * size + <int64_t>items[2 * i + 1]] += items[2 * i]
    for i in range(n_codes):
        weight = 0
        for k in range(1, size):
            weight += sums[i * size + k]
        sums[i * size] = weight


cdef Entries gather_or_count(
    NodeStats* node, Column* column, const Places* places, OrderWorkspace* space
) noexcept nogil:
    cdef int64_t i, n = 0, size = node.sum_size, n_codes = column.n_codes + column.has_missing
    if (
        column.is_sparse or column.code_bytes != 1 or node.item_size != 2
        or 2 * node.n < n_codes * size or node.config.criterion.scans_rows
    ):
        return gather(node, column, places, space)
    cdef const uint8_t* codes = column.codes.data()
    cdef int64_t n_copies = COPIES if size == 2 and node.n > ROWS_FOR_COPIES * n_codes else 1
    cdef double* sums = space.group_sums.room(n_copies * n_codes * size)
    cdef uint32_t* counts = space.group_counts.room(n_codes)
    cdef uint64_t* keys = space.group_keys.room(n_codes + 1)
    memset(sums, 0, n_copies * n_codes * size * sizeof(double))
    if size > 2:
        count_classes(node, codes, sums, n_codes)
    elif n_copies > 1:
        count_pairs(node, codes, sums, n_codes, COPIES - 1)
    else:
        count_pairs(node, codes, sums, 0, 0)
    if node.config.min_samples_leaf > 1:
        memset(counts, 0, n_codes * sizeof(uint32_t))
        for i in range(node.n):
            counts[codes[node.rows[i]]] += 1
    for i in range(n_codes):
        keys[n] = make_key(i, i)
        n += sums[i * size] > 0
    return Entries(NULL, n, code_of(keys[0]), code_of(keys[n - 1]), 0, 0)


cdef int64_t group_by_sorting(
    NodeStats* node, Entries* entries, OrderWorkspace* space
) noexcept nogil:
    cdef Entries padded = entries[0]
    cdef int64_t i, group = 0, zero_group = 0, n_groups = 1
    if entries.n_zeros > 0:  # a stand-in, past the last position, keeps the zeros' place
        padded.keys[padded.n_keys] = make_key(entries.zero_code, node.n)
        padded.n_keys += 1
    cdef const uint64_t* keys = sort_entries(&padded, space)
    for i in range(1, padded.n_keys):
        n_groups += code_of(keys[i]) != code_of(keys[i - 1])
    clear_groups(node, space, n_groups)
    for i in range(padded.n_keys):
        group += i > 0 and code_of(keys[i]) != code_of(keys[i - 1])
        space.group_keys[group] = make_key(code_of(keys[i]), group)
        if index_of(keys[i]) == node.n:
            zero_group = group
            continue
        space.group_counts[group] += 1
        add_item(
            node, &space.group_sums[group * node.sum_size],
            &node.items[index_of(keys[i]) * node.item_size],
        )
    if entries.n_zeros > 0:
        add_zeros(node, entries, space, zero_group, n_groups)
    return n_groups


cdef SortedSamples group(NodeStats* node, Entries* entries, OrderWorkspace* space) noexcept nogil:
    cdef int64_t n
    if entries.keys == NULL:
        n = entries.n_keys
    elif is_countable(node, entries):
        n = group_by_counting(node, entries, space)
    else:
        n = group_by_sorting(node, entries, space)
    return SortedSamples(
        space.group_keys.data(), n, 0, n - 1, space.group_sums.data(), space.group_counts.data(), 0
    )


cdef SortedSamples order_by_code(
    NodeStats* node, Entries entries, OrderWorkspace* space
) noexcept nogil:
    if entries.keys == NULL or entries.n_zeros > 0 or (
        is_countable(node, &entries) and not node.config.criterion.scans_rows
    ):
        return group(node, &entries, space)
    return samples_of_rows(sort_entries(&entries, space), entries.n_keys)


cdef inline double project(NodeStats* node, const double* sums, const double* axis) noexcept nogil:
    cdef double along = 0
    cdef int64_t k
    for k in range(1, node.sum_size):
        along += axis[k] * (sums[k] / sums[0] - node.total[k] / node.total[0])
    return along


cdef const double* principal_axis(
    NodeStats* node, SortedSamples* samples, OrderWorkspace* space
) noexcept nogil:
    """Approach the direction in which the groups' mean targets differ most, by power iteration.

    It starts from the class or output that differs most.
    """
    cdef int64_t i, k, _step, widest = 1, size = node.sum_size
    cdef double* axis = space.axis.room(2 * size)
    cdef double* following = axis + size
    cdef const double* sums
    cdef double gap, along, largest
    memset(axis, 0, 2 * size * sizeof(double))
    for i in range(samples.n_keys):
        sums = samples.group_sums + index_of(samples.keys[i]) * size
        for k in range(1, size):
            gap = sums[k] / sums[0] - node.total[k] / node.total[0]
            following[k] += sums[0] * gap * gap
    for k in range(2, size):
        if following[k] > following[widest]:
            widest = k
    axis[widest] = 1
    for _step in range(POWER_STEPS if samples.n_keys > 2 else 0):
        memset(following, 0, size * sizeof(double))
        for i in range(samples.n_keys):
            sums = samples.group_sums + index_of(samples.keys[i]) * size
            along = project(node, sums, axis)
            for k in range(1, size):
                following[k] += along * (sums[k] - sums[0] * node.total[k] / node.total[0])
        largest = 0
        for k in range(1, size):
            largest = max(largest, following[k], -following[k])
        for k in range(1, size if largest > 0 else 0):
            axis[k] = following[k] / largest
    return axis


cdef SortedSamples groups_of(
    NodeStats* node, Entries entries, SortedSamples by_code, OrderWorkspace* space
) noexcept nogil:
    return group(node, &entries, space) if by_code.group_sums == NULL else by_code


cdef SortedSamples order_categories(
    NodeStats* node, Column* column, Entries entries, SortedSamples samples, OrderWorkspace* space
) noexcept nogil:
    cdef int64_t i, n = samples.n_keys
    cdef const double* axis = NULL
    cdef const double* sums
    cdef uint32_t* ranks = space.category_ranks.room(<int64_t>column.n_codes + 1)
    cdef uint64_t* order_keys = space.order_keys.room(3 * n)
    cdef uint64_t* order = order_keys + n
    cdef uint64_t key
    if node.sum_size > 2:
        axis = principal_axis(node, &samples, space)
    for i in range(n):
        sums = samples.group_sums + index_of(samples.keys[i]) * node.sum_size
        order_keys[i] = order_key(project(node, sums, axis) if axis else sums[1] / sums[0])
        order[i] = i
    sort_by_value(order_keys, order, order + n, n)
    for i in range(n):
        key = samples.keys[index_of(order[i])]
        ranks[code_of(key)] = i
        order[i] = make_key(i, index_of(key))
    samples.keys = order
    if not node.config.criterion.scans_rows:
        return samples
    # Grouping left the keys of the single rows in some order.
    for i in range(entries.n_keys):
        entries.keys[i] = make_key(ranks[code_of(entries.keys[i])], index_of(entries.keys[i]))
    entries.lowest, entries.highest = 0, n - 1
    return samples_of_rows(sort_entries(&entries, space), entries.n_keys)
