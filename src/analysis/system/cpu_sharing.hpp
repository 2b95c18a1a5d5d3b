// How a node's CPUs were shared among the job's threads.
#pragma once

#include <set>

#include "analysis/rules.hpp"

namespace parscope::analysis::rules {

// Threads that wanted a CPU much of the time, and may run on the same ones.
struct Crowd {
    const model::Segment* segment = nullptr;
    std::string cpu_list;
    std::set<int> cpus;
    std::vector<int> ranks;  // one for each thread
    double demand = 0;       // CPUs that they would have used
    double queued = 0;       // the longest that one of them waited for a CPU

    // Of its node.
    double foreign_load = 0;     // CPUs that other processes, or other virtual machines, kept busy on average
    bool has_idle_core = false;  // which the job left unused

    bool is_too_many() const { return demand > 1.25 * static_cast<double>(cpus.size()); }
    bool has_one_thread_a_rank() const { return std::set(ranks.begin(), ranks.end()).size() == ranks.size(); }
};

const std::vector<Crowd>& crowds_of(const Evidence& evidence);

inline constexpr double notable_foreign_load = 0.25;

}  // namespace parscope::analysis::rules
