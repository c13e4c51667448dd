// The vector kernel of a random split.
#pragma once

#include "support.h"

namespace ensemble {

// Write the sums of the pairs whose value is at most the threshold, and return how many they are.
// The pairs are whole numbers, so the order of the additions changes nothing.
inline int64_t sum_pairs_below(
    const double* values, const double* pairs, int64_t n, double threshold, double* sums
) {
    int64_t i = 0, count = 0;
    double first = 0, second = 0;
#ifdef ENSEMBLE_HAS_SSE2
    const __m128d limit = _mm_set1_pd(threshold);
    __m128d even = _mm_setzero_pd(), odd = even;
    __m128i counts = _mm_setzero_si128();
    for (; i + 2 <= n; i += 2) {
        const __m128d below = _mm_cmple_pd(_mm_loadu_pd(values + i), limit);
        const __m128d a = _mm_loadu_pd(pairs + 2 * i), b = _mm_loadu_pd(pairs + 2 * i + 2);
        even = _mm_add_pd(even, _mm_and_pd(_mm_unpacklo_pd(below, below), a));
        odd = _mm_add_pd(odd, _mm_and_pd(_mm_unpackhi_pd(below, below), b));
        counts = _mm_sub_epi64(counts, _mm_castpd_si128(below));
    }
    even = _mm_add_pd(even, odd);
    first = _mm_cvtsd_f64(even), second = _mm_cvtsd_f64(_mm_unpackhi_pd(even, even));
    count = _mm_cvtsi128_si64(_mm_add_epi64(counts, _mm_unpackhi_epi64(counts, counts)));
#endif
    for (; i < n; ++i) {
        const int64_t mask = -int64_t{values[i] <= threshold};
        first += from_bits(bits_of(pairs[2 * i]) & mask);
        second += from_bits(bits_of(pairs[2 * i + 1]) & mask);
        count -= mask;
    }
    sums[0] = first, sums[1] = second;
    return count;
}

}  // namespace ensemble
