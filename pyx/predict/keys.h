// The vector kernel of _predict.pyx.
#pragma once

#include "support.h"

namespace ensemble {

// Write `key_of` each of some adjacent numbers, and tell whether any is missing.
template <class Real>
ENSEMBLE_INLINE bool write_keys_loop(const Real* values, int64_t n, uint64_t* __restrict keys) {
    uint64_t all_present = ~uint64_t{0};
    for (int64_t i = 0; i < n; ++i) {
        const double value = values[i];
        const uint64_t is_present = value == value ? ~uint64_t{0} : 0;
        keys[i] = order_key(value) & is_present;
        all_present &= is_present;
    }
    return all_present == 0;
}
ENSEMBLE_DISPATCH(write_keys)

}  // namespace ensemble
