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
    std::vector<std::pair<const Process*, uint32_t>> threads;
    std::vector<int> ranks;  // one for each thread
    double demand = 0;       // CPUs that they would have used
    double queued = 0;       // the longest that one of them waited for a CPU

    // Of its node.
    double foreign_load = 0;  // CPUs that other processes, or other virtual machines, kept busy on average
    size_t idle_cores = 0;    // which the job left unused

    const Process& process() const { return *threads.front().first; }
    bool is_too_many() const { return demand > 1.25 * static_cast<double>(cpus.size()); }
    bool has_one_thread_a_rank() const { return std::set(ranks.begin(), ranks.end()).size() == ranks.size(); }
};

const std::vector<Crowd>& crowds_of(const Evidence& evidence);

// What it would save if the crowd's work were shared among so many CPUs, without the spinning of those that wait.
double saving_on(const Evidence& evidence, const Crowd& crowd, size_t cpus);

// "ranks 0-1", or "the program" if it has none.
std::string format_owners(const Evidence& evidence, const Crowd& crowd);

inline constexpr double notable_foreign_load = 0.25;

// The rules whose findings follow when threads queue for a CPU.
inline constexpr const char* symptoms_of_queueing =
    "late_partner,barriers,polling,tiny_messages,tiny_collectives,blocked_partner,uneven_threads,serial_outside_openmp,"
    "lock_contention,idle_cores,slowing_down";

}  // namespace parscope::analysis::rules
