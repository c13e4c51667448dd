// The vector kernels of random splits, which try several features side by side.
#pragma once

#include <cmath>

#include "lanes.h"

namespace ensemble {

// A random value for each category, so that a random threshold picks a random subset. It is a cubic
// in `slope * code + shift`, each modulo 1; the last term keeps two codes from meeting.
template <class Real, class Constant>
ENSEMBLE_INLINE Real scatter(Real code, Real slope, Real shift, Constant constant) {
    const Real rounder = constant(ROUNDER), line = code * slope + shift;
    const Real x = (line - ((line + rounder) - rounder)) + constant(1.5);
    const Real cubic = (x * x) * (x * constant(0x1p20));
    return (cubic - ((cubic + rounder) - rounder)) + code * constant(0x1p-53);
}

inline double category_value(double code, double slope, double shift) {
    return scatter(code, slope, shift, [](double value) { return value; });
}

struct Sums {
    double weight[LANES], amount[LANES], count[LANES];
};

// One random threshold for each lane's column.
struct Trials {
    const char* columns[LANES];
    double n_categories[LANES], slope[LANES], shift[LANES];  // none for numbers
    double share[LANES];                                     // of the range, below the threshold
    bool has_categories;

    double low[LANES], high[LANES], threshold[LANES];  // NaN is left out
    bool has_missing;
    Sums below, missing;
};

struct TrialRows {
    const uint32_t* rows;
    int64_t n, stride;
    const double* items;  // each row's weight, and its amount or the place of its class
    double* values;       // scratch, with LANES for each row
    double* by_class;     // null, or zeros for each place: LANES below, and then LANES missing
};

template <class Real, bool has_categories>
ENSEMBLE_INLINE void read_and_draw(const TrialRows node, Trials* trials) {
    const char *a = trials->columns[0], *b = trials->columns[1];
    const char *c = trials->columns[2], *d = trials->columns[3];
    const Lanes slope = load_lanes(trials->slope), shift = load_lanes(trials->shift);
    const Lanes n_categories = load_lanes(trials->n_categories);
    const LaneMask is_category = Lanes{} < n_categories;
    Lanes low = in_all(INFINITY), high = in_all(-INFINITY), poison{};
    for (int64_t i = 0; i < node.n; ++i) {
        const int64_t offset = node.rows[i] * node.stride;
        const auto at = [offset](const char* column) ENSEMBLE_INLINE_LAMBDA -> double {
            return *reinterpret_cast<const Real*>(column + offset);
        };
        Lanes value{at(a), at(b), at(c), at(d)};
        if constexpr (has_categories) {
            const auto constant = [](double x) ENSEMBLE_INLINE_LAMBDA { return in_all(x); };
            const Lanes known = lower(higher(value, Lanes{}), n_categories - in_all(1));
            const Lanes drawn = scatter(value, slope, shift, constant);
            value = choose(is_category, drawn + keep(known != value, in_all(NAN)), value);
        }
        store_lanes(node.values + i * LANES, value);
        low = lower(value, low);
        high = higher(value, high);
        poison = higher(keep(value != value, in_all(1)), poison);
    }
    const Lanes share = load_lanes(trials->share), drawn = (in_all(1) - share) * low + share * high;
    store_lanes(trials->threshold, choose(drawn < high, higher(drawn, low), low));
    store_lanes(trials->low, low);
    store_lanes(trials->high, high);
    trials->has_missing = poison[0] + poison[1] + poison[2] + poison[3] > 0;
}

template <bool has_classes, class Test>
ENSEMBLE_INLINE void sum_where(const TrialRows node, Test test, Sums* sums, int first_line) {
    Lanes weight{}, amount{}, count{};
    for (int64_t i = 0; i < node.n; ++i) {
        const LaneMask is_in = test(load_lanes(node.values + i * LANES));
        const Lanes own = keep(is_in, in_all(node.items[2 * i]));
        weight = weight + own;
        count = count + keep(is_in, in_all(1));
        if constexpr (has_classes) {
            const int64_t place = static_cast<int64_t>(node.items[2 * i + 1]);
            double* line = node.by_class + (2 * place + first_line) * LANES;
            store_lanes(line, load_lanes(line) + own);
        } else {
            amount = amount + keep(is_in, in_all(node.items[2 * i + 1]));
        }
    }
    store_lanes(sums->weight, weight);
    store_lanes(sums->amount, amount);
    store_lanes(sums->count, count);
}

template <bool has_classes>
ENSEMBLE_INLINE void sum_sides(const TrialRows node, Trials* trials) {
    const Lanes threshold = load_lanes(trials->threshold);
    const auto is_below = [&](Lanes value) ENSEMBLE_INLINE_LAMBDA { return value <= threshold; };
    const auto is_missing = [](Lanes value) ENSEMBLE_INLINE_LAMBDA { return value != value; };
    sum_where<has_classes>(node, is_below, &trials->below, 0);
    if (trials->has_missing) sum_where<has_classes>(node, is_missing, &trials->missing, 1);
}

// Draw the thresholds, and sum the rows below each, and any that are missing.
template <class Real>
ENSEMBLE_INLINE void run_trials_loop(const Real*, const TrialRows* node, Trials* trials) {
    if (trials->has_categories) {
        read_and_draw<Real, true>(*node, trials);
    } else {
        read_and_draw<Real, false>(*node, trials);
    }
    node->by_class ? sum_sides<true>(*node, trials) : sum_sides<false>(*node, trials);
}
ENSEMBLE_DISPATCH(run_trials)

}  // namespace ensemble
