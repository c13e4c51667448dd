// The cell of a histogram, and the loops that fill cells and score the cuts between them.
#pragma once

#include <algorithm>
#include <cmath>

#include "exact_sum.h"

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define ENSEMBLE_HAS_SSE2 1
#endif

namespace ensemble {

// Whole numbers, so sums and differences are exact, in 128 bits, so a row is one vector add.
// `h` holds the Hessian above the number of rows.
struct Cell {
    int64_t g;
    uint64_t h;
};

// From a row's g and h to its cell. The scales keep every sum below 2^51.
struct Rounding {
    double g_scale, h_scale;
    int count_bits;
};

ENSEMBLE_INLINE void add_cell(Cell* cell, const Cell* other) {
#ifdef ENSEMBLE_HAS_SSE2
    const auto place = reinterpret_cast<__m128i*>(cell);
    const __m128i term = _mm_loadu_si128(reinterpret_cast<const __m128i*>(other));
    _mm_storeu_si128(place, _mm_add_epi64(_mm_loadu_si128(place), term));
#else
    *cell = {cell->g + other->g, cell->h + other->h};
#endif
}

ENSEMBLE_INLINE Cell cell_minus(Cell a, Cell b) { return {a.g - b.g, a.h - b.h}; }

// Exact for |whole| < 2^51, and unlike a cast it vectorises.
ENSEMBLE_INLINE double as_real(int64_t whole) {
    return from_bits(whole + bits_of(ROUNDER)) - ROUNDER;
}

ENSEMBLE_INLINE void add_cells_loop(Cell* __restrict cells, const Cell* others, int64_t n) {
    for (int64_t i = 0; i < n; ++i) cells[i] = {cells[i].g + others[i].g, cells[i].h + others[i].h};
}
ENSEMBLE_DISPATCH(add_cells)

ENSEMBLE_INLINE void subtract_cells_loop(Cell* __restrict cells, const Cell* others, int64_t n) {
    for (int64_t i = 0; i < n; ++i) cells[i] = cell_minus(cells[i], others[i]);
}
ENSEMBLE_DISPATCH(subtract_cells)

// Write the cell of each row to `items`, and return their sum. No Hessian rounds to 0.
ENSEMBLE_INLINE Cell round_rows_loop(
    const double* pairs, const uint32_t* rows, int64_t n, Rounding rounding, Cell* __restrict items
) {
    for (int64_t i = 0; i < n; ++i) std::memcpy(items + i, pairs + 2 * size_t{rows[i]}, 16);
    int64_t g_sum = 0;
    uint64_t h_sum = 0;
    for (int64_t i = 0; i < n; ++i) {
        const int64_t g = nearest_integer(from_bits(items[i].g) * rounding.g_scale);
        const uint64_t h = nearest_integer(std::max(from_bits(items[i].h) * rounding.h_scale, 1.0));
        items[i] = {g, (h << rounding.count_bits) + 1};
        g_sum += g;
        h_sum += items[i].h;
    }
    return {g_sum, h_sum};
}
ENSEMBLE_DISPATCH(round_rows)

// A column of the row-major bytes, and the cell that its byte 0 stands for.
struct Lane {
    int64_t position, first_cell;
};

// Some rows of a node. `rows` can be read LOOK_AHEAD places beyond `n`.
struct RowBlock {
    const uint32_t* rows;
    const Cell* items;
    int64_t n;
};

constexpr int LOOK_AHEAD = 16;
constexpr int TILE = 7;  // lanes whose cells fit the first-level cache together

template <int width, bool is_adjacent>
ENSEMBLE_INLINE void fill_tile(
    const uint8_t* bytes, size_t stride, const Lane* lanes, RowBlock block, Cell* cells
) {
    Cell* targets[width];
    int64_t positions[width];
    for (int j = 0; j < width; ++j) {
        targets[j] = cells + lanes[j].first_cell;
        positions[j] = is_adjacent ? j : lanes[j].position - lanes[0].position;
    }
    bytes += lanes[0].position;
    for (int64_t i = 0; i < block.n; ++i) {
        ENSEMBLE_PREFETCH(bytes + block.rows[i + LOOK_AHEAD] * stride + positions[width - 1]);
        const uint8_t* row = bytes + block.rows[i] * stride;
        const Cell item = block.items[i];
        for (int j = 0; j < width; ++j) add_cell(targets[j] + row[positions[j]], &item);
    }
}

template <int width>
ENSEMBLE_INLINE void fill_tiles(
    const uint8_t* bytes, size_t stride, const Lane* lanes, int64_t n, RowBlock block, Cell* cells
) {
    for (; n >= width; n -= width, lanes += width) {
        if (lanes[width - 1].position - lanes[0].position == width - 1) {
            fill_tile<width, true>(bytes, stride, lanes, block, cells);
        } else {
            fill_tile<width, false>(bytes, stride, lanes, block, cells);
        }
    }
    if constexpr (width > 1) fill_tiles<width - 1>(bytes, stride, lanes, n, block, cells);
}

ENSEMBLE_INLINE void fill_lanes_loop(
    const uint8_t* bytes, size_t stride, const Lane* lanes, int64_t n, RowBlock block, Cell* cells
) {
    fill_tiles<TILE>(bytes, stride, lanes, n, block, cells);
}
ENSEMBLE_DISPATCH(fill_lanes)

// Row r adds to the cells listed in `places[starts[r]:starts[r + 1]]`.
ENSEMBLE_INLINE void fill_listed_loop(
    const int64_t* starts, const uint32_t* places, RowBlock block, Cell* cells
) {
    for (int64_t i = 0; i < block.n; ++i) {
        ENSEMBLE_PREFETCH(starts + block.rows[i + LOOK_AHEAD]);
        ENSEMBLE_PREFETCH(places + starts[block.rows[i + LOOK_AHEAD / 2]]);
        const Cell item = block.items[i];
        const int64_t stop = starts[block.rows[i] + 1];
        for (int64_t k = starts[block.rows[i]]; k < stop; ++k) add_cell(cells + places[k], &item);
    }
}
ENSEMBLE_DISPATCH(fill_listed)

// Running sums over the cells that hold rows, after the empty sum. Returns how many there are.
inline int64_t running_sums(const Cell* cells, int64_t n, Cell* sums, int32_t* codes) {
    Cell sum = sums[0] = {0, 0};
    int64_t size = 1;
    codes[0] = 0;
    for (int64_t code = 0; code < n; ++code) {
        add_cell(&sum, cells + code);
        sums[size] = sum;
        codes[size] = static_cast<int32_t>(code);
        size += cells[code].h != 0;
    }
    return size;
}

// The objective of one node, in the units of the cells.
struct Objective {
    double reg_lambda, reg_alpha;
    double lower, upper;  // on a leaf's value
    int count_bits;
};

ENSEMBLE_INLINE double shrunk(Objective o, double g) {
    return g - std::min(std::max(g, -o.reg_alpha), o.reg_alpha);
}

ENSEMBLE_INLINE double best_value(Objective o, double g, double h) {
    return std::min(std::max(-shrunk(o, g) / (h + o.reg_lambda), o.lower), o.upper);
}

// Twice what a leaf of this value takes off the objective: G² / (H + λ) at its best value.
ENSEMBLE_INLINE double leaf_score(Objective o, double g, double h, double value) {
    return -(value * (2 * g + (h + o.reg_lambda) * value) + 2 * o.reg_alpha * std::fabs(value));
}

constexpr double FORBIDDEN = -1e300;

// Score the cuts whose left side is `extra + sums[i]`, and return the highest score.
template <bool is_free>
ENSEMBLE_INLINE double score_each(
    Objective o, int direction, const Cell* sums, int64_t n, Cell extra, Cell total,
    double* __restrict scores
) {
    const double g = as_real(total.g), h = as_real(total.h >> o.count_bits);
    int64_t best = 0;
    for (int64_t i = 0; i < n; ++i) {
        const double g_left = as_real(sums[i].g + extra.g), g_right = g - g_left;
        const double h_left = as_real((sums[i].h + extra.h) >> o.count_bits), h_right = h - h_left;
        double score;
        if constexpr (is_free) {
            const double left = h_left + o.reg_lambda, right = h_right + o.reg_lambda;
            score = (g_left * g_left * right + g_right * g_right * left) / (left * right);
        } else {
            const double left = best_value(o, g_left, h_left);
            const double right = best_value(o, g_right, h_right);
            score = leaf_score(o, g_left, h_left, left) + leaf_score(o, g_right, h_right, right);
            score = direction * (right - left) >= 0 ? score : FORBIDDEN;
        }
        scores[i] = score;
        best = std::max(best, bits_of(score));
    }
    // Bits are in the order of the numbers only from 0 up, and bounds can push scores below it.
    return best > 0 ? from_bits(best) : *std::max_element(scores, scores + n);
}

ENSEMBLE_INLINE double score_cuts_loop(
    Objective o, int direction, const Cell* sums, int64_t n, Cell extra, Cell total, double* scores
) {
    if (direction == 0 && o.reg_alpha == 0 && o.lower == -INFINITY && o.upper == INFINITY) {
        return score_each<true>(o, direction, sums, n, extra, total, scores);
    }
    return score_each<false>(o, direction, sums, n, extra, total, scores);
}
ENSEMBLE_DISPATCH(score_cuts)

}  // namespace ensemble
