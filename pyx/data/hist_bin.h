// The bin of a histogram, and how a row becomes one.
#pragma once

#include <algorithm>
#include <cmath>

#include "exact_sum.h"

#ifdef _M_X64
#include <emmintrin.h>
#endif

namespace ensemble {

// Whole numbers, so sums and differences are exact, in 128 bits, so a row is one vector add.
// `h` holds the Hessian above the number of rows.
struct HistBin {
    int64_t g;
    uint64_t h;
};

// From a row's g and h to its bin. The scales keep every sum below 2^51.
struct GradientQuantizer {
    double g_scale, h_scale;
    int count_bits;
};

#if ENSEMBLE_HAS_EXTENSIONS
typedef uint64_t PackedBin __attribute__((vector_size(16), aligned(8), may_alias));
#endif

ENSEMBLE_INLINE void add_bin(HistBin* hist_bin, const HistBin* other) {
#if ENSEMBLE_HAS_EXTENSIONS
    *reinterpret_cast<PackedBin*>(hist_bin) += *reinterpret_cast<const PackedBin*>(other);
#elif defined(_M_X64)
    const auto place = reinterpret_cast<__m128i*>(hist_bin);
    const __m128i term = _mm_loadu_si128(reinterpret_cast<const __m128i*>(other));
    _mm_storeu_si128(place, _mm_add_epi64(_mm_loadu_si128(place), term));
#else
    *hist_bin = {hist_bin->g + other->g, hist_bin->h + other->h};
#endif
}

ENSEMBLE_INLINE HistBin bin_minus(HistBin a, HistBin b) { return {a.g - b.g, a.h - b.h}; }

// Exact for |whole| < 2^51, and unlike a cast it vectorises.
ENSEMBLE_INLINE double as_real(int64_t whole) {
    return from_bits(whole + bits_of(ROUNDER)) - ROUNDER;
}

ENSEMBLE_INLINE void add_bins_loop(HistBin* __restrict hist, const HistBin* others, int64_t n) {
    for (int64_t i = 0; i < n; ++i) {  // features outside the tree are never cleared, and may wrap
        const uint64_t g = static_cast<uint64_t>(hist[i].g) + others[i].g;
        hist[i] = {static_cast<int64_t>(g), hist[i].h + others[i].h};
    }
}
ENSEMBLE_DISPATCH(add_bins)

ENSEMBLE_INLINE void subtract_bins_loop(HistBin* __restrict hist, const HistBin* others, int64_t n) {
    for (int64_t i = 0; i < n; ++i) hist[i] = bin_minus(hist[i], others[i]);
}
ENSEMBLE_DISPATCH(subtract_bins)

// Write the bin of each row to `items`, and return their sum. No Hessian rounds to 0.
ENSEMBLE_INLINE HistBin round_rows_loop(
    const double* pairs, const uint32_t* rows, int64_t n, GradientQuantizer quantizer, HistBin* __restrict items
) {
    for (int64_t i = 0; i < n; ++i) std::memcpy(items + i, pairs + 2 * size_t{rows[i]}, 16);
    int64_t g_sum = 0;
    uint64_t h_sum = 0;
    for (int64_t i = 0; i < n; ++i) {
        const int64_t g = nearest_integer(from_bits(items[i].g) * quantizer.g_scale);
        const uint64_t h = nearest_integer(std::max(from_bits(items[i].h) * quantizer.h_scale, 1.0));
        items[i] = {g, (h << quantizer.count_bits) + 1};
        g_sum += g;
        h_sum += items[i].h;
    }
    return {g_sum, h_sum};
}

}  // namespace ensemble
