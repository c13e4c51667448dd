// The second-order objective, and its value at each cut between the cells of a histogram.
#pragma once

#include "cells.h"

#if ENSEMBLE_HAS_AVX2
#include <immintrin.h>
#endif

namespace ensemble {

// The objective of one node, in the units of the cells.
struct Objective {
    double reg_lambda, reg_alpha;
    double lower, upper;  // on a leaf's value
    int count_bits;
};

ENSEMBLE_INLINE double shrunk(Objective o, double g) {
    return g - std::min(std::max(g, -o.reg_alpha), o.reg_alpha);
}

ENSEMBLE_INLINE double best_value(Objective o, double g, double h) {
    return std::min(std::max(-shrunk(o, g) / (h + o.reg_lambda), o.lower), o.upper);
}

// Twice what a leaf of this value takes off the objective: G² / (H + λ) at its best value.
ENSEMBLE_INLINE double leaf_score(Objective o, double g, double h, double value) {
    return -(value * (2 * g + (h + o.reg_lambda) * value) + 2 * o.reg_alpha * std::fabs(value));
}

constexpr double FORBIDDEN = -1e300;

// Cut i has on its left `before` and the cells up to i.
struct Cuts {
    const Cell* cells;
    int64_t n;
    Cell before, total;
};

ENSEMBLE_INLINE bool is_free(Objective o) {
    return o.reg_alpha == 0 && o.lower == -INFINITY && o.upper == INFINITY;
}

// With no bound or L1 penalty, both sides of a cut share one division.
ENSEMBLE_INLINE double free_score(Objective o, double g, double h, double g_left, double h_left) {
    const double g_right = g - g_left;
    const double left = h_left + o.reg_lambda, right = (h - h_left) + o.reg_lambda;
    return (g_left * g_left * right + g_right * g_right * left) / (left * right);
}

template <bool is_free>
ENSEMBLE_INLINE double score_each(Objective o, int direction, Cuts cuts, double* scores) {
    constexpr int64_t RUN = 64;
    const double g = as_real(cuts.total.g), h = as_real(cuts.total.h >> o.count_bits);
    Cell sum = cuts.before;
    int64_t best = 0, g_sums[RUN];
    uint64_t h_sums[RUN];
    for (int64_t first = 0; first < cuts.n; first += RUN) {
        const int64_t n = std::min(RUN, cuts.n - first);
        for (int64_t i = 0; i < n; ++i) {
            g_sums[i] = sum.g += cuts.cells[first + i].g;
            h_sums[i] = sum.h += cuts.cells[first + i].h;
        }
        for (int64_t i = 0; i < n; ++i) {
            const double g_left = as_real(g_sums[i]), g_right = g - g_left;
            const double h_left = as_real(h_sums[i] >> o.count_bits), h_right = h - h_left;
            double score;
            if constexpr (is_free) {
                score = free_score(o, g, h, g_left, h_left);
            } else {
                const double left = best_value(o, g_left, h_left);
                const double right = best_value(o, g_right, h_right);
                score = leaf_score(o, g_left, h_left, left) + leaf_score(o, g_right, h_right, right);
                score = direction * (right - left) >= 0 ? score : FORBIDDEN;
            }
            scores[first + i] = score;
            best = std::max(best, bits_of(score));
        }
    }
    // Bits are in the order of the numbers only from 0 up, and bounds can push scores below it.
    return best > 0 ? from_bits(best) : *std::max_element(scores, scores + cuts.n);
}

ENSEMBLE_INLINE double score_bound_loop(Objective o, int direction, Cuts cuts, double* scores) {
    return score_each<false>(o, direction, cuts, scores);
}
ENSEMBLE_DISPATCH(score_bound)

#if ENSEMBLE_HAS_AVX2
// score_each<true>, with the running sums kept in registers. The last cuts are scored twice.
ENSEMBLE_AVX2 inline double score_by_fours(Objective o, Cuts cuts, double* scores) {
    const __m256d rounder = _mm256_set1_pd(ROUNDER), lambda = _mm256_set1_pd(o.reg_lambda);
    const __m256d g = _mm256_set1_pd(as_real(cuts.total.g));
    const __m256d h = _mm256_set1_pd(as_real(cuts.total.h >> o.count_bits));
    const __m256i count_bits = _mm256_set1_epi64x(o.count_bits);
    const auto cells = reinterpret_cast<const __m128i*>(cuts.cells);
    __m128i sum = _mm_set_epi64x(cuts.before.h, cuts.before.g + bits_of(ROUNDER));
    __m256d best = _mm256_setzero_pd();
    for (int64_t i = 0; i < cuts.n; i += 4) {
        for (; i + 4 > cuts.n; --i) sum = _mm_sub_epi64(sum, _mm_loadu_si128(cells + i - 1));
        ENSEMBLE_PREFETCH(cells + i + 256);  // the next feature's
        const __m128i a = _mm_add_epi64(sum, _mm_loadu_si128(cells + i));
        const __m128i b = _mm_add_epi64(a, _mm_loadu_si128(cells + i + 1));
        const __m128i c = _mm_add_epi64(b, _mm_loadu_si128(cells + i + 2));
        sum = _mm_add_epi64(c, _mm_loadu_si128(cells + i + 3));
        const __m256i even = _mm256_set_m128i(c, a), odd = _mm256_set_m128i(sum, b);
        const __m256i h_bits = _mm256_srlv_epi64(_mm256_unpackhi_epi64(even, odd), count_bits);
        const __m256d g_left = _mm256_castsi256_pd(_mm256_unpacklo_epi64(even, odd)) - rounder;
        const __m256d h_left = _mm256_or_pd(_mm256_castsi256_pd(h_bits), rounder) - rounder;
        const __m256d g_right = g - g_left, left = h_left + lambda, right = (h - h_left) + lambda;
        const __m256d score = (g_left * g_left * right + g_right * g_right * left) / (left * right);
        _mm256_storeu_pd(scores + i, score);
        best = _mm256_max_pd(best, score);
    }
    return std::max(std::max(best[0], best[1]), std::max(best[2], best[3]));
}
#endif

// Write the score of each cut, and return the highest.
ENSEMBLE_INLINE double score_cuts(Objective o, int direction, Cuts cuts, double* scores) {
    if (direction != 0 || !is_free(o)) return score_bound(o, direction, cuts, scores);
#if ENSEMBLE_HAS_AVX2
    if (use_avx2 && cuts.n >= 4) return score_by_fours(o, cuts, scores);
#endif
    return score_each<true>(o, direction, cuts, scores);
}

// Add to each gain what an allowed cut scores above the bar.
ENSEMBLE_INLINE void add_gains_loop(
    double* __restrict gains, const double* scores, int64_t n, double bar
) {
    for (int64_t i = 0; i < n; ++i) gains[i] += scores[i] == FORBIDDEN ? 0.0 : scores[i] - bar;
}
ENSEMBLE_DISPATCH(add_gains)

}  // namespace ensemble
