// Part a node's rows between its children, keeping their order and taking no branch.
#pragma once

#include "support.h"

#if ENSEMBLE_HAS_AVX2
#include <immintrin.h>
#endif

namespace ensemble {

// Goes on from row `i`, with `n_right` rows already in `spare`. Returns how many went left.
template <class Side>
ENSEMBLE_INLINE int64_t divide_rest(
    Side side, uint32_t* rows, uint32_t* spare, int64_t n, int64_t i, int64_t n_right
) {
    for (; i < n; ++i) {
        const uint32_t row = rows[i];
        rows[i - n_right] = spare[n_right] = row;
        n_right += side(i, row);
    }
    return n - n_right;
}

#if ENSEMBLE_HAS_AVX2
// For each mask of eight rows, the places of its set bits, one in each byte.
struct BitPlaces {
    uint64_t of[256] = {};
    constexpr BitPlaces() {
        for (int mask = 0; mask < 256; ++mask) {
            for (int bit = 7; bit >= 0; --bit) {
                if (mask >> bit & 1) of[mask] = of[mask] << 8 | bit;
            }
        }
    }
};
constexpr BitPlaces BIT_PLACES;

ENSEMBLE_AVX2 inline void store_marked(uint32_t* out, __m256i eight, unsigned mask) {
    const __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(BIT_PLACES.of[mask]));
    const __m256i marked = _mm256_permutevar8x32_epi32(eight, places);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), marked);
}

// All eight lanes are stored, but never beyond the rows that have been read.
template <class Side>
ENSEMBLE_AVX2 int64_t divide_by_eights(
    Side side, uint32_t* rows, uint32_t* spare, int64_t n
) {
    int64_t i = 0, n_right = 0;
    for (; i + 8 <= n; i += 8) {
        unsigned right = 0;
        for (int k = 7; k >= 0; --k) right = 2 * right + side(i + k, rows[i + k]);
        const __m256i eight = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(rows + i));
        store_marked(rows + i - n_right, eight, right ^ 255);
        store_marked(spare + n_right, eight, right);
        n_right += __builtin_popcount(right);
    }
    return divide_rest(side, rows, spare, n, i, n_right);
}
#endif

// Pack the left rows in place and the right ones in `spare`. Returns how many went left.
// `side(position, row)` is 0 or 1.
template <class Side>
int64_t divide(Side side, uint32_t* rows, uint32_t* spare, int64_t n) {
#if ENSEMBLE_HAS_AVX2
    if (use_avx2) return divide_by_eights(side, rows, spare, n);
#endif
    return divide_rest(side, rows, spare, n, 0, 0);
}

template <class Code>
int64_t divide_by_code(
    const Code* codes, const uint8_t* sides, uint32_t* rows, uint32_t* spare, int64_t n
) {
    return divide([=](int64_t, uint32_t row) { return sides[codes[row]]; }, rows, spare, n);
}

inline int64_t divide_by_position(const uint8_t* sides, uint32_t* rows, uint32_t* spare, int64_t n) {
    return divide([=](int64_t i, uint32_t) { return sides[i]; }, rows, spare, n);
}

}  // namespace ensemble
