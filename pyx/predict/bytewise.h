// The vector kernels of _bytewise.pyx. Each works on one block of rows, a byte for each.
#pragma once

#include "support.h"

namespace ensemble {

constexpr int BYTE_ROWS = 256;

// The fields of ensemble_core._tree.quantized.STEP, which describes them.
struct ByteStep {
    uint32_t column;
    uint8_t test, first_leaf, jump, kind;
};
constexpr uint8_t STEP_TESTS_BIT = 1, STEP_IS_LEVEL = 2;

// Numeric columns are stored less 128, since only signed bytes have a vector comparison.
template <bool TESTS_BIT, bool IS_LEVEL>
ENSEMBLE_INLINE void take_step(ByteStep step, const int8_t* __restrict column,
                               uint8_t* __restrict leaves) {
    const int8_t test = static_cast<int8_t>(TESTS_BIT ? step.test : step.test - 128);
    for (int i = 0; i < BYTE_ROWS; ++i) {
        const uint8_t right = -(TESTS_BIT ? (column[i] & test) == test : column[i] > test);
        const uint8_t here = -(IS_LEVEL || leaves[i] == step.first_leaf);
        leaves[i] += right & here & step.jump;
    }
}

ENSEMBLE_INLINE void take_steps_loop(const ByteStep* steps, int64_t n, const int8_t* columns,
                                     uint8_t* leaves) {
    alignas(32) uint8_t own[BYTE_ROWS] = {};
    for (int64_t k = 0; k < n; ++k) {
        const ByteStep step = steps[k];
        const int8_t* column = columns + size_t{step.column} * BYTE_ROWS;
        if (step.kind == 0) {
            take_step<false, false>(step, column, own);
        } else if (step.kind == STEP_IS_LEVEL) {
            take_step<false, true>(step, column, own);
        } else if (step.kind == STEP_TESTS_BIT) {
            take_step<true, false>(step, column, own);
        } else {
            take_step<true, true>(step, column, own);
        }
    }
    std::memcpy(leaves, own, BYTE_ROWS);
}
ENSEMBLE_DISPATCH(take_steps)

// Count the `edges` below each key, or give -1 for the key 0. The edges rise, and are padded
// to 2^levels - 1. Eight searches run side by side, to hide each other's loads.
inline void rank_block(const uint64_t* keys, const uint64_t* edges, int levels, int32_t* ranks) {
    for (int first = 0; first < BYTE_ROWS; first += 8) {
        size_t below[8] = {};
        for (size_t half = size_t{1} << levels >> 1; half > 0; half >>= 1) {
            for (int i = 0; i < 8; ++i) {
                const size_t further = below[i] + half;
                below[i] = edges[further - 1] < keys[first + i] ? further : below[i];
            }
        }
        for (int i = 0; i < 8; ++i) {
            ranks[first + i] = static_cast<int32_t>(below[i]) - (keys[first + i] == 0);
        }
    }
}

ENSEMBLE_INLINE void clamp_ranks_loop(const int32_t* __restrict ranks, int32_t lowest,
                                      int32_t if_missing, int8_t* __restrict column) {
    for (int i = 0; i < BYTE_ROWS; ++i) {
        const int32_t above = ranks[i] - lowest;
        const int32_t clamped = above < 0 ? 0 : above > 255 ? 255 : above;
        column[i] = static_cast<int8_t>((ranks[i] < 0 ? if_missing : clamped) - 128);
    }
}
ENSEMBLE_DISPATCH(clamp_ranks)

}  // namespace ensemble
