// Part a node's rows between its children, keeping their order and taking no branch.
#pragma once

#include "support.h"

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

#if ENSEMBLE_HAS_SIMD
constexpr int VECTOR_ROWS = ENSEMBLE_HAS_AVX2 ? 8 : 4;
constexpr unsigned ALL_ROWS = (1 << VECTOR_ROWS) - 1;
typedef uint32_t RowVector __attribute__((vector_size(4 * VECTOR_ROWS), aligned(4), may_alias));

// For each mask of rows, the shuffle that packs them together. AVX2 moves rows, and NEON bytes.
struct Shuffles {
    static constexpr int PIECES = ENSEMBLE_HAS_AVX2 ? 1 : 4;
    alignas(16) uint8_t of[ALL_ROWS + 1][VECTOR_ROWS * PIECES] = {};
    uint8_t counts[ALL_ROWS + 1] = {};

    constexpr Shuffles() {
        for (unsigned mask = 0; mask <= ALL_ROWS; ++mask) {
            int n = 0;
            for (int piece = 0; piece < VECTOR_ROWS * PIECES; ++piece) {
                if (mask >> piece / PIECES & 1) of[mask][n++] = piece;
            }
            counts[mask] = n / PIECES;
        }
    }
};
constexpr Shuffles SHUFFLES;

// Returns how many rows are marked.
ENSEMBLE_AVX2 inline int store_marked(uint32_t* out, RowVector rows, unsigned mask) {
#if ENSEMBLE_HAS_AVX2
    const __m128i places = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(SHUFFLES.of[mask]));
    const __m256i marked = _mm256_permutevar8x32_epi32((__m256i)rows, _mm256_cvtepu8_epi32(places));
#else
    const uint8x16_t marked = vqtbl1q_u8((uint8x16_t)rows, vld1q_u8(SHUFFLES.of[mask]));
#endif
    *reinterpret_cast<RowVector*>(out) = (RowVector)marked;
    return SHUFFLES.counts[mask];
}

// Whole vectors are stored, but never beyond the rows that have been read.
template <class Side>
ENSEMBLE_AVX2 int64_t divide_by_vectors(Side side, uint32_t* rows, uint32_t* spare, int64_t n) {
    int64_t i = 0, n_right = 0;
    for (; i + VECTOR_ROWS <= n; i += VECTOR_ROWS) {
        unsigned right = 0;
        for (int k = VECTOR_ROWS - 1; k >= 0; --k) right = 2 * right + side(i + k, rows[i + k]);
        const RowVector some = *reinterpret_cast<const RowVector*>(rows + i);
        store_marked(rows + i - n_right, some, right ^ ALL_ROWS);
        n_right += store_marked(spare + n_right, some, right);
    }
    return divide_rest(side, rows, spare, n, i, n_right);
}
#endif

// Pack the left rows in place and the right ones in `spare`. Returns how many went left.
// `side(position, row)` is 0 or 1.
template <class Side>
int64_t divide(Side side, uint32_t* rows, uint32_t* spare, int64_t n) {
#if ENSEMBLE_HAS_SIMD
    if (use_simd) return divide_by_vectors(side, rows, spare, n);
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
