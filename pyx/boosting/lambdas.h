// The vector kernel of _ranking.pyx: LambdaMART's gradients of the pairs in one query.
#pragma once

#include <cmath>

#include "lanes.h"

namespace ensemble {

// A query's rows by falling score. Swapping rows i < j changes the metric by
// |gain[i] - gain[j]| * (above[i] - below[j]). `push` and `curve` are scratch, with LANES to spare.
struct RankedRows {
    double *label, *score, *odds, *weight, *gain, *above, *below;
    double *g, *h, *push, *curve;
    int64_t n, n_top;
    bool is_pairwise, divides_by_gap;
};

// Each pair's sum is in the same order on every instruction path.
ENSEMBLE_INLINE double sum_in_lanes(double* terms, int64_t n) {
    Lanes sum{};
    store_lanes(terms + n, sum);
    for (int64_t i = 0; i < n; i += LANES) sum = sum + load_lanes(terms + i);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

template <bool divides_by_gap>
ENSEMBLE_INLINE void push_later_rows(
    const RankedRows q, int64_t i, double* __restrict g, double* __restrict h,
    double* __restrict push, double* __restrict curve
) {
    const double label = q.label[i], odds = q.odds[i], weight = q.weight[i], gain = q.gain[i];
    const double above = q.above[i], score = q.score[i], least = q.is_pairwise;
    for (int64_t j = i + 1; j < q.n; ++j) {
        double change = std::fabs(gain - q.gain[j]) * (above - q.below[j]) + least;
        if constexpr (divides_by_gap) change /= 0.01 + (score - q.score[j]);
        change *= label == q.label[j] ? 0.0 : 0.5 * (weight + q.weight[j]);
        const double later = q.odds[j] / (odds + q.odds[j]), earlier = 1 - later;
        push[j] = (label > q.label[j] ? later : -earlier) * change;
        curve[j] = later * earlier * change;
        g[j] += push[j];
        h[j] += curve[j];
    }
}

// Add to g and h the pairs that have a row among the first `n_top`. Returns their summed |g|.
ENSEMBLE_INLINE double add_pairs_loop(const RankedRows q) {
    double size = 0;
    for (int64_t i = 0; i < q.n_top; ++i) {
        const int64_t n_later = q.n - i - 1;
        if (q.divides_by_gap) {
            push_later_rows<true>(q, i, q.g, q.h, q.push, q.curve);
        } else {
            push_later_rows<false>(q, i, q.g, q.h, q.push, q.curve);
        }
        q.g[i] -= sum_in_lanes(q.push + i + 1, n_later);
        q.h[i] += sum_in_lanes(q.curve + i + 1, n_later);
        for (int64_t j = i + 1; j < q.n; ++j) q.push[j] = std::fabs(q.push[j]);
        size += 2 * sum_in_lanes(q.push + i + 1, n_later);
    }
    return size;
}
ENSEMBLE_DISPATCH(add_pairs)

}  // namespace ensemble
