// The vector kernels of random splits, which try several features side by side.
#pragma once

#include <limits>

#include "support.h"

namespace ensemble {

constexpr int SIDE_BY_SIDE = 8;

struct Trials {
    double low[SIDE_BY_SIDE], high[SIDE_BY_SIDE];  // NaN unless every value is finite
    double threshold[SIDE_BY_SIDE];
    // Over the rows that are at most the threshold.
    double weight[SIDE_BY_SIDE], amount[SIDE_BY_SIDE], count[SIDE_BY_SIDE];
};

// Copy the rows of some columns to `values`, row by row.
template <class Real>
inline void read_columns(
    const char* const* columns, int64_t stride, const uint32_t* rows, int64_t n,
    Real* __restrict values
) {
    const char* firsts[SIDE_BY_SIDE];
    std::memcpy(firsts, columns, sizeof firsts);
    for (int64_t i = 0; i < n; ++i) {
        const int64_t offset = rows[i] * stride;
        for (int k = 0; k < SIDE_BY_SIDE; ++k) {
            values[i * SIDE_BY_SIDE + k] = *reinterpret_cast<const Real*>(firsts[k] + offset);
        }
    }
}

template <class Real>
ENSEMBLE_INLINE void find_ranges_loop(Real* values, int64_t n, Trials* trials) {
    Real low[SIDE_BY_SIDE], high[SIDE_BY_SIDE], poison[SIDE_BY_SIDE] = {};
    for (int k = 0; k < SIDE_BY_SIDE; ++k) {
        low[k] = std::numeric_limits<Real>::infinity();
        high[k] = -low[k];
    }
    for (const Real* row = values; row < values + n * SIDE_BY_SIDE; row += SIDE_BY_SIDE) {
        ENSEMBLE_VECTORISE_FIRST(4)
        for (int k = 0; k < SIDE_BY_SIDE; ++k) {
            low[k] = low[k] < row[k] ? low[k] : row[k];
            high[k] = high[k] > row[k] ? high[k] : row[k];
            poison[k] += row[k] - row[k];
        }
    }
    for (int k = 0; k < SIDE_BY_SIDE; ++k) {
        trials->low[k] = low[k] + poison[k];
        trials->high[k] = high[k] + poison[k];
    }
}
ENSEMBLE_DISPATCH(find_ranges)

// `items` are each row's weight and amount.
template <class Real>
ENSEMBLE_INLINE void sum_below_loop(Real* values, const double* items, int64_t n, Trials* trials) {
    double threshold[SIDE_BY_SIDE];
    double weight[SIDE_BY_SIDE] = {}, amount[SIDE_BY_SIDE] = {}, count[SIDE_BY_SIDE] = {};
    std::memcpy(threshold, trials->threshold, sizeof threshold);
    for (int64_t i = 0; i < n; ++i) {
        const double own_weight = items[2 * i], own_amount = items[2 * i + 1];
        const Real* row = values + i * SIDE_BY_SIDE;
        ENSEMBLE_VECTORISE_FIRST(4)
        for (int k = 0; k < SIDE_BY_SIDE; ++k) {
            const double is_below = row[k] <= threshold[k] ? 1.0 : 0.0;
            weight[k] += is_below * own_weight;
            amount[k] += is_below * own_amount;
            count[k] += is_below;
        }
    }
    std::memcpy(trials->weight, weight, sizeof weight);
    std::memcpy(trials->amount, amount, sizeof amount);
    std::memcpy(trials->count, count, sizeof count);
}
ENSEMBLE_DISPATCH(sum_below)

// `items` are each row's weight and the place of its class, from 1. `sums` starts as zeros, and
// has a line for each place.
template <class Real>
ENSEMBLE_INLINE void sum_classes_below_loop(
    Real* values, const double* items, int64_t n, Trials* trials, double* __restrict sums
) {
    double threshold[SIDE_BY_SIDE], count[SIDE_BY_SIDE] = {};
    std::memcpy(threshold, trials->threshold, sizeof threshold);
    for (int64_t i = 0; i < n; ++i) {
        const double own_weight = items[2 * i];
        const Real* row = values + i * SIDE_BY_SIDE;
        double* line = sums + static_cast<int64_t>(items[2 * i + 1]) * SIDE_BY_SIDE;
        ENSEMBLE_VECTORISE_FIRST(4)
        for (int k = 0; k < SIDE_BY_SIDE; ++k) {
            const double is_below = row[k] <= threshold[k] ? 1.0 : 0.0;
            line[k] += is_below * own_weight;
            count[k] += is_below;
        }
    }
    std::memcpy(trials->count, count, sizeof count);
}
ENSEMBLE_DISPATCH(sum_classes_below)

}  // namespace ensemble
