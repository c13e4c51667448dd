// Every built-in loss, with its gradient g and Hessian h in the raw prediction z.
#pragma once

#include <algorithm>
#include <cmath>

#include "elementary.h"

namespace ensemble {

enum LossKind {
    SQUARED, ABSOLUTE, HUBER, PINBALL, POISSON_LOSS, GAMMA, TWEEDIE, LOGISTIC, EXPONENTIAL, SOFTMAX
};

struct Point {
    double loss, g, h;
};

// The least Hessian of a log loss, so that a Newton step on a confident error stays finite.
constexpr double LEAST_CURVATURE = 1e-16;

// e^z, held to where a product of it with a target or a weight is still finite.
ENSEMBLE_INLINE double bounded_exp(double z) {
    return exponential(std::min(std::max(z, -300.0), 300.0));
}

// `a` is Huber's delta, the quantile or Tweedie's power. Deviances omit their terms in y alone.
template <LossKind kind>
ENSEMBLE_INLINE Point loss_at(double y, double z, double a) {
    const double error = z - y;
    if constexpr (kind == SQUARED) {
        return {0.5 * error * error, error, 1.0};
    } else if constexpr (kind == ABSOLUTE) {
        return {std::fabs(error), error > 0 ? 1.0 : error < 0 ? -1.0 : 0.0, 1.0};
    } else if constexpr (kind == HUBER) {
        const double g = std::min(std::max(error, -a), a);
        return {g * (error - 0.5 * g), g, 1.0};
    } else if constexpr (kind == PINBALL) {
        const double g = error > 0 ? 1 - a : error < 0 ? -a : 0.0;
        return {g * error, g, 1.0};
    } else if constexpr (kind == POISSON_LOSS) {
        const double mean = bounded_exp(z);
        return {mean - y * z, mean - y, mean};
    } else if constexpr (kind == GAMMA) {
        const double ratio = y * bounded_exp(-z);
        return {z + ratio, 1 - ratio, ratio};
    } else if constexpr (kind == TWEEDIE) {
        const double u = bounded_exp((2 - a) * z), v = y * bounded_exp((1 - a) * z);
        return {u / (2 - a) - v / (1 - a), u - v, (2 - a) * u - (1 - a) * v};
    } else if constexpr (kind == LOGISTIC) {
        // From the smaller of the two probabilities, which keeps its precision in the tails.
        const double odds = exponential(-std::fabs(z)), larger = 1 / (1 + odds);
        const double smaller = odds * larger;
        const double g = z > 0 ? (1 - y) - smaller : smaller - y;
        const double h = std::max(smaller * larger, LEAST_CURVATURE);
        return {logarithm(1 + odds) + (std::max(z, 0.0) - y * z), g, h};
    } else {
        const double sign = 1 - 2 * y, loss = bounded_exp(sign * z);
        return {loss, sign * loss, loss};
    }
}

// Consecutive rows of one output. Results are weighted; `pairs` receives g and h in turn.
struct LossBlock {
    const double* y;
    const double* raw;
    const double* weights;
    double* losses;
    double* pairs;
    int64_t n;
    double parameter;
};

template <LossKind kind>
ENSEMBLE_INLINE void fill_block(const LossBlock block) {
    double* __restrict losses = block.losses;
    double* __restrict pairs = block.pairs;
    for (int64_t i = 0; i < block.n; ++i) {
        const Point point = loss_at<kind>(block.y[i], block.raw[i], block.parameter);
        const double weight = block.weights[i];
        losses[i] = weight * point.loss;
        pairs[2 * i] = weight * point.g;
        pairs[2 * i + 1] = weight * point.h;
    }
}

// Here `raw` holds the probabilities of one class, `y` marks its rows, and the parameter is a
// factor on the Hessian. The loss belongs to no one class, and is left alone.
ENSEMBLE_INLINE void fill_softmax_block(const LossBlock block) {
    double* __restrict pairs = block.pairs;
    for (int64_t i = 0; i < block.n; ++i) {
        const double p = block.raw[i], weight = block.weights[i];
        pairs[2 * i] = weight * (p - block.y[i]);
        pairs[2 * i + 1] = weight * std::max(block.parameter * p * (1 - p), LEAST_CURVATURE);
    }
}

ENSEMBLE_INLINE void evaluate_block_loop(LossKind kind, LossBlock block) {
    switch (kind) {
        case SQUARED: return fill_block<SQUARED>(block);
        case ABSOLUTE: return fill_block<ABSOLUTE>(block);
        case HUBER: return fill_block<HUBER>(block);
        case PINBALL: return fill_block<PINBALL>(block);
        case POISSON_LOSS: return fill_block<POISSON_LOSS>(block);
        case GAMMA: return fill_block<GAMMA>(block);
        case TWEEDIE: return fill_block<TWEEDIE>(block);
        case LOGISTIC: return fill_block<LOGISTIC>(block);
        case EXPONENTIAL: return fill_block<EXPONENTIAL>(block);
        case SOFTMAX: return fill_softmax_block(block);
    }
}
ENSEMBLE_DISPATCH(evaluate_block)

ENSEMBLE_INLINE void exponentiate_loop(double* values, int64_t n) {
    for (int64_t i = 0; i < n; ++i) values[i] = exponential(values[i]);
}
ENSEMBLE_DISPATCH(exponentiate)

// The softmax of each row of `raw`, and ln Σ e^z in `log_sums` unless that is null.
ENSEMBLE_INLINE void softmax_rows_loop(
    const double* raw, int64_t n, int64_t width, double* shares, double* log_sums
) {
    for (int64_t i = 0; i < n; ++i) {
        const double* row = raw + i * width;
        const double largest = *std::max_element(row, row + width);
        for (int64_t k = 0; k < width; ++k) shares[i * width + k] = row[k] - largest;
        if (log_sums != nullptr) log_sums[i] = largest;
    }
    exponentiate_loop(shares, n * width);
    for (int64_t i = 0; i < n; ++i) {
        double* row = shares + i * width;
        double sum = 0;
        for (int64_t k = 0; k < width; ++k) sum += row[k];
        for (int64_t k = 0; k < width; ++k) row[k] /= sum;
        if (log_sums != nullptr) log_sums[i] += logarithm(sum);
    }
}
ENSEMBLE_DISPATCH(softmax_rows)

// The probabilities of the first and the second class, in turn.
ENSEMBLE_INLINE void logistic_rows_loop(const double* raw, int64_t n, double* shares) {
    for (int64_t i = 0; i < n; ++i) {
        const double z = raw[i], odds = exponential(-std::fabs(z)), smaller = odds / (1 + odds);
        shares[2 * i] = z > 0 ? smaller : 1 - smaller;
        shares[2 * i + 1] = z > 0 ? 1 - smaller : smaller;
    }
}
ENSEMBLE_DISPATCH(logistic_rows)

}  // namespace ensemble
