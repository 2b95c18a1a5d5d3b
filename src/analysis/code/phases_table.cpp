// The table `phases`.
#include <fmt/core.h>

#include "analysis/code/phases.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "analysis/threads/blocking.hpp"

namespace parscope::analysis::tables {
namespace {

struct RankPaths {
    const Process* process;
    PathTimes times;
    std::map<PathId, int64_t> samples;
};

// While the leading thread waits for busy workers, the rank's time is divided as theirs is.
void hand_to_workers(const Profile& profile, const RankTime& rank, RankPaths& paths) {
    const Process& process = *rank.process;
    PathTimes theirs;
    double all = 0;
    double busiest = 0;
    for (const auto& [number, thread] : process.threads) {
        if (number == rank.thread) continue;
        double own = 0;
        for (const Sample& sample : profile.wall(process, number, rank.span)) {
            theirs[sample.path] += static_cast<double>(sample.weight);
            paths.samples[sample.path] += sample.count;
            own += static_cast<double>(sample.weight);
        }
        all += own;
        busiest = std::max(busiest, own);
    }
    if (all <= 0) return;
    double handed = 0;
    const auto hand_over = [&](PathId path, double time) {
        double& own = paths.times[path];
        time = std::min(time, own);
        own -= time;
        handed += time;
    };
    for (const BlockingCall& call : process.metrics<schema::BlockingCall>())
        if (call.thread == rank.thread && call.covered > 0 && is_in_span(process, call))
            hand_over(profile.path_of(call), static_cast<double>(call.covered));
    hand_over(0, std::max(busiest - handed, 0.0));
    for (const auto& [path, time] : theirs) paths.times[path] += handed * time / all;
}

// Samples are of user time. Brief times in the kernel or queued for a CPU show as longer gaps between them, and go to
// the sample that ends the gap. Where a long gap was spent is unknown, unless it has a stack of its own.
RankPaths wall_times(const Query& query, const RankTime& rank) {
    constexpr double max_brief_ns = 30e6;
    const Profile& profile = query.analysis.profile();
    const uint32_t thread = rank.thread;
    const bool has_span = query.run().coverage.has_history;
    RankPaths paths{rank.process};
    PathTimes gaps;
    double known = 0;
    double in_gaps = 0;
    Nanoseconds last = rank.span.from;
    for (const Sample& sample : profile.wall(*rank.process, thread, has_span ? Range(rank.span) : Range())) {
        const auto weight = static_cast<double>(sample.weight);
        const double gap =
            std::clamp(static_cast<double>(rank.process->selected({last, sample.time}).length()) - weight, 0.0,
                       max_brief_ns + weight);
        paths.times[sample.path] += weight;
        paths.samples[sample.path] += sample.is_off_cpu ? 0 : sample.count;
        gaps[sample.path] += gap;
        known += weight;
        in_gaps += gap;
        last = sample.time;
    }
    if (!has_span) return paths;
    const auto whole = static_cast<double>(rank.span.length());
    const auto found = rank.process->threads.find(thread);
    const double unsampled = found == rank.process->threads.end()
                                 ? 0
                                 : static_cast<double>(found->second.facts.system_ns + found->second.facts.queued_ns);
    const double spread = std::max(std::min({whole - known, unsampled, in_gaps}), 0.0);
    for (auto& [path, time] : paths.times)
        time = known > whole ? time * whole / known : time + (spread > 0 ? gaps[path] * spread / in_gaps : 0);
    paths.times[0] += std::max(whole - known - spread, 0.0);
    if (rank.process->threads.size() > 1) hand_to_workers(profile, rank, paths);
    return paths;
}

std::string name_of(const model::Code& code, Phase phase) {
    if (phase.function != 0) return code.name_of(phase.function);
    if (phase.within != 0) return fmt::format("(rest of {})", code.name_of(phase.within));
    if (phase.binary != 0) return fmt::format("(rest of {})", code.module_name(phase.binary));
    return phase.has_stack ? "(unknown)" : "(not sampled)";
}

}  // namespace

Table phases(const Query& query) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    const bool reads_all = !query.may_estimate || query.by != table::By::nothing || !query.ranks.empty();
    const bool has_stacks = profile.weighs_time && query.run().coverage.callers != schema::Callers::unknown;
    std::vector<RankPaths> ranks;
    PathTimes all;
    const std::vector<RankTime> chosen = query.rank_times();
    for (const RankTime& rank : chosen) {
        if (!has_stacks || (!reads_all && !profile.keeps(*rank.process))) continue;
        for (const auto& [path, time] : ranks.emplace_back(wall_times(query, rank)).times) all[path] += time;
    }
    table::Grouping grouping = query.grouping({{"function"},
                                               {"within"},
                                               time_column("time_s"),
                                               {"share", Unit::share, Combine::sum},
                                               hidden(count_column("samples"))});
    if (all.empty() || all.rbegin()->first == 0) {
        Table empty = grouping.finish({});
        empty.note = "Phases need samples of time, with their stacks.";
        return empty;
    }

    const Phases cut(code, profile, all);
    std::map<PathId, Phase> phase_of;
    for (const auto& [path, time] : all) phase_of[path] = cut.of(path);
    const auto place_of = [&](const Process& process) {
        return query.by >= table::By::rank   ? static_cast<const void*>(&process)
               : query.by == table::By::node ? &query.run().nodes[process.segment->node_number]
                                             : nullptr;
    };
    std::map<const void*, double> wholes;
    for (const RankPaths& rank : ranks)
        for (const auto& [path, time] : rank.times) wholes[place_of(*rank.process)] += time;
    const double scale = static_cast<double>(chosen.size()) / static_cast<double>(ranks.size()) / 1e9;
    for (RankPaths& rank : ranks) {
        std::map<Phase, std::pair<double, int64_t>> sums;
        for (const auto& [path, time] : rank.times) {
            sums[phase_of[path]].first += time;
            sums[phase_of[path]].second += rank.samples[path];
        }
        for (const auto& [phase, sum] : sums)
            if (sum.first > 0)
                grouping.add(query.where(*rank.process),
                             {name_of(code, phase), only_if(phase.within != 0, code.name_of(phase.within)),
                              sum.first * scale, sum.first / wholes[place_of(*rank.process)], sum.second});
    }
    Table result = grouping.finish({{"time_s", true}, {"function"}});
    result.note =
        "Each holds all that it calls, and together they make up the ranks' time. They are estimated from samples.";
    return result;
}

constexpr table::TableMeaning about_phases{
    .rows =
        "A row for each phase: a function with all that it calls, such as the set-up, the solver or the output. Phases "
        "do not overlap, and add up to the ranks' time. With `--by rank`, all ranks have the same phases. The times "
        "are estimates from samples, so there are no rows with `--rate 0` or `--sample-on`.",
    .columns = {{"function", "text",
                 "The phase's function, or one of these.\n"
                 "`(rest of solve)`: that function's own time, and its phases of under 1%.\n"
                 "`(rest of pw.x)`: code of that program or library that has no named caller.\n"
                 "`(import)`: Python's imports.\n"
                 "`(compiling)`: the compiler of generated code, such as Numba's.\n"
                 "`(unknown)`: stacks that have no frame of the program's.\n"
                 "`(not sampled)`: time that no stack accounts for, such as a long stay in the kernel."},
                {"within", "text", "The function around the phase. It is null at the top of the call tree."},
                {"time_s", "seconds",
                 "Its wall time, with its MPI calls, its file calls and the time for which it was blocked."},
                {"share", "share", "Its share of the ranks' time."},
                {"samples", "count", "The samples that it rests on."}}};

const DeclaredTable phases_table({.name = "phases",
                                  .description = "The few parts of the call tree that the time divides into",
                                  .about = about_phases,
                                  .make = phases,
                                  .takes_by = true,
                                  .on_page = {.page = Page::main, .has_rank_view = false},
                                  .probe = schema::Probe::sampler});

}  // namespace parscope::analysis::tables
