// What a comparison keeps of one run, so that only one run is in memory at a time. Times are seconds, and those of the
// mean rank.
#pragma once

#include <array>
#include <map>
#include <set>

#include "analysis/overview/breakdown.hpp"

namespace parscope::compare {

using Number = std::optional<double>;

Number median_of(std::vector<double> values);

using analysis::time_kinds;
using analysis::TimeKind;

// Places in `factors`, which are columns of the table `efficiency`.
struct Factor {
    enum : size_t { parallel, load_balance, communication, serialisation, transfer };
};
inline constexpr std::array factors = {"parallel",      "load_balance", "communication",
                                       "serialisation", "transfer",     "on_cpu"};

// One function, region, MPI function or file.
struct Item {
    double time = 0;
    Number max_time;  // of one rank
    Number calls;
    Number bytes;
    double variance = 0;  // of `time`, from the chance of sampling
    bool is_estimated = false;
    bool is_in_mpi_span = true;  // false for the functions that start and end MPI
    bool is_timed = true;        // or only counted
};

// Its kind or source, and its name.
using Key = std::pair<std::string, std::string>;

struct Measures {
    std::string name;
    analysis::Status status = analysis::Status::finished;
    int ranks = 1;    // of its largest world; without MPI, all processes count as one
    int threads = 1;  // the busy ones of all ranks
    int cores = 1;    // that those ran on
    int nodes = 0;
    double wall = 0;
    bool has_wall = true;  // else it is an imported profile, and `wall` is its sampled time
    Number span;
    Number step;  // its time, unless the steps are a guess
    Number peak_rss;
    int64_t steps = 0;
    bool are_steps_a_guess = false;
    std::array<Number, time_kinds.size()> part_times;
    std::array<Number, factors.size()> factor_values;
    bool is_past_steps = false;  // it went on after those that were selected
    bool is_estimated = false;
    bool is_crowded = false;  // it had more to run than cores

    std::set<std::string> kinds;  // those that the run measured, in which an item that is absent took no time
    std::map<Key, Item> items;
    std::map<Key, std::string> settings;
    std::set<Key> idle_libraries;        // without a sample
    std::map<Key, std::string> folders;  // of the libraries
    std::vector<std::string> command;

    // Otherwise its time is not that of the whole work.
    bool has_finished() const { return status == analysis::Status::finished || is_past_steps; }
    double threads_a_rank() const { return static_cast<double>(threads) / ranks; }
};

Measures measures_of(const std::string& name, const analysis::Analysis& analysis);

// Gives the same nameless code one name in all runs, where a program has been renamed, or where one build has inlined
// into a function what another calls from it.
void match_nameless(std::vector<Measures>& runs);

}  // namespace parscope::compare
