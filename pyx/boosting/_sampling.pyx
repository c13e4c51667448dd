"""Choose the rows of a round (uniformly, by GOSS or by MVS) and the columns of a tree."""

from libc.math cimport nextafter, sqrt
from libcpp.algorithm cimport nth_element

from ._elementary cimport exponential, logarithm
from ._sorting cimport index_of, sort_by_value
from ._support cimport Vector, keyed_bits, order_key, unit_interval

cdef enum:
    # Up to this many rows a uniform sample has an exact size. Beyond it each row decides alone,
    # and the size is within about 1% of that.
    EXACT_ROWS = 1 << 16
    THRESHOLD_ROWS = 1 << 14  # about how many rows set the thresholds on the size of the gradients

# Under MVS, the Hessian counts as if a leaf's value were this share of a row's own Newton step.
cdef double TYPICAL_STEP = 0.3


cdef struct RowProbabilities:
    # A row's chance, by the size of its gradient against a threshold.
    double threshold, above, level, below
    bint is_proportional  # below the threshold, to the size


cdef SamplingConfig read_sampling(sampling) except *:
    return SamplingConfig(
        {"uniform": UNIFORM, "goss": GOSS, "mvs": MVS, "bayesian": BAYESIAN}[sampling.method],
        sampling.share, sampling.top_rate, sampling.other_rate, sampling.period,
        sampling.temperature,
    )


cdef inline double draw(uint64_t seed, int64_t i) noexcept nogil:
    return unit_interval(keyed_bits(seed, i))


cdef double ranked_draw(uint64_t seed, int64_t n, int64_t rank) noexcept nogil:
    cdef Vector[double] buffer
    cdef double* draws = buffer.room(n)
    cdef int64_t i
    for i in range(n):
        draws[i] = draw(seed, i)
    nth_element(draws, draws + rank, draws + n)
    return draws[rank]


cdef double uniform_bound(int64_t n_rows, double share, uint64_t seed) noexcept nogil:
    if n_rows > EXACT_ROWS:
        return max(share, 50.0 / n_rows)
    return nextafter(ranked_draw(seed, n_rows, max(1, <int64_t>(share * n_rows)) - 1), 1)


cdef void weigh_at_random(Shard shard, double temperature, uint64_t seed) noexcept nogil:
    cdef int64_t i, k, n = shard.n_rows
    cdef double weight
    for i in range(n):
        weight = max(-logarithm(1 - draw(seed, i)), 1e-300)
        weight = exponential(min(max(temperature * logarithm(weight), -300.0), 300.0))
        for k in range(shard.objective.n_outputs):
            shard.pairs[2 * (k * n + i)] *= weight
            shard.pairs[2 * (k * n + i) + 1] *= weight


cdef void sample_columns(
    const uint8_t* among, int64_t n, int64_t wanted, uint64_t seed, uint8_t* mask
) noexcept nogil:
    cdef int64_t j, i = 0, n_among = 0
    for j in range(n):
        mask[j] = among == NULL or among[j]
        n_among += mask[j]
    cdef double bound = ranked_draw(seed, n_among, wanted) if wanted < n_among else 1
    for j in range(n):
        if mask[j]:
            mask[j] = draw(seed, i) < bound
            i += 1


cdef RowProbabilities one_side_chances(
    const double* sizes, int64_t n, SamplingConfig c
) noexcept nogil:
    """Keep the largest gradients and a share of the rest. Rows that tie share the places left."""
    cdef double n_top = c.top_rate * n, rest = min(1.0, c.other_rate / (1 - c.top_rate))
    cdef double threshold = sizes[n - 1 - <int64_t>n_top]
    cdef int64_t i, n_above = 0, n_level = 0
    for i in range(n):
        n_above += sizes[i] > threshold
        n_level += sizes[i] == threshold
    cdef double tied = (n_top - n_above) / n_level
    return RowProbabilities(
        threshold, c.share, c.share * (tied + (1 - tied) * rest), c.share * rest, False
    )


cdef RowProbabilities minimal_variance_chances(
    const double* sizes, int64_t n, double share
) noexcept nogil:
    """Solve Σ min(1, size / μ) = share × rows for μ."""
    cdef RowProbabilities chances = RowProbabilities(0, 1, share, share, False)
    cdef double running = 0, places
    cdef int64_t i
    for i in range(n):  # with the smallest so far in proportion, the others take one place each
        running += sizes[i]
        places = share * n - (n - 1 - i)
        if places > 0 and sizes[i] * places <= running and running > 0:
            chances = RowProbabilities(running / places, 1, 1, 0, True)
    return chances


cdef RowProbabilities estimate_chances(
    const double* sizes, int64_t n_rows, SamplingConfig config, uint64_t seed
) noexcept nogil:
    cdef Vector[uint64_t] values, order, spare
    cdef Vector[double] drawn, rising
    cdef int64_t i
    for i in range(n_rows):
        if draw(seed, i) < <double>THRESHOLD_ROWS / n_rows:
            order.push_back(drawn.size())
            drawn.push_back(sizes[i])
            values.push_back(order_key(sizes[i]))
    cdef int64_t n = drawn.size()
    sort_by_value(values.data(), order.data(), spare.room(n), n)
    for i in range(n):
        rising.push_back(drawn[index_of(order[i])])
    if config.method == GOSS:
        return one_side_chances(rising.data(), n, config)
    return minimal_variance_chances(rising.data(), n, config.share)


cdef inline double chance_of(RowProbabilities c, double size) noexcept nogil:
    if c.is_proportional:
        return min(size / c.threshold, 1.0)
    return c.above if size > c.threshold else c.level if size == c.threshold else c.below


cdef void sample_by_gradient(
    Shard shard, SamplingConfig config, double g, double h, uint64_t threshold_seed, uint64_t seed
) noexcept nogil:
    """A row's size is √Σ (g² + (step × h)²) over the outputs."""
    cdef int64_t i, k, n = shard.n_rows, n_outputs = shard.objective.n_outputs
    cdef double step = TYPICAL_STEP * g / h if config.method == MVS and h > 1e-150 * g else 0
    cdef double scale = 1 / max(g, 1e-300), chance
    cdef Vector[double] buffer
    cdef double* sizes = buffer.room(n)
    cdef double* pairs
    for k in range(n_outputs):
        pairs = shard.pairs + 2 * k * n
        for i in range(n):
            g, h = pairs[2 * i] * scale, pairs[2 * i + 1] * step * scale
            sizes[i] += g * g + h * h
    for i in range(n):
        sizes[i] = sqrt(sizes[i])
    cdef RowProbabilities chances = estimate_chances(sizes, n, config, threshold_seed)
    cdef double* factors = sizes
    for i in range(n):
        chance = chance_of(chances, sizes[i])
        shard.mask[i] = draw(seed, i) < chance
        factors[i] = shard.mask[i] / max(chance, 1e-300)
    for k in range(n_outputs):
        pairs = shard.pairs + 2 * k * n
        for i in range(n):
            pairs[2 * i] *= factors[i]
            pairs[2 * i + 1] *= factors[i]
    shard.has_sample = True
