// Four doubles that are worked on at once. Every operation rounds as it would on one.
#pragma once

#include "elementary.h"

namespace ensemble {

constexpr int LANES = 4;

#if defined(__GNUC__) || defined(__clang__)
using Lanes = double __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
using LaneMask = decltype(Lanes{} < Lanes{});

ENSEMBLE_INLINE Lanes choose(LaneMask mask, Lanes a, Lanes b) { return mask ? a : b; }
ENSEMBLE_INLINE Lanes lower(Lanes a, Lanes b) { return a < b ? a : b; }
ENSEMBLE_INLINE Lanes higher(Lanes a, Lanes b) { return a > b ? a : b; }
ENSEMBLE_INLINE Lanes keep(LaneMask mask, Lanes a) { return (Lanes)(mask & (LaneMask)a); }
#else
struct Lanes {
    double items[LANES];
    double& operator[](int k) { return items[k]; }
    double operator[](int k) const { return items[k]; }
};
using LaneMask = Lanes;

#define ENSEMBLE_LANEWISE(signature, value)                    \
    inline Lanes signature {                                   \
        Lanes result;                                          \
        for (int k = 0; k < LANES; ++k) result[k] = (value);   \
        return result;                                         \
    }
#define ENSEMBLE_OPERATOR(op) ENSEMBLE_LANEWISE(operator op(Lanes a, Lanes b), a[k] op b[k])
ENSEMBLE_OPERATOR(+) ENSEMBLE_OPERATOR(-) ENSEMBLE_OPERATOR(*) ENSEMBLE_OPERATOR(/)
ENSEMBLE_OPERATOR(<) ENSEMBLE_OPERATOR(<=) ENSEMBLE_OPERATOR(==) ENSEMBLE_OPERATOR(!=)
ENSEMBLE_LANEWISE(choose(LaneMask mask, Lanes a, Lanes b), mask[k] != 0 ? a[k] : b[k])
inline Lanes lower(Lanes a, Lanes b) { return choose(a < b, a, b); }
inline Lanes higher(Lanes a, Lanes b) { return choose(b < a, a, b); }
inline Lanes keep(LaneMask mask, Lanes a) { return choose(mask, a, Lanes{}); }
#endif

// `lower` and `higher` give their second argument if either is NaN.

ENSEMBLE_INLINE Lanes in_all(double value) { return Lanes{value, value, value, value}; }

ENSEMBLE_INLINE Lanes& lanes_at(double* first) { return *reinterpret_cast<Lanes*>(first); }

}  // namespace ensemble
