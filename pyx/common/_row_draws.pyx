"""The rows that each member of an ensemble draws, as a function of its seed alone."""

import numpy as np

from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from ._elementary cimport logarithm
from ._sorting cimport code_of, index_of, make_key, sort_by_value, sort_keys
from ._support cimport below, keyed_bits, order_key, scramble, shuffle_in, unit_interval
from ._worker_pool cimport checkpoint, run_tasks


cdef inline uint32_t pick(
    const DrawConfig* config, uint64_t bits, int64_t first, int64_t n
) noexcept nogil:
    """Choose one of the ``n`` places from ``first`` on."""
    if config.weights == NULL:
        return first + below(bits, n)
    cdef double target = unit_interval(bits) * config.cumulative[first + n - 1]
    cdef int64_t half
    while n > 1:
        half = n // 2
        first += half * (config.cumulative[first + half - 1] <= target)
        n -= half
    return first


cdef void draw_distinct(
    const DrawConfig* config, uint64_t seed, DrawWorkspace* space
) noexcept nogil:
    """Shuffle only the front of a permutation, then undo it for the next member."""
    cdef int64_t i, j
    for i in range(space.shuffled.size(), config.n_rows):
        space.shuffled.push_back(i)
    cdef uint32_t* rows = space.shuffled.data()
    for i in range(config.n_draws):
        j = shuffle_in(<int32_t*>rows, i, config.n_rows, seed)
        space.keys[i] = make_key(rows[i], j)
    for i in range(config.n_draws - 1, -1, -1):
        j = index_of(space.keys[i])
        rows[i], rows[j] = rows[j], rows[i]


cdef void draw_distinct_by_weight(
    const DrawConfig* config, uint64_t seed, DrawWorkspace* space
) noexcept nogil:
    """Take the rows whose exponential clocks, ticking at their weights, ring first."""
    cdef uint64_t* times = space.order_keys.room(config.n_rows)
    cdef uint64_t* keys = space.keys.room(config.n_rows)
    cdef int64_t i
    for i in range(config.n_rows):
        times[i] = order_key(-logarithm(1 - unit_interval(keyed_bits(seed, i))) / config.weights[i])
        keys[i] = i
    sort_by_value(times, keys, space.spare.room(config.n_rows), config.n_rows)
    for i in range(config.n_draws):
        keys[i] = make_key(index_of(keys[i]), 0)


cdef inline uint32_t draw_one(const DrawConfig* config, uint64_t seed, int64_t i) noexcept nogil:
    cdef uint64_t bits = keyed_bits(seed, i)
    if i & 0xFFFFF == 0xFFFFF:
        checkpoint()
    if config.n_strata == 0:
        return pick(config, bits, 0, config.n_rows)
    cdef const int64_t* span = config.stratum_starts + i % config.n_strata
    return config.by_stratum[pick(config, bits, span[0], span[1] - span[0])]


cdef inline uint64_t row_stream(uint64_t seed) noexcept nogil:
    return scramble(~seed)  # not the stream that the member's tree uses


cdef const uint64_t* draw_rows(
    const DrawConfig* config, uint64_t seed, DrawWorkspace* space
) noexcept nogil:
    """Return ``n_draws`` keys whose codes are the rows drawn, in rising order."""
    cdef uint64_t* keys = space.keys.room(config.n_draws)
    cdef int64_t i
    seed = row_stream(seed)
    if config.replace:
        for i in range(config.n_draws):
            keys[i] = make_key(draw_one(config, seed, i), 0)
    elif config.weights == NULL:
        draw_distinct(config, seed, space)
    else:
        draw_distinct_by_weight(config, seed, space)
    return sort_keys(
        space.keys.data(), space.spare.room(config.n_draws), config.n_draws, 0, config.n_rows - 1
    )


cdef void count_draws(
    const DrawConfig* config, uint64_t seed, DrawWorkspace* space, Vector[uint32_t]* rows,
    double* counts
) noexcept nogil:
    cdef const uint64_t* keys
    cdef uint32_t* distinct
    cdef int64_t i, row, n = 0
    if config.replace and 8 * config.n_draws >= config.n_rows:  # count, and spare the sort
        memset(counts, 0, config.n_rows * sizeof(double))
        for i in range(config.n_draws):
            counts[draw_one(config, row_stream(seed), i)] += 1
        distinct = rows.room(config.n_rows)
        for row in range(config.n_rows):
            distinct[n] = row
            n += counts[row] > 0
        rows.resize(n)
        return
    keys = draw_rows(config, seed, space)
    for i in range(config.n_draws):
        row = code_of(keys[i])
        if i == 0 or row != rows.back():
            rows.push_back(row)
            counts[row] = 0
        counts[row] += 1


cdef void count_rows(
    const DrawConfig* config, uint64_t seed, DrawWorkspace* space, Vector[uint32_t]* rows,
    double* counts
) noexcept nogil:
    cdef int64_t i, row
    if config.group_of_row == NULL:
        count_draws(config, seed, space, rows, counts)
    else:
        space.groups.clear()
        space.group_counts.assign(config.n_rows, 0)
        count_draws(config, seed, space, &space.groups, space.group_counts.data())
        for row in range(config.n_table_rows):
            counts[row] = space.group_counts[config.group_of_row[row]]
            if counts[row] > 0:
                rows.push_back(row)
    for i in range(<int64_t>rows.size() if config.carried else 0):
        row = rows[0][i]
        counts[row] *= config.carried[row]


cdef cppclass DrawArgs:
    const DrawConfig* config
    const uint64_t* seeds
    int64_t* out
    DrawWorkspace space


cdef void list_rows(void* context, int64_t member, int _worker) noexcept nogil:
    cdef DrawArgs* args = <DrawArgs*>context
    cdef const uint64_t* keys = draw_rows(args.config, args.seeds[member], &args.space)
    cdef int64_t i
    for i in range(args.config.n_draws):
        args.out[member * args.config.n_draws + i] = code_of(keys[i])


def _sizes_of(codes, name):
    """Count each code, having checked that they are 0, 1, 2... with no gap."""
    if not (len(codes) and 0 <= codes.min() <= codes.max() < len(codes)):
        raise ValueError(f"A code of the {name} is out of range.")
    sizes = np.bincount(codes)
    if not sizes.all():
        raise ValueError(f"One of the {name} is empty.")
    return sizes


cdef class RowDraws:
    """Draws of ``n_draws`` among ``n_rows``, with chances in proportion to positive ``weights``.

    ``strata`` has a code for each row, and the draws go to the strata in turn. ``groups`` has a
    code below ``n_rows`` for each row of a longer table, whose rows are then drawn together.
    A tree weighs a row of the table by its count times its entry in ``carried``.
    """

    def __init__(
        self, int64_t n_rows, n_draws, bint replace, const double[::1] weights=None, *,
        const int32_t[::1] strata=None, const int32_t[::1] groups=None,
        const double[::1] carried=None,
    ):
        cdef const double[::1] cumulative
        if not 0 < n_draws <= (INT32_MAX if replace else n_rows) or not 0 < n_rows <= INT32_MAX:
            raise ValueError(
                f"Cannot draw {n_draws} rows from {n_rows}, with{'' if replace else 'out'} "
                "replacement: check max_samples and the scale of sample_weight."
            )
        self.config = DrawConfig(
            n_rows, n_draws, replace, NULL, NULL, 0, NULL, NULL, n_rows, NULL, NULL
        )
        self.keep_alive = [weights, groups, carried]
        if weights is not None and weights.shape[0] != n_rows:
            raise ValueError("weights needs one entry for each row.")
        parts = [slice(None)] if strata is None else self.stratify(np.asarray(strata))
        if weights is not None and np.ptp(weights) > 0:
            cumulative = np.concatenate([np.cumsum(np.asarray(weights)[part]) for part in parts])
            self.keep_alive.append(cumulative)
            self.config.weights = &weights[0]
            self.config.cumulative = &cumulative[0]
        if groups is not None:
            if len(_sizes_of(np.asarray(groups), "groups")) != n_rows:
                raise ValueError(f"There are not {n_rows} groups.")
            self.config.n_table_rows, self.config.group_of_row = groups.shape[0], &groups[0]
        if carried is not None:
            if carried.shape[0] != self.config.n_table_rows or not np.min(carried) > 0:
                raise ValueError("Each row must carry a positive weight.")
            self.config.carried = &carried[0]

    cdef list stratify(self, strata):
        """Return the rows of each stratum."""
        if len(strata) != self.config.n_rows or not self.config.replace:
            raise ValueError("Strata need one entry for each row, and draws with replacement.")
        ends = np.cumsum(_sizes_of(strata, "strata"), dtype=np.int64)
        order = np.argsort(strata, kind="stable").astype(np.int64)
        cdef const int64_t[::1] starts = np.insert(ends, 0, 0), by_stratum = order
        self.keep_alive += [starts, by_stratum]
        self.config.n_strata = len(ends)
        self.config.stratum_starts, self.config.by_stratum = &starts[0], &by_stratum[0]
        return np.split(order, ends[: len(ends) - 1])

    def rows(self, const uint64_t[::1] seeds):
        """Return each seed's rows, or groups if there are any, in rising order."""
        result = np.empty((seeds.shape[0], self.config.n_draws), np.int64)
        cdef int64_t[:, ::1] out = result
        cdef DrawArgs args
        args.config = &self.config
        args.seeds = &seeds[0]
        args.out = &out[0, 0]
        with nogil:
            run_tasks(1, seeds.shape[0], list_rows, &args)
        return result

    @property
    def n_rows(self):
        return self.config.n_table_rows
