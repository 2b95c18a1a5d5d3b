#include "cli/all_ranks.hpp"

#include <fmt/core.h>

#include <chrono>
#include <set>

#include "analysis/memory/resident.hpp"
#include "analysis/system/usage.hpp"
#include "analysis/table/format.hpp"
#include "cli/loading.hpp"
#include "cli/temporary_folder.hpp"
#include "error/error.hpp"
#include "record/launch/launch.hpp"

namespace parscope::cli {
namespace {

// Without MPI only the launcher's numbers tell, and a process whose parent is unknown begins a world of its own.
int64_t unmeasured_ranks(const model::Run& run) {
    int64_t missing = 0;
    for (const model::World& world : run.worlds) missing += world.missing_ranks();
    if (run.has_mpi || missing == 0) return missing;
    std::set<int> seen;
    for (const model::Process& process : run.processes)
        if (process.rank) seen.insert(*process.rank);
    return *seen.rbegin() + 1 - std::ssize(seen);
}

// Why the run is not the whole job, or nothing.
std::string gap_in(const model::Run& run) {
    constexpr const char* remedy =
        "Every node must see parscope and the folder of --all-ranks, and the launcher must pass on the environment";
    if (const int64_t missing = unmeasured_ranks(run); missing != 0)
        return fmt::format("{} went unmeasured. {}", table::counted(missing, "rank"), remedy);
    const auto is_launched = [](const model::Process& process) {
        return process.facts.mpi || process.facts.launcher_rank;
    };
    if (launch::is_launcher(run.job.command.front()) && std::ranges::none_of(run.processes, is_launched))
        return fmt::format("no rank was seen. {}", remedy);
    bool is_cut = run.processes.empty() || run.damaged_files != 0 || has_unheard_nodes(run);
    for (const model::Segment& segment : run.segments)
        is_cut |= std::ranges::count(segment.losses, "processes_without_memory", &format::Loss::name) != 0;
    for (const model::Process& process : run.processes)
        is_cut |= process.facts.ended_ns == model::never && !process.segment->has_ended;
    return is_cut ? "some processes were not measured to their end. `parscope doctor` checks a node" : "";
}

// A node that is missing altogether gets a moment to appear.
model::Run when_complete(const format::Path& path) {
    const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds(600);
    return load_when(path, [&](const model::Run& run) {
        return std::ranges::all_of(run.segments, &model::Segment::has_ended) &&
               (gap_in(run).empty() || std::chrono::steady_clock::now() > soon);
    });
}

// On each node, the greatest sum of the peaks of processes that were alive together.
int64_t sum_of_peaks(const model::Run& run) {
    std::vector<std::vector<std::pair<Nanoseconds, int64_t>>> changes(run.nodes.size());
    for (const model::Process& process : run.processes) {
        const auto peak = static_cast<int64_t>(process.first<schema::Usage>() != nullptr
                                                   ? analysis::own_peak(process)
                                                   : static_cast<double>(process.facts.peak_rss_bytes));
        const Nanoseconds start = process.facts.started_ns;
        changes[process.segment->node_number].emplace_back(start, peak);
        changes[process.segment->node_number].emplace_back(std::max(process.last_seen(), start + 1), -peak);
    }
    int64_t sum = 0;
    for (auto& node : changes) {
        std::ranges::sort(node);
        int64_t held = 0;
        int64_t most = 0;
        for (const auto& [time, change] : node) most = std::max(most, held += change);
        sum += most;
    }
    return sum;
}

// The command's own account also holds what could not be measured, but only on its node.
void add_sums(timing::Account& account, const model::Run& run, const format::JobEnd& end) {
    Nanoseconds user = 0;
    Nanoseconds system = 0;
    account.major_faults = account.minor_faults = account.voluntary_switches = account.forced_switches = 0;
    account.disk_read_bytes = account.disk_written_bytes = 0;
    for (const model::Process& process : run.processes) {
        user += process.facts.user_ns;
        system += process.facts.system_ns;
        const auto usage = analysis::total_usage(process);
        *account.major_faults += usage.major_faults;
        *account.minor_faults += usage.minor_faults;
        *account.voluntary_switches += usage.voluntary_switches;
        *account.forced_switches += usage.forced_switches;
        *account.disk_read_bytes += usage.disk_read_bytes;
        *account.disk_written_bytes += usage.disk_written_bytes;
    }
    const bool is_own_greater = end.user_ns + end.system_ns > user + system;
    account.user_ns = is_own_greater ? end.user_ns : user;
    account.system_ns = is_own_greater ? end.system_ns : system;
    account.peak_rss_bytes = std::max(sum_of_peaks(run), static_cast<int64_t>(end.peak_rss_bytes));
}

}  // namespace

timing::Account time_all_ranks(const Words& command, const std::string& folder) {
    constexpr uint64_t min_budget = 1000;
    if (launch::is_inside_launcher(command))
        throw Error("--all-ranks goes around the launcher, not inside it",
                    "For example: parscope time --all-ranks mpirun -np 2 ./app");
    TemporaryFolder passing(folder, "Name one that all nodes can write to: --all-ranks=FOLDER");
    const auto [path, end, has_stalled] = launch::measure(
        {.command = command, .output = passing.path / "run", .is_quiet = true, .budget = min_budget, .rate = 0});
    timing::Account account{
        .exit_code = end.signal != 0 ? 0 : end.exit_code, .signal = end.signal, .wall = end.wall_ns};
    std::string gap;
    // Nothing from here on may change the command's exit status.
    try {
        if (has_stalled) throw Error(passing.abandon().string() + " does not answer, and is left behind");
        const model::Run run = when_complete(path);
        gap = gap_in(run);
        if (gap.empty()) add_sums(account, run, end);
    } catch (const std::exception& error) {
        gap = error.what();
    }
    if (!gap.empty()) fputs(fmt::format("parscope: there are no sums: {}.\n", table::printable(gap)).c_str(), stderr);
    return account;
}

}  // namespace parscope::cli
