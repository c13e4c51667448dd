// Four doubles that are worked on at once. Every operation rounds as it would on one.
#pragma once

#include "elementary.h"

namespace ensemble {

constexpr int LANES = 4;

#if ENSEMBLE_HAS_AVX2
typedef double Lanes __attribute__((vector_size(8 * LANES)));
using LaneMask = decltype(Lanes{} < Lanes{});

ENSEMBLE_INLINE Lanes choose(LaneMask mask, Lanes a, Lanes b) { return mask ? a : b; }
ENSEMBLE_INLINE Lanes lower(Lanes a, Lanes b) { return a < b ? a : b; }
ENSEMBLE_INLINE Lanes higher(Lanes a, Lanes b) { return a > b ? a : b; }
ENSEMBLE_INLINE Lanes keep(LaneMask mask, Lanes a) { return (Lanes)(mask & (LaneMask)a); }
#else
// GCC compares a vector that is wider than the registers one item at a time, so the lanes are
// held in parts that fit: two doubles for NEON, and one without vector types.
#if ENSEMBLE_HAS_EXTENSIONS
typedef double LanePart __attribute__((vector_size(16)));

struct Lanes {
    LanePart parts[2];

    Lanes() = default;
    Lanes(double a, double b, double c, double d) : parts{{a, b}, {c, d}} {}
    double operator[](int k) const { return parts[k / 2][k % 2]; }
};
#else
using LanePart = double;

struct Lanes {
    LanePart parts[LANES];

    double operator[](int k) const { return parts[k]; }
};
#endif

constexpr int LANE_PARTS = sizeof(Lanes) / sizeof(LanePart);

struct LaneMask {
    decltype(LanePart{} < LanePart{}) parts[LANE_PARTS];
};

#define ENSEMBLE_BY_PARTS(Result, signature, value)                     \
    ENSEMBLE_INLINE Result signature {                                  \
        Result result;                                                  \
        for (int k = 0; k < LANE_PARTS; ++k) result.parts[k] = (value); \
        return result;                                                  \
    }
#define ENSEMBLE_OPERATOR(Result, op) \
    ENSEMBLE_BY_PARTS(Result, operator op(Lanes a, Lanes b), a.parts[k] op b.parts[k])
ENSEMBLE_OPERATOR(Lanes, +)
ENSEMBLE_OPERATOR(Lanes, -)
ENSEMBLE_OPERATOR(Lanes, *)
ENSEMBLE_OPERATOR(Lanes, /)
ENSEMBLE_OPERATOR(LaneMask, <)
ENSEMBLE_OPERATOR(LaneMask, <=)
ENSEMBLE_OPERATOR(LaneMask, ==)
ENSEMBLE_OPERATOR(LaneMask, !=)
ENSEMBLE_BY_PARTS(
    Lanes, choose(LaneMask mask, Lanes a, Lanes b), mask.parts[k] ? a.parts[k] : b.parts[k]
)
ENSEMBLE_INLINE Lanes lower(Lanes a, Lanes b) { return choose(a < b, a, b); }
ENSEMBLE_INLINE Lanes higher(Lanes a, Lanes b) { return choose(b < a, a, b); }
ENSEMBLE_INLINE Lanes keep(LaneMask mask, Lanes a) { return choose(mask, a, Lanes{}); }
#endif

// `lower` and `higher` give their second argument if either is NaN.

ENSEMBLE_INLINE Lanes in_all(double value) { return Lanes{value, value, value, value}; }

// These copy, since clang takes any reference to a vector for aligned, whatever its attributes.
ENSEMBLE_INLINE Lanes load_lanes(const double* first) {
    Lanes lanes;
    std::memcpy(&lanes, first, sizeof lanes);
    return lanes;
}

ENSEMBLE_INLINE void store_lanes(double* first, Lanes lanes) {
    std::memcpy(first, &lanes, sizeof lanes);
}

// A function of four doubles, in each lane. The compiler joins the four calls into vector code.
template <auto function>
ENSEMBLE_INLINE Lanes in_each(Lanes a, Lanes b, Lanes c, Lanes d) {
    return Lanes{
        function(a[0], b[0], c[0], d[0]), function(a[1], b[1], c[1], d[1]),
        function(a[2], b[2], c[2], d[2]), function(a[3], b[3], c[3], d[3]),
    };
}

}  // namespace ensemble
