// What one core can do at best, beside the histogram kernel. Prints rows of a Markdown table.
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

#include "filling.h"

using namespace ensemble;

constexpr int GROUPS = 28, ROWS = 1000000;

template <class Work>
double best_nanoseconds(double n_units, Work work) {
    double best = 1e300;
    for (int repeat = 0; repeat < 15; ++repeat) {
        const auto start = std::chrono::steady_clock::now();
        work();
        const std::chrono::duration<double, std::nano> taken =
            std::chrono::steady_clock::now() - start;
        best = std::min(best, taken.count() / n_units);
    }
    return best;
}

int main() {
    std::mt19937 random(0);
    Vector<uint8_t> bytes;
    Vector<double> pairs;
    Vector<HistBin> histogram;
    Vector<uint64_t> stream;
    for (size_t i = 0; i < size_t{ROWS + 1} * PANEL; ++i) bytes.push_back(random() % 255);
    pairs.assign(2 * ROWS, 1.0);
    stream.assign(1 << 26, 1);
    HistBin* hist = histogram.room(256 * GROUPS);

    const double bare = best_nanoseconds(4096.0 * 4096, [&] {
        const HistBin item{1, 1};
        const uint8_t* codes = bytes.data();
        for (int pass = 0; pass < 4096; ++pass) {
            for (int i = 0; i < 4096; i += 4) {
                for (int j = 0; j < 4; ++j) add_bin(hist + 256 * j + codes[i + j], &item);
            }
        }
    });
    std::printf("| A bare update of a bin, all in the first-level cache | %.2f ns |\n", bare);

    FeatureGroup groups[GROUPS];
    for (int j = 0; j < GROUPS; ++j) groups[j] = {j, hist + 256 * j};
    for (const int n_nodes : {1, 16}) {
        std::vector<std::vector<uint32_t>> nodes(n_nodes);
        for (uint32_t row = 0; row < ROWS; ++row) nodes[random() % n_nodes].push_back(row);
        const double ours = best_nanoseconds(1.0 * ROWS * GROUPS, [&] {
            for (const auto& rows : nodes) {
                const NodeRows node{rows.data(), int64_t(rows.size()), pairs.data(), {1, 1, 20}};
                fill_panel(bytes.data(), size_t{PANEL}, groups, int64_t{GROUPS}, node);
            }
        });
        std::printf(
            "| Our update, with its reads, in a node of 1/%d of 1M × 28 | %.2f ns, %.1f× that |\n",
            n_nodes, ours, ours / bare
        );
    }

    uint64_t sum = hist[0].h;
    const double per_byte = best_nanoseconds(8.0 * stream.size(), [&] {
        for (const uint64_t word : stream) sum += word;
    });
    std::printf("| Streaming memory | %.1f GB/s |\n", 1 / per_byte);
    std::printf(
        "| The two cache lines that a scattered row needs, at that rate | %.2f ns an update |\n",
        128 * per_byte / GROUPS
    );
    return sum == 0;  // the sums must be used, or the loops could go
}
