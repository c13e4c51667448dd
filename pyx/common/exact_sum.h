// Sums of doubles that have the same bits however the terms are ordered or grouped.
//
// Each term is cut into whole digits on one fixed grid, 30 bits apart, and a sum keeps the totals
// of the three highest digits that any term reached: at least 59 bits below the largest term.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "elementary.h"

namespace ensemble {

constexpr int DIGIT_BITS = 30;
constexpr int UNIT_PLACE = 33;  // the place whose digit is worth 1
constexpr int NOT_FINITE = 100;

// All zeros is the empty sum.
struct ExactSum {
    int64_t place;
    int64_t digits[3];
};

// For |x| < 2^51.
ENSEMBLE_INLINE int64_t nearest_integer(double x) {
    return bits_of(x + ROUNDER) - bits_of(ROUNDER);
}

inline void merge_sum(ExactSum* sum, ExactSum other) {
    if (other.place > sum->place) std::swap(*sum, other);
    const int64_t gap = sum->place - other.place;
    for (int64_t k = gap; k < 3; ++k) sum->digits[k] += other.digits[k - gap];
}

inline double value_of_sum(const ExactSum* sum) {
    if (sum->place == NOT_FINITE) return NAN;
    const double step = 1.0 / (1 << DIGIT_BITS);
    const double digits = sum->digits[0] + (sum->digits[1] + sum->digits[2] * step) * step;
    return std::ldexp(digits, static_cast<int>(sum->place - UNIT_PLACE) * DIGIT_BITS);
}

ENSEMBLE_INLINE void add_terms_loop(ExactSum* sum, const double* terms, int64_t n) {
    int32_t exponent = 0;
    for (int64_t i = 0; i < n; ++i) {
        exponent = std::max(exponent, static_cast<int32_t>(bits_of(terms[i]) >> 32) & 0x7FF00000);
    }
    exponent >>= 20;
    if (exponent == 0x7FF) return merge_sum(sum, {NOT_FINITE, {0, 0, 0}});
    // The lowest place at which every term is below 2^29.
    const int64_t place = std::max(0, exponent - 1022 + UNIT_PLACE * DIGIT_BITS) / DIGIT_BITS;
    const double scale = from_bits((1023 - (place - UNIT_PLACE) * DIGIT_BITS) << 52);
    // Adding one of these leaves the rest's next digit in the low bits.
    constexpr double STEP = 1.0 / (1 << DIGIT_BITS);
    constexpr double ROUNDERS[3] = {ROUNDER, ROUNDER * STEP, ROUNDER * STEP * STEP};
    uint64_t totals[3] = {0, 0, 0};
    for (int64_t i = 0; i < n; ++i) {
        double rest = terms[i] * scale;
        for (int k = 0; k < 3; ++k) {
            const double rounded = rest + ROUNDERS[k];
            totals[k] += bits_of(rounded);
            rest -= rounded - ROUNDERS[k];
        }
    }
    ExactSum added{place, {}};
    for (int k = 0; k < 3; ++k) {
        added.digits[k] = totals[k] - static_cast<uint64_t>(n) * bits_of(ROUNDERS[k]);
    }
    merge_sum(sum, added);
}
ENSEMBLE_DISPATCH(add_terms)

}  // namespace ensemble
