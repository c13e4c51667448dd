// exp and log from plain arithmetic, so that every processor and C library gives the same bits.
// Both are free of branches, and vectorise inside a loop.
#pragma once

#include "support.h"

namespace ensemble {

constexpr double LN2_HIGH = 0x1.62e42feep-1;  // few digits: its product with an exponent is exact
constexpr double LN2_LOW = 0x1.a39ef35793c76p-33;
constexpr double ROUNDER = 0x1.8p52;  // adding it leaves the nearest integer in the low bits

// e^x, with x held to [-708, 709] so that the result is a normal number.
ENSEMBLE_INLINE double exponential(double x) {
    x = x < -708.0 ? -708.0 : x;
    x = x > 709.0 ? 709.0 : x;
    const double shifted = x * 0x1.71547652b82fep0 + ROUNDER;
    const double n = shifted - ROUNDER;
    const double r = (x - n * LN2_HIGH) - n * LN2_LOW;
    // Taylor's series on |r| <= ln(2)/2, in two chains to halve the latency.
    const double s = r * r;
    const double even = 1. / 2 + s * (1. / 24 + s * (1. / 720 + s * (1. / 40320 +
        s * (1. / 3628800 + s * (1. / 479001600)))));
    const double odd = 1. / 6 + s * (1. / 120 + s * (1. / 5040 + s * (1. / 362880 +
        s * (1. / 39916800 + s * (1. / 6227020800)))));
    const uint64_t power = (static_cast<uint64_t>(bits_of(shifted)) + 1023) << 52;
    return (1.0 + (r + s * (even + r * odd))) * from_bits(static_cast<int64_t>(power));
}

// ln(x) for a positive normal x. Zero gives about -709, so 0 * logarithm(0) is 0.
ENSEMBLE_INLINE double logarithm(double x) {
    // x = m * 2^n with m in [sqrt(1/2), sqrt(2)).
    const uint64_t bits = static_cast<uint64_t>(bits_of(x));
    const uint64_t biased = (bits + (0x3FF0000000000000ULL - 0x3FE6A09E667F3BCDULL)) >> 52;
    const double m = from_bits(static_cast<int64_t>(bits - ((biased - 1023) << 52)));
    const double n = from_bits(static_cast<int64_t>(biased | 0x4330000000000000ULL)) -
                     (0x1p52 + 1023);
    // ln(m) = 2 artanh(z).
    const double z = (m - 1.0) / (m + 1.0);
    const double s = z * z;
    const double q = s * s;
    const double even = 2. / 3 + q * (2. / 7 + q * (2. / 11 + q * (2. / 15 + q * (2. / 19))));
    const double odd = 2. / 5 + q * (2. / 9 + q * (2. / 13 + q * (2. / 17 + q * (2. / 21))));
    return n * LN2_HIGH + (2.0 * z + (z * s * (even + s * odd) + n * LN2_LOW));
}

// Vectorised, a loop takes as many items at once as a vector has of its narrowest type. The idle
// 16-bit sum makes that sixteen, so that the long chains of exp and log overlap.
template <class Body>
ENSEMBLE_INLINE void for_each_by_sixteens(int64_t n, Body body) {
    uint16_t step = 0, idle = 0;
    for (int64_t i = 0; i < n; ++i) {
        body(i);
        idle ^= step++;
    }
    [[maybe_unused]] volatile uint16_t kept = idle;
}

ENSEMBLE_INLINE void exponentiate_loop(double* values, int64_t n) {
    for_each_by_sixteens(n, [&](int64_t i) ENSEMBLE_INLINE_LAMBDA {
        values[i] = exponential(values[i]);
    });
}
ENSEMBLE_DISPATCH(exponentiate)

}  // namespace ensemble
