#include "analysis/overview/missed.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace parscope::analysis::tables {
namespace {

constexpr Explanation missed_kinds[] = {
    {"missed_static", "static programs", "No library can be preloaded into them.", "Link them again without -static."},
    {"missed_setuid", "setuid programs", "The loader preloads nothing into a program that gains privileges.",
     "Measure plain copies of them."},
    {"missed_32_bit", "32-bit programs", "parscope's library is of 64 bits.", "Build them for 64 bits."},
    {"missed_other_architecture", "programs for another architecture", "They run in an emulator.",
     "Build them for this machine."},
    {"missed_other_libc", "programs on another C library", "parscope's library needs glibc, and cannot run on musl.",
     "Build them against glibc."},
    {"missed_out_of_reach", "programs that cannot reach parscope",
     "They and their children ran in a container, or as a user, without access to its library.",
     "Mount the installation at the same path there, and let that user read it."},
    {"missed_environment", "programs without parscope's variables",
     "The job changed LD_PRELOAD or emptied the environment, and parscope could not put its own back unseen: a program "
     "was unreadable, its environment too large, or it came from `popen` in a process with threads, or from a script's "
     "`srun --export`.",
     "Add to LD_PRELOAD instead of replacing it, and pass the variables PARSCOPE_* on."},
};

// The most frequent first.
std::string listed(std::vector<std::pair<uint64_t, std::string>> programs, size_t most, bool with_counts) {
    std::ranges::stable_sort(programs, std::greater(), [](const auto& program) { return program.first; });
    std::string text;
    for (size_t i = 0; i < std::min(programs.size(), most); i++)
        text +=
            (i == 0 ? "" : ", ") + programs[i].second + (with_counts ? fmt::format(" ({})", programs[i].first) : "");
    return programs.size() > most ? fmt::format("{} and {} more", text, programs.size() - most) : text;
}

}  // namespace

std::vector<table::Row> take_missed_programs(std::map<std::string, uint64_t, std::less<>>& counts) {
    std::vector<table::Row> rows;
    for (const Explanation& kind : missed_kinds) {
        const std::string start = fmt::format("{}:", kind.name);
        std::vector<std::pair<uint64_t, std::string>> programs;
        uint64_t all = 0;
        for (auto one = counts.lower_bound(start); one != counts.end() && one->first.starts_with(start);) {
            programs.emplace_back(one->second, one->first.substr(start.size()));
            all += one->second;
            one = counts.erase(one);
        }
        if (all == 0) continue;
        rows.push_back({fmt::format("{}: {}", kind.what, listed(programs, 3, false)), table::integer(all),
                        kind.why + (programs.size() > 1 ? " They were " + listed(programs, 30, true) + '.' : ""),
                        kind.remedy, std::string(kind.name)});
    }
    return rows;
}

uint64_t launches_without_ranks(const model::Run& run) {
    using model::Process;
    // One that is only asked for its version has no child.
    const auto has_launched = [&](const Process& process) {
        const std::string name = process.facts.name.substr(0, process.facts.name.find('.'));
        return (name == "srun" || name == "mpirun" || name == "mpiexec" || name == "orterun" || name == "prterun") &&
               std::ranges::any_of(run.processes, [&](const Process& child) {
                   return child.segment == process.segment && child.facts.parent_pid == process.facts.pid;
               });
    };
    const auto has_rank = [&](const Process& launcher) {
        return std::ranges::any_of(run.processes, [&](const Process& process) {
            return (process.facts.mpi || process.facts.launcher_rank) && &process != &launcher &&
                   process.facts.started_ns <= launcher.facts.ended_ns &&
                   process.facts.ended_ns >= launcher.facts.started_ns;
        });
    };
    return std::ranges::count_if(run.processes, [&](const Process& process) {
        return has_launched(process) && process.facts.exit_code == 0 && !has_rank(process);
    });
}

}  // namespace parscope::analysis::tables
