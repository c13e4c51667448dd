// The vector kernel of _small_nodes.pyx. The score is passed in.
#pragma once

#include "lanes.h"

namespace ensemble {

constexpr int SMALL_NODE = 28;

// A column for each lane. A row's code is in the `size` bytes at `codes + row * size`.
struct LaneColumns {
    const uint8_t* codes[LANES];
    int64_t size[LANES];
    double missing[LANES];         // the code of a missing value
    double is_categorical[LANES];  // 1 or 0
    double best[LANES];            // the result; -1 if the column is constant
};

struct SmallNode {
    const uint32_t* rows;
    int64_t n;
    const double* items;  // each row's weight and amount
    double weight, total;
};

// For each row, call `use` with the sums of the rows whose keys pass `test` against its own.
template <class Test, class Use>
ENSEMBLE_INLINE void sum_against_each(const SmallNode& node, const Lanes* keys, Test test, Use use) {
    for (int64_t i = 0; i < node.n; i += 2) {  // `keys` has one to spare
        Lanes w[2] = {}, s[2] = {};
        for (int64_t j = 0; j < node.n; ++j) {
            for (int k = 0; k < 2; ++k) {
                const LaneMask passes = test(keys[j], keys[i + k]);
                w[k] = w[k] + keep(passes, in_all(node.items[2 * j]));
                s[k] = s[k] + keep(passes, in_all(node.items[2 * j + 1]));
            }
        }
        for (int k = 0; k < 2; ++k) use(i + k, w[k], s[k]);
    }
}

// The highest score that any split of each column could have: at a threshold, with the missing
// values on either side, or between sets of categories in the order of their means.
template <auto score>
inline void bound_scores_loop(const SmallNode node, LaneColumns* columns) {
    Lanes keys[SMALL_NODE + 1], others[SMALL_NODE + 1], best = in_all(-1), needs_others{};
    const Lanes missing = load_lanes(columns->missing);
    for (int64_t i = 0; i < node.n; ++i) {
        const auto at = [&](int k) ENSEMBLE_INLINE_LAMBDA -> double {
            uint32_t word;
            std::memcpy(&word, columns->codes[k] + node.rows[i] * columns->size[k], 4);
            return static_cast<int64_t>(word & ((uint64_t{1} << 8 * columns->size[k]) - 1));
        };
        keys[i] = Lanes{at(0), at(1), at(2), at(3)};
        others[i] = choose(keys[i] == missing, in_all(-1), keys[i]);
        needs_others = lower(others[i], needs_others);
    }
    keys[node.n] = others[node.n] = in_all(-2);  // the spare, which passes no row
    const auto is_left = [](Lanes a, Lanes b) ENSEMBLE_INLINE_LAMBDA { return a <= b; };
    const auto is_same = [](Lanes a, Lanes b) ENSEMBLE_INLINE_LAMBDA { return a == b; };
    const auto keep_best = [&](int64_t, Lanes w, Lanes s) ENSEMBLE_INLINE_LAMBDA {
        // The score is NaN if every row is on one side.
        best = higher(in_each<score>(w, s, in_all(node.weight), in_all(node.total)), best);
    };
    sum_against_each(node, keys, is_left, keep_best);
    const Lanes sets = keep(Lanes{} <= best, load_lanes(columns->is_categorical));
    if (sets[0] + sets[1] + sets[2] + sets[3] > 0) {
        sum_against_each(node, keys, is_same, [&](int64_t i, Lanes w, Lanes s) ENSEMBLE_INLINE_LAMBDA {
            others[i] = choose(Lanes{} < sets, s / w, others[i]);
        });
    } else if (needs_others[0] + needs_others[1] + needs_others[2] + needs_others[3] == 0) {
        store_lanes(columns->best, best);
        return;
    }
    sum_against_each(node, others, is_left, keep_best);
    store_lanes(columns->best, best);
}

}  // namespace ensemble

#define ENSEMBLE_BOUND_SCORES(score, ...) \
    ENSEMBLE_VECTORISED(ensemble::bound_scores_loop<score>, __VA_ARGS__)
