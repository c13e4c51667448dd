// Every built-in loss, with its gradient g and Hessian h in the raw prediction z.
#pragma once

#include <algorithm>
#include <cmath>

#include "elementary.h"

namespace ensemble {

struct Point {
    double loss, g, h;
};

// The least Hessian of a log loss, so that a Newton step on a confident error stays finite.
constexpr double LEAST_CURVATURE = 1e-16;

// e^z, held to where a product of it with a target or a weight is still finite.
ENSEMBLE_INLINE double bounded_exp(double z) {
    return exponential(std::min(std::max(z, -300.0), 300.0));
}

// The function from raw predictions to means or probabilities, in the order of LINKS in links.py.
enum Link { IDENTITY, EXP, LOGISTIC, DOUBLED_LOGISTIC, SOFTMAX_LINK };

// Where a leaf's value comes from: a Newton step, or the residuals of its rows.
enum LeafRule { NEWTON, MEDIAN, QUANTILE, HUBER };

// All that the rest of the code knows of a loss. `LossFacts` in _gbdt/objective.py has the fields.
struct LossFacts {
    const char* name = nullptr;
    Link link = IDENTITY;
    const char* targets = "real";
    LeafRule leaves = NEWTON;
    const char* parameter = "";
};

template <int kind>
constexpr LossFacts FACTS{};

template <int kind>
ENSEMBLE_INLINE Point loss_at(double y, double z, double a);

// Defines a loss: its number (they run from 0 with no gap), its facts, and then its formula in
// the target y, the raw prediction z and its parameter a. Deviances omit their terms in y alone.
#define ENSEMBLE_LOSS(kind, ...)                         \
    template <>                                          \
    inline constexpr LossFacts FACTS<kind>{__VA_ARGS__}; \
    template <>                                          \
    ENSEMBLE_INLINE Point loss_at<kind>(double y, double z, [[maybe_unused]] double a)

// Here z is the probability of one class, y marks its rows, and a is a factor on the Hessian.
// The loss belongs to no one class, so the caller works it out.
constexpr int SOFTMAX = 0;
ENSEMBLE_LOSS(SOFTMAX, "softmax", SOFTMAX_LINK, "classes") {
    return {0.0, z - y, std::max(a * z * (1 - z), LEAST_CURVATURE)};
}

ENSEMBLE_LOSS(1, "logistic", LOGISTIC, "classes") {
    // From the smaller of the two probabilities, which keeps its precision in the tails.
    const double odds = exponential(-std::fabs(z)), larger = 1 / (1 + odds);
    const double smaller = odds * larger;
    const double g = z > 0 ? (1 - y) - smaller : smaller - y;
    const double h = std::max(smaller * larger, LEAST_CURVATURE);
    return {logarithm(1 + odds) + (std::max(z, 0.0) - y * z), g, h};
}

ENSEMBLE_LOSS(2, "exponential", DOUBLED_LOGISTIC, "classes") {
    const double sign = 1 - 2 * y, loss = bounded_exp(sign * z);
    return {loss, sign * loss, loss};
}

ENSEMBLE_LOSS(3, "squared_error") {
    const double error = z - y;
    return {0.5 * error * error, error, 1.0};
}

ENSEMBLE_LOSS(4, "absolute_error", IDENTITY, "real", MEDIAN) {
    const double error = z - y;
    return {std::fabs(error), error > 0 ? 1.0 : error < 0 ? -1.0 : 0.0, 1.0};
}

ENSEMBLE_LOSS(5, "huber", IDENTITY, "real", HUBER, "huber_delta") {
    const double error = z - y, g = std::min(std::max(error, -a), a);
    return {g * (error - 0.5 * g), g, 1.0};
}

ENSEMBLE_LOSS(6, "quantile", IDENTITY, "real", QUANTILE, "quantile") {
    const double error = z - y, g = error > 0 ? 1 - a : error < 0 ? -a : 0.0;
    return {g * error, g, 1.0};
}

// Here a is a factor on the Hessian.
ENSEMBLE_LOSS(7, "poisson", EXP, "counts") {
    const double mean = bounded_exp(z);
    return {mean - y * z, mean - y, a * mean};
}

ENSEMBLE_LOSS(8, "gamma", EXP, "positive") {
    const double ratio = y * bounded_exp(-z);
    return {z + ratio, 1 - ratio, ratio};
}

ENSEMBLE_LOSS(9, "tweedie", EXP, "counts", NEWTON, "tweedie_power") {
    const double u = bounded_exp((2 - a) * z), v = y * bounded_exp((1 - a) * z);
    return {u / (2 - a) - v / (1 - a), u - v, (2 - a) * u - (1 - a) * v};
}

// Past the last loss, the name is null.
template <int kind = 0>
inline LossFacts facts_of(int wanted) {
    if constexpr (FACTS<kind>.name != nullptr) {
        if (wanted != kind) return facts_of<kind + 1>(wanted);
    }
    return FACTS<kind>;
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

template <int kind>
ENSEMBLE_INLINE void fill_block(const LossBlock block) {
    double* __restrict losses = block.losses;
    double* __restrict pairs = block.pairs;
    for_each_by_sixteens(block.n, [&](int64_t i) ENSEMBLE_INLINE_LAMBDA {
        const Point point = loss_at<kind>(block.y[i], block.raw[i], block.parameter);
        const double weight = block.weights[i];
        losses[i] = weight * point.loss;
        pairs[2 * i] = weight * point.g;
        pairs[2 * i + 1] = weight * point.h;
    });
}

template <int kind = 0>
ENSEMBLE_INLINE void evaluate_block_loop(int wanted, LossBlock block) {
    if constexpr (FACTS<kind>.name != nullptr) {
        if (wanted == kind) return fill_block<kind>(block);
        evaluate_block_loop<kind + 1>(wanted, block);
    }
}
ENSEMBLE_DISPATCH(evaluate_block)

// The softmax of each row of `raw`, and ln Σ e^z in `log_sums` unless that is null.
ENSEMBLE_INLINE void softmax_rows_loop(
    const double* raw, int64_t n, int64_t width, double* shares, double* log_sums
) {
    constexpr int64_t ROWS = 64;
    double largest[ROWS], sums[ROWS];
    for (; n > 0; n -= ROWS, raw += ROWS * width, shares += ROWS * width) {
        const int64_t size = std::min(n, ROWS);
        for (int64_t i = 0; i < size; ++i) largest[i] = raw[i * width], sums[i] = 0;
        for (int64_t k = 1; k < width; ++k) {
            for (int64_t i = 0; i < size; ++i) largest[i] = std::max(largest[i], raw[i * width + k]);
        }
        for (int64_t i = 0; i < size; ++i) {
            for (int64_t k = i * width; k < (i + 1) * width; ++k) shares[k] = raw[k] - largest[i];
        }
        exponentiate_loop(shares, size * width);
        for (int64_t k = 0; k < width; ++k) {
            for (int64_t i = 0; i < size; ++i) sums[i] += shares[i * width + k];
        }
        for (int64_t i = 0; i < size; ++i) {
            for (int64_t k = i * width; k < (i + 1) * width; ++k) shares[k] /= sums[i];
        }
        if (log_sums == nullptr) continue;
        for (int64_t i = 0; i < size; ++i) log_sums[i] = largest[i] + logarithm(sums[i]);
        log_sums += ROWS;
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
