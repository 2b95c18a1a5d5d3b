// How the processes of one `parscope analyze` work together: by files in the run's folder, which all must see anyway.
// The first announces each round, each process takes every N-th time slice, and the first does whatever fails
// to come.
#pragma once

#include <chrono>

#include "analysis/analysis.hpp"

namespace parscope::analysis::cache {

// A process among those that a launcher has started.
struct Worker {
    size_t number = 0;
    size_t count = 1;

    // How long it waits for another, on top of a multiple of the time that its own work has taken.
    std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

struct Effort {
    size_t slices = 0;
    size_t by_others = 0;  // of those, in the replay
    uint64_t events = 0;
};

// For the first. It writes the cache, and throws if it cannot.
Effort lead(const Analysis& analysis, const Worker& worker);

// For any other. False if it gave up waiting for the first.
bool assist(const Run& run, const Worker& worker);

}  // namespace parscope::analysis::cache
