// The arithmetic of one edge of a tree, for a block of rows. `_shapley.pyx` gives the formulas.
//
// A block has one lane, or a multiple of four. An array over lanes and quadrature points holds
// all the points of one vector of lanes, then those of the next. Lanes never mix, so a row gets
// the same bits in any block and with any width of vector.
#pragma once

#include "support.h"

namespace ensemble {

constexpr int MAX_POINTS = 16;

// Some points t of a quadrature rule; beyond `n`, any number between 0 and 1.
struct Points {
    int n;
    double t[MAX_POINTS], rest[MAX_POINTS], pole[MAX_POINTS];  // t, 1 - t and -1 / (1 - t)
};

// A row has `met` all the conditions on the edge's player so far, or fails the first one here,
// or was not `alive` before.
struct Edge {
    const double *alive, *met;  // 0 or 1 for each lane
    double share, z;
    double inverse[MAX_POINTS], slope[MAX_POINTS];  // 1 / q and q' / q, if met
    double factor_met[MAX_POINTS], factor_failed[MAX_POINTS];
    double change_met[MAX_POINTS], change_failed[MAX_POINTS];
};

// `earlier` is the last edge above with the same player.
ENSEMBLE_INLINE void weigh_edge(Edge* __restrict edge, const Edge* __restrict earlier,
                                const Points* __restrict points, double share) {
    const double z = earlier->z * share;
    edge->alive = earlier->met, edge->share = share, edge->z = z;
    for (int pair = 0; pair < points->n; pair += 2) {
        for (int k = 0; k < 2; ++k) {
            const size_t p = size_t(pair) + k;
            const double unmet = points->rest[p] * z, q = unmet + points->t[p];
            const double inverse = 1 / q, slope = (1 - z) * inverse;
            edge->inverse[p] = inverse;
            edge->slope[p] = slope;
            edge->factor_met[p] = q * earlier->inverse[p];
            edge->factor_failed[p] = unmet * earlier->inverse[p];
            edge->change_met[p] = slope - earlier->slope[p];
            edge->change_failed[p] = points->pole[p] - earlier->slope[p];
        }
    }
}

// Each kernel is written once, for a `Pack` that is a double or a vector of them.
#if ENSEMBLE_HAS_EXTENSIONS
typedef double Pair __attribute__((vector_size(16)));
typedef double Quad __attribute__((vector_size(32)));
#else
using Pair = double;
using Quad = double;
#endif

#define ENSEMBLE_BY_LANES(name)                                          \
    template <class... Args>                                             \
    ENSEMBLE_AVX2 void name##_avx2(int n_lanes, Args... args) {          \
        name##_loop<Quad>(n_lanes, args...);                             \
    }                                                                    \
    template <class... Args>                                             \
    ENSEMBLE_INLINE void name(int n_lanes, Args... args) {               \
        if (n_lanes == 1) return name##_loop<double>(1, args...);        \
        if (use_avx2()) return name##_avx2(n_lanes, args...);            \
        name##_loop<Pair>(n_lanes, args...);                             \
    }

template <class Pack>
constexpr int WIDTH = sizeof(Pack) / sizeof(double);

template <class Pack>
ENSEMBLE_INLINE void load(Pack& pack, const double* from) {
    std::memcpy(&pack, from, sizeof pack);
}

template <class Pack>
ENSEMBLE_INLINE void store(double* to, const Pack& pack) {
    std::memcpy(to, &pack, sizeof pack);
}

// x - 0 is x for every x, so this compiles to a broadcast.
#define ENSEMBLE_SPREAD(x) ((x) - Pack{})

// Part the rows that are alive between the two edges of a numeric split.
template <class Pack>
ENSEMBLE_INLINE void part_lanes_loop(int n_lanes, const double* values, double threshold,
                                     bool missing_left, const double* alive, double* left,
                                     double* right) {
    const Pack none{}, limit = ENSEMBLE_SPREAD(threshold);
    for (int lane = 0; lane < n_lanes; lane += WIDTH<Pack>) {
        Pack x, both;
        load(x, values + lane), load(both, alive + lane);
        const Pack first = missing_left ? (x > limit ? none : both) : (x <= limit ? both : none);
        store(left + lane, first), store(right + lane, both - first);
    }
}
ENSEMBLE_BY_LANES(part_lanes)

// Carry the product down an edge.
template <class Pack>
ENSEMBLE_INLINE void descend_loop(int n_lanes, int n_points, const Edge* edge, const double* above,
                                  double* below) {
    const Pack none{}, share = ENSEMBLE_SPREAD(edge->share);
    for (int lane = 0; lane < n_lanes; lane += WIDTH<Pack>) {
        Pack alive, met, product;
        load(alive, edge->alive + lane), load(met, edge->met + lane);
        const auto is_alive = alive > none, is_met = met > none;
        for (int p = 0; p < n_points; ++p, above += WIDTH<Pack>, below += WIDTH<Pack>) {
            const Pack unmet = is_alive ? ENSEMBLE_SPREAD(edge->factor_failed[p]) : share;
            load(product, above);
            store(below, product * (is_met ? ENSEMBLE_SPREAD(edge->factor_met[p]) : unmet));
        }
    }
}
ENSEMBLE_BY_LANES(descend)

// Credit an edge's player for the sum below the edge, and add that to the sum above, which
// `is_fresh` if it holds nothing yet. At a leaf, `below` is the product above the edge.
template <class Pack, bool IS_LEAF, bool IS_FRESH>
ENSEMBLE_INLINE void ascend_as(int n_lanes, int n_points, const Edge* edge, const double* below,
                               double value, double* above, double* credit) {
    const Pack none{}, share = ENSEMBLE_SPREAD(edge->share);
    for (int lane = 0; lane < n_lanes; lane += WIDTH<Pack>) {
        Pack alive, met, sum, total, gain{};
        load(alive, edge->alive + lane), load(met, edge->met + lane);
        const auto is_alive = alive > none, is_met = met > none;
        for (int p = 0; p < n_points; ++p, above += WIDTH<Pack>, below += WIDTH<Pack>) {
            load(sum, below);
            if constexpr (IS_LEAF) {
                const Pack unmet = is_alive ? ENSEMBLE_SPREAD(edge->factor_failed[p]) : share;
                sum = sum * value * (is_met ? ENSEMBLE_SPREAD(edge->factor_met[p]) : unmet);
            }
            gain += sum * (is_met ? ENSEMBLE_SPREAD(edge->change_met[p])
                                  : ENSEMBLE_SPREAD(edge->change_failed[p]));
            if constexpr (!IS_FRESH) load(total, above), sum += total;
            store(above, sum);
        }
        load(total, credit + lane);
        store(credit + lane, total + (is_alive ? gain : none));
    }
}

template <class Pack, class... Args>
ENSEMBLE_INLINE void ascend_loop(int n_lanes, bool is_leaf, bool is_fresh, Args... args) {
    if (is_leaf && is_fresh) return ascend_as<Pack, true, true>(n_lanes, args...);
    if (is_leaf) return ascend_as<Pack, true, false>(n_lanes, args...);
    if (is_fresh) return ascend_as<Pack, false, true>(n_lanes, args...);
    ascend_as<Pack, false, false>(n_lanes, args...);
}
ENSEMBLE_BY_LANES(ascend)

// Multiply `value` times the sum below an edge by the change that the edge made to q' / q.
template <class Pack>
ENSEMBLE_INLINE void scale_by_change_loop(int n_lanes, int n_points, const Edge* edge,
                                          const double* below, double value, double* out) {
    const Pack none{};
    for (int lane = 0; lane < n_lanes; lane += WIDTH<Pack>) {
        Pack alive, met, sum;
        load(alive, edge->alive + lane), load(met, edge->met + lane);
        const auto is_met = met > none;
        for (int p = 0; p < n_points; ++p, below += WIDTH<Pack>, out += WIDTH<Pack>) {
            load(sum, below);
            store(out, sum * value * alive * (is_met ? ENSEMBLE_SPREAD(edge->change_met[p])
                                                     : ENSEMBLE_SPREAD(edge->change_failed[p])));
        }
    }
}
ENSEMBLE_BY_LANES(scale_by_change)

// Start every lane's product from the quadrature weights.
template <class Pack>
ENSEMBLE_INLINE void start_product_loop(int n_lanes, int n_points, const double* weights,
                                        double* product) {
    for (int lane = 0; lane < n_lanes; lane += WIDTH<Pack>) {
        for (int p = 0; p < n_points; ++p, product += WIDTH<Pack>) {
            store(product, ENSEMBLE_SPREAD(weights[p]));
        }
    }
}
ENSEMBLE_BY_LANES(start_product)

}  // namespace ensemble
