"""The accelerated failure time model: ln T = -raw + σ ε, so that a higher raw score is earlier."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from ._elementary cimport exponential, logarithm
from ._objective cimport Objective, OutputSums, RowData, add_magnitudes, sum_blocks
from ._sums cimport add_terms

DISTRIBUTIONS = ("normal", "logistic", "extreme")

cdef enum Distribution:
    NORMAL
    LOGISTIC
    EXTREME  # of the minimum, which makes T Weibull

cdef enum:
    BLOCK = 256
    N_TERMS = 24

cdef double LOG_ROOT_2_PI = 0.9189385332046728, ROOT_HALF = 0.7071067811865476
cdef double NARROW = 1e-6  # an interval of z that counts as a point
cdef double LARGEST_EXPONENT = 30  # of the extreme distribution, whose loss grows as e^z
cdef double LEAST_CURVATURE = 1e-12

# Chebyshev's series of (1 + 2x) exp(x²) erfc(x), for x ≥ 0, in t = (x - 4) / (x + 4).
cdef double[N_TERMS] SERIES = [
    1.1774832005374487, -0.007260796620301901, -0.081265123236185, 0.06009212804122225,
    -0.02875393558027666, 0.01059566336347286, -0.003136927294554264, 0.0007456494372536184,
    -0.0001369696503010054, 1.7183861600300937e-05, -7.158364623450346e-07,
    -2.4261399442449534e-07, 5.5765709395703566e-08, -2.1057869513809494e-09,
    -1.1717889351884957e-09, 1.9098355172456688e-10, 1.408871764208813e-11,
    -6.901108320480815e-12, 9.167958364111294e-14, 2.1454508286554553e-13,
    -1.4716575027010623e-14, -6.668675118770408e-15, 7.504598509880083e-16, 2.22009300666632e-16,
]


cdef struct LogDensity:
    # Of the error's density f at z: ln f, and the first two derivatives of -ln f.
    double log_density, slope, curvature


cdef inline double log_of_rest(double x) noexcept nogil:
    """ln(1 - e^x), for x ≤ 0."""
    return logarithm(-x * (1 + x / 2) if x > -1e-5 else 1 - exponential(x))


cdef inline double softplus(double z) noexcept nogil:
    return max(z, 0.0) + logarithm(1 + exponential(-fabs(z)))


cdef double log_normal_tail(double z) noexcept nogil:
    """ln P(ε > z). The C library's erfc would not have the same bits everywhere."""
    cdef double x = fabs(z) * ROOT_HALF, t = (x - 4) / (x + 4), a = 0, b = 0
    cdef int k
    for k in range(N_TERMS - 1, 0, -1):
        a, b = 2 * t * a + (SERIES[k] - b), a
    cdef double tail = logarithm((t * a + (SERIES[0] - b)) / (2 + 4 * x)) - x * x
    return tail if z >= 0 else log_of_rest(tail)


cdef inline double log_tail(Distribution kind, double z, bint is_upper) noexcept nogil:
    """ln P(ε > z), or else ln P(ε ≤ z)."""
    if kind == EXTREME:
        return -exponential(z) if is_upper else log_of_rest(-exponential(z))
    z = z if is_upper else -z
    return log_normal_tail(z) if kind == NORMAL else -softplus(z)


cdef inline LogDensity point_at(Distribution kind, double z) noexcept nogil:
    if kind == NORMAL:
        return LogDensity(-z * z / 2 - LOG_ROOT_2_PI, z, 1)
    cdef double e = exponential(z if kind == EXTREME else -fabs(z))
    if kind == EXTREME:
        return LogDensity(z - e, e - 1, e)
    return LogDensity(
        -fabs(z) - 2 * logarithm(1 + e), (1 - e if z > 0 else e - 1) / (1 + e),
        2 * e / ((1 + e) * (1 + e)),
    )


cdef LogDensity interval_at(Distribution kind, double low, double high) noexcept nogil:
    """The same three, for the probability that ε lies between two bounds that move together."""
    cdef bint is_upper = high == INFINITY or low > 0  # work in the smaller tail
    cdef double near = low if is_upper else high, far = high if is_upper else low
    if fabs(near) == INFINITY:
        return LogDensity(0, 0, 0)
    cdef double log_share = log_tail(kind, near, is_upper), slope = 0, rest = 0, ratio, z
    cdef LogDensity point
    cdef int side
    if fabs(far) < INFINITY:
        log_share += log_of_rest(min(log_tail(kind, far, is_upper) - log_share, -1e-300))
    elif kind == EXTREME and is_upper:  # the terms below would cancel
        return LogDensity(log_share, -log_share, -log_share)
    for side in range(2):
        z = high if side else low
        if fabs(z) < INFINITY:
            point = point_at(kind, z)
            ratio = exponential(point.log_density - log_share) * (1 - 2 * side)
            slope, rest = slope + ratio, rest + ratio * point.slope
    return LogDensity(log_share, slope, slope * slope - rest)


cdef struct AftArgs:
    Distribution kind
    double scale
    const double* log_bounds
    RowData rows
    double* gradients
    bint needs_squares


cdef void evaluate_block(
    void* context, int64_t block, int _worker, OutputSums* sums
) noexcept nogil:
    cdef AftArgs* r = <AftArgs*>context
    cdef int64_t i, k, first = block * BLOCK, n = min(<int64_t>BLOCK, r.rows.n_rows - first)
    cdef double[BLOCK] losses
    cdef double low, high, width, weight, excess, log_scale = logarithm(r.scale)
    cdef LogDensity point
    for k in range(n):
        i = first + k
        low = (r.log_bounds[2 * i] + r.rows.raw[i]) / r.scale
        high = (r.log_bounds[2 * i + 1] + r.rows.raw[i]) / r.scale
        width, excess = high - low, max(0.0, low - LARGEST_EXPONENT) * (r.kind == EXTREME)
        if width < NARROW:
            point = point_at(r.kind, low - excess)
            point.log_density += logarithm(width) if width > 0 else -log_scale
        else:
            point = interval_at(r.kind, low - excess, high - excess)
        weight = 1 if r.rows.weights == NULL else r.rows.weights[i]
        losses[k] = weight * (excess * point.slope - point.log_density)
        if r.gradients != NULL:
            r.gradients[2 * i] = weight * point.slope / r.scale
            point.curvature = max(point.curvature, LEAST_CURVATURE)
            r.gradients[2 * i + 1] = weight * point.curvature / (r.scale * r.scale)
    add_terms(&sums.loss, losses, n)
    if r.gradients != NULL:
        add_magnitudes(r.gradients + 2 * first, n, r.needs_squares, sums)


cdef object logarithms(bounds):
    result = np.array(bounds, np.float64, order="C")
    cdef double[::1] flat = result.reshape(-1)
    cdef int64_t i
    for i in range(flat.shape[0]):
        if flat[i] < INFINITY:
            flat[i] = logarithm(flat[i]) if flat[i] > 0 else -INFINITY
    return result


cdef class AftObjective(Objective):
    """The loss "aft": the negative log likelihood of ln T. Its parameter is the scale σ."""

    cdef const double[:, ::1] log_bounds
    cdef Distribution distribution

    def on_rows(self, dataset):
        cdef AftObjective bound = AftObjective(self.definition)
        bounds = dataset.bounds
        bound.log_bounds = logarithms(bounds)
        bound.distribution = <Distribution><int>DISTRIBUTIONS.index(self.definition.distribution)
        bound.n_bound = len(bounds)
        return bound

    cdef void evaluate(
        self, RowData rows, double* gradients, bint needs_squares, OutputSums* sums, int n_threads
    ) noexcept nogil:
        cdef AftArgs r = AftArgs(
            self.distribution, self.parameters[0], &self.log_bounds[0, 0], rows, gradients,
            needs_squares,
        )
        sum_blocks(n_threads, (rows.n_rows + BLOCK - 1) // BLOCK, evaluate_block, &r, sums)
