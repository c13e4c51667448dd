// The vector instructions of the histogram scan in _splitter.pyx. The gain is passed in.
#pragma once

#include "hist_bin.h"
#include "lanes.h"

namespace ensemble {

// Cut i has on its left `before` and the bins up to i.
struct Cuts {
    const HistBin* hist;
    int64_t n;
    HistBin before, total;
    int count_bits;
};

#if ENSEMBLE_HAS_SIMD
struct LeftSums {
    Lanes g, h;
};

// From four running sums to their G and H as doubles. Every G comes with G_BIAS added.
#if ENSEMBLE_HAS_AVX2
constexpr uint64_t G_BIAS = 0x4338000000000000;  // the bits of ROUNDER: AVX2 cannot convert

ENSEMBLE_AVX2 inline LeftSums transposed(
    PackedBin a, PackedBin b, PackedBin c, PackedBin d, int count_bits
) {
    const __m256d rounder = _mm256_set1_pd(ROUNDER);
    const __m256i even = _mm256_set_m128i((__m128i)c, (__m128i)a);
    const __m256i odd = _mm256_set_m128i((__m128i)d, (__m128i)b);
    const __m256i g = _mm256_unpacklo_epi64(even, odd);
    const __m256i h =
        _mm256_srlv_epi64(_mm256_unpackhi_epi64(even, odd), _mm256_set1_epi64x(count_bits));
    return {(__m256d)g - rounder, _mm256_or_pd((__m256d)h, rounder) - rounder};
}
#else
constexpr uint64_t G_BIAS = 0;

inline LeftSums transposed(PackedBin a, PackedBin b, PackedBin c, PackedBin d, int count_bits) {
    const uint64x2_t first[] = {(uint64x2_t)a, (uint64x2_t)c};
    const uint64x2_t second[] = {(uint64x2_t)b, (uint64x2_t)d};
    LeftSums sums;
    for (int k = 0; k < 2; ++k) {
        const uint64x2_t h = vshlq_u64(vzip2q_u64(first[k], second[k]), vdupq_n_s64(-count_bits));
        sums.g.parts[k] = vcvtq_f64_s64(vreinterpretq_s64_u64(vzip1q_u64(first[k], second[k])));
        sums.h.parts[k] = vcvtq_f64_u64(h);
    }
    return sums;
}
#endif
#endif

// Write `gain` of at least four cuts, and return the highest. The running sums stay in registers,
// and the last cuts are scored twice. Only its caller is marked for AVX2: clang refuses to pass
// `Lanes` from a function that is to one that is not.
template <auto gain>
ENSEMBLE_INLINE double scan_by_fours(Cuts cuts, double lambda, double* scores) {
#if ENSEMBLE_HAS_SIMD
    const Lanes g = in_all(as_real(cuts.total.g)), penalty = in_all(lambda);
    const Lanes h = in_all(as_real(cuts.total.h >> cuts.count_bits));
    const PackedBin* hist = reinterpret_cast<const PackedBin*>(cuts.hist);
    PackedBin sum{cuts.before.g + G_BIAS, cuts.before.h};
    Lanes best{};
    for (int64_t i = 0; i < cuts.n; i += 4) {
        for (; i + 4 > cuts.n; --i) sum -= hist[i - 1];
        ENSEMBLE_PREFETCH(hist + i + 256);  // the next feature's
        const PackedBin a = sum + hist[i], b = a + hist[i + 1], c = b + hist[i + 2];
        sum = c + hist[i + 3];
        const LeftSums left = transposed(a, b, c, sum, cuts.count_bits);
        const Lanes score =
            in_each<gain>(left.g, left.h + penalty, g - left.g, (h - left.h) + penalty);
        store_lanes(scores + i, score);
        best = higher(best, score);
    }
    return std::max(std::max(best[0], best[1]), std::max(best[2], best[3]));
#else
    return 0;  // never called
#endif
}

}  // namespace ensemble

#define ENSEMBLE_SCAN_BY_FOURS(gain, ...) \
    ensemble::with_avx2<ensemble::scan_by_fours<gain>>(__VA_ARGS__)
