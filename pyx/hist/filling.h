// The loops that add rows to the bins of a histogram.
#pragma once

#include "hist_bin.h"

namespace ensemble {

constexpr int PANEL = 32;   // groups whose bytes lie side by side, row after row
constexpr int TILE = 4;     // groups whose bins share the first-level cache with a block
constexpr int BLOCK = 512;  // rows that are gathered at a time
constexpr int LOOK_AHEAD = 16;

// One byte of each row of a panel, and the bins that its values stand for.
struct FeatureGroup {
    int64_t position;
    HistBin* bins;
};

// Some rows of a node, with their g and h. `rows` can be read LOOK_AHEAD places beyond `n`.
struct NodeRows {
    const uint32_t* rows;
    int64_t n;
    const double* pairs;
    GradientQuantizer quantizer;
};

struct Gathered {
    HistBin items[BLOCK];
    uint8_t bytes[BLOCK][PANEL];
};

// The rows of the next block. Asking for them between the updates hides the wait for memory.
struct Upcoming {
    const uint32_t *next, *stop;
    const uint8_t* bytes;
    size_t stride;
    const double* pairs;

    ENSEMBLE_INLINE void fetch_one() {
        if (next == stop) return;
        const size_t row = *next++;
        ENSEMBLE_PREFETCH_EARLY(bytes + row * stride);
        ENSEMBLE_PREFETCH_EARLY(pairs + 2 * row);
    }
};

template <int width>
ENSEMBLE_INLINE void fill_tiles(
    const FeatureGroup* groups, int64_t n_groups, const Gathered& block, int64_t n, Upcoming upcoming
) {
    for (; n_groups >= width; n_groups -= width, groups += width) {
        HistBin* node_hists[width];
        int64_t positions[width];
        for (int j = 0; j < width; ++j) {
            node_hists[j] = groups[j].bins;
            positions[j] = groups[j].position;
        }
        const auto add_row = [&](int64_t i) {
            const HistBin item = block.items[i];
            const uint8_t* row = block.bytes[i];
            for (int j = 0; j < width; ++j) add_bin(node_hists[j] + row[positions[j]], &item);
        };
        int64_t i = 0;
        for (; i + 4 <= n; i += 4) {
            upcoming.fetch_one();
            for (int k = 0; k < 4; ++k) add_row(i + k);
        }
        for (; i < n; ++i) add_row(i);
    }
    if constexpr (width > 1) fill_tiles<width - 1>(groups, n_groups, block, n, upcoming);
}

// Add rows to some groups of one panel, and return their sum. PANEL bytes of each row are read.
ENSEMBLE_INLINE HistBin fill_panel_loop(
    const uint8_t* bytes, size_t stride, const FeatureGroup* groups, int64_t n_groups, NodeRows node
) {
    alignas(64) Gathered block;
    HistBin total{0, 0};
    const uint32_t* stop = node.rows + node.n;
    for (const uint32_t* rows = node.rows; rows < stop;) {
        const int64_t n = std::min<int64_t>(BLOCK, stop - rows);
        for (int64_t i = 0; i < n; ++i) {
            std::memcpy(block.bytes[i], bytes + rows[i] * stride, PANEL);
        }
        const HistBin sum = round_rows_loop(node.pairs, rows, n, node.quantizer, block.items);
        add_bin(&total, &sum);
        rows += n;
        const Upcoming upcoming{
            rows, rows + std::min<int64_t>(BLOCK, stop - rows), bytes, stride, node.pairs
        };
        fill_tiles<TILE>(groups, n_groups, block, n, upcoming);
    }
    return total;
}
ENSEMBLE_DISPATCH(fill_panel)

// Add row r to the bins `places[starts[r]:starts[r + 1]]`, and return the sum of the rows.
ENSEMBLE_INLINE HistBin fill_listed_loop(
    const int64_t* starts, const uint32_t* places, NodeRows node, HistBin* hist
) {
    alignas(64) HistBin items[BLOCK];
    HistBin total{0, 0};
    for (int64_t first = 0; first < node.n; first += BLOCK) {
        const uint32_t* rows = node.rows + first;
        const int64_t n = std::min<int64_t>(BLOCK, node.n - first);
        const HistBin sum = round_rows_loop(node.pairs, rows, n, node.quantizer, items);
        add_bin(&total, &sum);
        for (int64_t i = 0; i < n; ++i) {
            ENSEMBLE_PREFETCH(starts + rows[i + LOOK_AHEAD]);
            const uint32_t* later = places + starts[rows[i + LOOK_AHEAD / 2]];
            ENSEMBLE_PREFETCH(later);
            ENSEMBLE_PREFETCH(later + 16);
            const HistBin item = items[i];
            const int64_t stop = starts[rows[i] + 1];
            for (int64_t k = starts[rows[i]]; k < stop; ++k) add_bin(hist + places[k], &item);
        }
    }
    return total;
}
ENSEMBLE_DISPATCH(fill_listed)

// Sum a joint group's cells into the bins of its highest digit, and fold them onto the `n_inner`
// cells of the lower digits.
ENSEMBLE_INLINE void fold_cells_loop(
    HistBin* cells, int64_t n_inner, int64_t n_codes, HistBin* __restrict bins
) {
    if (n_inner == 1) {
        std::memcpy(bins, cells, n_codes * sizeof(HistBin));
        return;
    }
    for (int64_t code = 0; code < n_codes; ++code) {
        HistBin sum{0, 0};
        const HistBin* own = cells + code * n_inner;
        for (int64_t i = 0; i < n_inner; ++i) sum = {sum.g + own[i].g, sum.h + own[i].h};
        if (code > 0) add_bins_loop(cells, own, n_inner);
        bins[code] = sum;
    }
}
ENSEMBLE_DISPATCH(fold_cells)

}  // namespace ensemble
