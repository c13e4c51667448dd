"""What can be measured after each round: the loss, a function, or a metric of the predictions."""

import numpy as np

from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport NAN, fabs, lgamma, log as library_log, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from ._elementary cimport logarithm
from ._objective cimport RowData, respond, response_width
from ._shard cimport Shard
from ._sorting cimport index_of, sort_by_value
from ._sums cimport ExactSum, add_terms, value_of_sum
from ._support cimport Vector, order_key
from ._worker_pool cimport run_raising_task

NAMES = (
    "mse", "rmse", "mae", "mape", "floored_mape", "rmsle", "pinball", "poisson", "poisson_nloglik",
    "gamma", "r2", "log_loss", "error", "accuracy", "f1", "auc", "average_precision", "auc_pr",
)

cdef enum Kind:
    MSE, RMSE, MAE, MAPE, FLOORED_MAPE, RMSLE, PINBALL, POISSON, POISSON_NLOGLIK
    GAMMA, R2, LOG_LOSS, ERROR, ACCURACY, F1, AUC, AVERAGE_PRECISION, AUC_PR


cdef class Metric:
    """The mean loss of some rows; and then, if ``by_output``, that of each output."""

    def __init__(self, Shards rows, Objective objective, bint by_output=False):
        self.rows, self.objective, self.n_parts = rows, objective, by_output * objective.n_outputs

    cdef int measure(self, double* value) except -1 nogil:
        cdef int k
        self.rows.sum_loss(self.sums.room(self.objective.n_outputs))
        value[0] = self.objective.mean_loss(self.sums.data(), self.rows.weight)
        for k in range(self.n_parts):
            value[1 + k] = value_of_sum(&self.sums[k].loss) / self.rows.weight
        return 0


cdef class SampleLoss(Metric):
    """The mean loss of a shard's rows inside the round's sample, or outside it."""

    cdef bint is_inside
    cdef Vector[double] weights

    def __init__(self, Shard shard, bint is_inside):
        self.rows, self.objective, self.is_inside = shard, shard.objective, is_inside

    cdef int measure(self, double* value) except -1 nogil:
        cdef RowData rows = (<Shard>self.rows).rows
        cdef OutputSums* sums = self.sums.room(self.objective.n_outputs)
        cdef ExactSum weight
        (<Shard>self.rows).weigh_sample(self.is_inside, self.weights.room(rows.n_rows))
        rows.weights = self.weights.data()
        memset(&weight, 0, sizeof(ExactSum))
        add_terms(&weight, rows.weights, rows.n_rows)
        self.objective.evaluate(rows, NULL, False, sums, (<Shard>self.rows).n_threads)
        value[0] = self.objective.mean_loss(sums, value_of_sum(&weight))
        return 0


cdef class FunctionMetric(Metric):
    """What a Python function of no arguments returns."""

    cdef object function

    def __init__(self, function):
        self.function = function

    cdef int measure(self, double* value) except -1 with gil:
        value[0] = self.function()
        return 0


cdef inline double log(double x) noexcept nogil:
    """With the same bits on every system, so that each stops at the same round."""
    return logarithm(x) if DBL_MIN <= x <= DBL_MAX else library_log(x)


cdef inline double log1p(double x) noexcept nogil:
    """The second factor undoes the rounding of 1 + x."""
    cdef double rounded = 1 + x
    return x if rounded == 1 or x > DBL_MAX else log(rounded) * (x / (rounded - 1))


cdef inline double weight_at(RowData* rows, int64_t i) noexcept nogil:
    return 1 if rows.weights == NULL else rows.weights[i]


cdef inline double error_of(Kind kind, double y, double p, double level) noexcept nogil:
    if kind == MAE:
        return fabs(y - p)
    if kind == MAPE or kind == FLOORED_MAPE:
        return fabs(y - p) / max(fabs(y), <double>(kind == FLOORED_MAPE))
    if kind == PINBALL:
        return max(level * (y - p), (level - 1) * (y - p))
    if kind == POISSON or kind == POISSON_NLOGLIK:
        return p - y * log(p) + (0 if kind == POISSON else lgamma(y + 1))
    if kind == GAMMA:
        return y / p + log(p)
    if kind == RMSLE:
        y, p = log1p(y), log1p(p)
    return (y - p) * (y - p)


cdef double regression_score(
    Kind kind, RowData* rows, const double* p, int64_t width, double level, double weight
) noexcept nogil:
    """The mean over the targets."""
    cdef int64_t i, k
    cdef double total = 0, error, mean, spread
    for k in range(width):
        error = mean = spread = 0
        for i in range(rows.n_rows):
            error += weight_at(rows, i) * error_of(
                kind, rows.y[i * width + k], p[i * width + k], level
            )
            mean += weight_at(rows, i) * rows.y[i * width + k]
        if kind != R2:
            total += error / weight
            continue
        for i in range(rows.n_rows):
            spread += weight_at(rows, i) * error_of(MSE, rows.y[i * width + k], mean / weight, 0)
        total += 1 - error / spread if spread > 0 else <double>(error == 0)
    return sqrt(total / width) if kind == RMSE or kind == RMSLE else total / width


cdef double class_score(
    Kind kind, RowData* rows, const double* p, int64_t width, double weight
) noexcept nogil:
    cdef int64_t i, k, label, best
    cdef double total = 0, positives = 0
    for i in range(rows.n_rows):
        label, best = <int64_t>rows.y[i], 0
        if kind == LOG_LOSS:
            total -= weight_at(rows, i) * log(max(p[i * width + label], 1e-16))
            continue
        for k in range(1, width):
            if p[i * width + k] > p[i * width + best]:
                best = k
        if kind == F1:
            total += 2 * weight_at(rows, i) * label * best
            positives += weight_at(rows, i) * (label + best)
        else:
            total += weight_at(rows, i) * ((best == label) == (kind == ACCURACY))
    if kind == F1:
        return total / positives if positives > 0 else 0
    return total / weight


cdef double area_of_class(
    Kind kind, RowData* rows, const double* p, int64_t width, int64_t k, double weight,
    double* share,
) noexcept nogil:
    """Walk down the probabilities of class ``k``, one set of tied rows at a time."""
    cdef Vector[uint64_t] values, order, spare
    cdef int64_t i, row, n = rows.n_rows
    cdef double hits = 0, seen = 0, new_hits = 0, new_rows = 0, area = 0, slope
    values.resize(n)
    order.resize(n)
    for i in range(n):
        values[i], order[i] = order_key(-p[i * width + k]), i
    sort_by_value(values.data(), order.data(), spare.room(n), n)
    for i in range(n):
        row = index_of(order[i])
        new_rows += weight_at(rows, row) / weight
        new_hits += weight_at(rows, row) / weight * (rows.y[row] == k)
        if i + 1 < n and values[index_of(order[i + 1])] == values[row]:
            continue
        if kind == AUC:
            area += (new_rows - new_hits) * (hits + new_hits / 2)
        elif kind == AVERAGE_PRECISION:
            area += new_hits * (hits + new_hits) / (seen + new_rows)
        else:  # precision over recall, with counts that grow linearly between thresholds
            slope = new_hits / new_rows
            area += slope * new_hits
            if seen > 0:
                area += slope * (hits - slope * seen) * log1p(new_rows / seen)
        hits, seen, new_hits, new_rows = hits + new_hits, seen + new_rows, 0, 0
    share[0] = hits
    if kind == AUC:
        return area / hits / (seen - hits) if 0 < hits < seen else NAN
    return area / hits if hits > 0 else 0


cdef double area_score(
    Kind kind, RowData* rows, const double* p, int64_t width, double weight
) noexcept nogil:
    """Of more than two classes: the mean of each against the rest, by the classes' weights."""
    cdef double share, area, total = 0
    cdef int64_t k
    if width == 2:
        return area_of_class(kind, rows, p, width, 1, weight, &share)
    for k in range(width):
        area = area_of_class(kind, rows, p, width, k, weight, &share)
        total += share * area if share > 0 else 0
    return total


cdef struct ScoreArgs:
    Kind kind
    RowData* rows
    const double* p
    int64_t width
    double level, weight


cdef double named_score(ScoreArgs r) noexcept nogil:
    if r.kind < LOG_LOSS:
        return regression_score(r.kind, r.rows, r.p, r.width, r.level, r.weight)
    if r.kind < AUC:
        return class_score(r.kind, r.rows, r.p, r.width, r.weight)
    return area_score(r.kind, r.rows, r.p, r.width, r.weight)


cdef class NamedMetric(Metric):
    """One of ``NAMES``, on a shard's means or class probabilities. ``level`` is for "pinball"."""

    cdef Kind kind
    cdef double level
    cdef Vector[double] predictions

    def __init__(self, Shard shard, str name, double level):
        self.rows, self.objective = shard, shard.objective
        self.kind, self.level = <Kind><int>NAMES.index(name), level
        if self.kind < LOG_LOSS and shard.rows.n_targets != self.objective.n_outputs:
            raise ValueError(f"The metric {name!r} needs one prediction for each target.")

    cdef int measure(self, double* value) except -1 nogil:
        cdef RowData* rows = &(<Shard>self.rows).rows
        cdef int64_t width = response_width(self.objective.link, self.objective.n_outputs)
        cdef double* p = self.predictions.room(rows.n_rows * width)
        respond(self.objective.link, rows.raw, rows.n_rows, self.objective.n_outputs, p)
        value[0] = named_score(ScoreArgs(self.kind, rows, p, width, self.level, self.rows.weight))
        return 0


cdef int score_task(void* context) except -1 nogil:
    (<ScoreArgs*>context).level = named_score((<ScoreArgs*>context)[0])
    return 0


def score_of(
    str name, const double[:, :] y, const double[:, :] p, const double[::1] weights,
    double level=0.5,
):
    """Return one of ``NAMES``, of means for each target, or of a probability for each class."""
    cdef Kind kind = <Kind><int>NAMES.index(name)
    cdef const double[:, ::1] targets = np.ascontiguousarray(y), scores = np.ascontiguousarray(p)
    cdef int64_t i, n = y.shape[0], width = p.shape[1]
    if (
        n == 0 or width == 0 or p.shape[0] != n or y.shape[1] != (width if kind < LOG_LOSS else 1)
        or weights is not None and weights.shape[0] != n
    ):
        raise ValueError("The labels, predictions and weights differ in size.")
    for i in range(0 if kind < LOG_LOSS else n):
        if not 0 <= targets[i, 0] < width:
            raise ValueError(f"A label is {targets[i, 0]:g}, but the model has {width} classes.")
    cdef RowData rows = RowData(n, y.shape[1], &targets[0, 0], NULL, NULL)
    cdef ScoreArgs args = ScoreArgs(kind, &rows, &scores[0, 0], width, level, n)
    if weights is not None:
        rows.weights, args.weight = &weights[0], np.sum(weights)
    with nogil:
        run_raising_task(score_task, &args)
    return args.level  # where the task left its result
