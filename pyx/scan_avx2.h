// The vector instructions of the histogram scan in _splitter.pyx. The gain is passed in.
#pragma once

#include "hist_bin.h"

#if ENSEMBLE_HAS_AVX2
#include <immintrin.h>
#endif

namespace ensemble {

// Cut i has on its left `before` and the bins up to i.
struct Cuts {
    const HistBin* hist;
    int64_t n;
    HistBin before, total;
    int count_bits;
};

// Write `gain` of at least four cuts, and return the highest. The running sums stay in registers,
// and the last cuts are scored twice.
template <auto gain>
ENSEMBLE_AVX2 ENSEMBLE_FLATTEN double scan_by_fours(Cuts cuts, double lambda, double* scores) {
#if ENSEMBLE_HAS_AVX2
    const __m256d rounder = _mm256_set1_pd(ROUNDER);
    const double g = as_real(cuts.total.g), h = as_real(cuts.total.h >> cuts.count_bits);
    const __m256i count_bits = _mm256_set1_epi64x(cuts.count_bits);
    const auto hist = reinterpret_cast<const __m128i*>(cuts.hist);
    __m128i sum = _mm_set_epi64x(cuts.before.h, cuts.before.g + bits_of(ROUNDER));
    __m256d best = _mm256_setzero_pd();
    for (int64_t i = 0; i < cuts.n; i += 4) {
        for (; i + 4 > cuts.n; --i) sum = _mm_sub_epi64(sum, _mm_loadu_si128(hist + i - 1));
        ENSEMBLE_PREFETCH(hist + i + 256);  // the next feature's
        const __m128i a = _mm_add_epi64(sum, _mm_loadu_si128(hist + i));
        const __m128i b = _mm_add_epi64(a, _mm_loadu_si128(hist + i + 1));
        const __m128i c = _mm_add_epi64(b, _mm_loadu_si128(hist + i + 2));
        sum = _mm_add_epi64(c, _mm_loadu_si128(hist + i + 3));
        const __m256i even = _mm256_set_m128i(c, a), odd = _mm256_set_m128i(sum, b);
        const __m256i h_bits = _mm256_srlv_epi64(_mm256_unpackhi_epi64(even, odd), count_bits);
        const __m256d g_left = _mm256_castsi256_pd(_mm256_unpacklo_epi64(even, odd)) - rounder;
        const __m256d h_left = _mm256_or_pd(_mm256_castsi256_pd(h_bits), rounder) - rounder;
        const __m256d g_right = g - g_left, left = h_left + lambda, right = (h - h_left) + lambda;
        __m256d score;
        for (int k = 0; k < 4; ++k) score[k] = gain(g_left[k], left[k], g_right[k], right[k]);
        _mm256_storeu_pd(scores + i, score);
        best = _mm256_max_pd(best, score);
    }
    return std::max(std::max(best[0], best[1]), std::max(best[2], best[3]));
#else
    return 0;  // never called
#endif
}

}  // namespace ensemble

#define ENSEMBLE_SCAN_BY_FOURS(gain, ...) ensemble::scan_by_fours<gain>(__VA_ARGS__)
