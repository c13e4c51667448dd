// The vector kernel of _sorting.pyx.
#pragma once

#include "support.h"

namespace ensemble {

constexpr int TINY_SORT = 64;
constexpr int TINY_CODE_BITS = 24;

// Stable sort of at most TINY_SORT keys by their upper halves, which must lie less than
// 2^TINY_CODE_BITS above `lowest`. Each key's place is the number of keys below it: no branch
// depends on the data.
template <int LANES>
ENSEMBLE_INLINE void rank_keys(const uint64_t* keys, uint64_t* sorted, int n, uint32_t lowest) {
    alignas(32) int32_t distinct[LANES] = {};
    alignas(32) int32_t place[LANES] = {};
    for (int i = 0; i < n; ++i) {
        distinct[i] = static_cast<int32_t>(((keys[i] >> 32) - lowest) * TINY_SORT + i);
    }
    for (int i = 0; i < n; ++i) {
        const int32_t pivot = distinct[i];
        ENSEMBLE_VECTORISE_FIRST(8)
        for (int lane = 0; lane < LANES; ++lane) place[lane] += distinct[lane] > pivot;
    }
    for (int i = 0; i < n; ++i) sorted[place[i]] = keys[i];
}

ENSEMBLE_INLINE void tiny_sort_loop(const uint64_t* keys, uint64_t* sorted, int n,
                                    uint32_t lowest) {
    if (n <= 16) return rank_keys<16>(keys, sorted, n, lowest);
    if (n <= 32) return rank_keys<32>(keys, sorted, n, lowest);
    rank_keys<TINY_SORT>(keys, sorted, n, lowest);
}
ENSEMBLE_DISPATCH(tiny_sort)

}  // namespace ensemble
