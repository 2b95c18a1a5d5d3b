// The table `phases`.
#include <fmt/core.h>

#include "analysis/code/phases.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"

namespace parscope::analysis::tables {
namespace {

using SitePaths = std::map<SiteId, PathTimes>;

struct RankPaths {
    const RankTime* rank;
    PathTimes times;
    std::map<PathId, int64_t> samples;
    PathTimes gaps;      // before the samples outside MPI
    SitePaths in_calls;  // the part of `times` that is in MPI
};

// The paths by which the ranks reach each of MPI's call sites.
class CallPaths {
public:
    CallPaths(const model::Code& code, const Profile& profile, const std::vector<RankPaths>& ranks)
        : code_(code), profile_(profile) {
        PathTimes all;
        for (const RankPaths& rank : ranks) {
            for (const auto& [path, time] : rank.times) all[path] += time;
            for (const auto& [site, paths] : rank.in_calls)
                for (const auto& [path, time] : paths) of_sites_[site][path] += time;
        }
        for (const auto& [path, time] : all)
            for (PathId step = path; step != 0; step = profile.paths[step].parent) {
                const FunctionId function = profile.paths[step].place.function;
                callers_[function][profile.paths[step].parent] += time;
                if (is_main(code.name_of(function))) mains_[step] += time;
            }
    }

    // Without any sample, the calls alone would pass for the whole program.
    bool empty() const { return callers_.empty(); }

    // A site in which no sample fell is given the callers that its function has for most of the time. If that was
    // never sampled either, all that is known is that it lies under `main`.
    const PathTimes& of(SiteId site) {
        PathTimes& paths = of_sites_[site];
        if (!paths.empty()) return paths;
        const std::vector<model::Place>& places = code_.locations[code_.sites[site].location].places;
        const PathTimes& callers =
            callers_.contains(places.back().function) ? callers_[places.back().function] : mains_;
        PathId path = !callers.empty() ? key_of_most(callers) : profile_.path_to({0, {code_.cut_stack}});
        for (size_t i = places.size(); i-- > 0;) path = profile_.path_to({path, places[i], i + 1 != places.size()});
        return paths = {{profile_.path_to({path, {code_.site_functions[site]}}), 1}};
    }

private:
    const model::Code& code_;
    const Profile& profile_;
    SitePaths of_sites_;
    std::map<FunctionId, PathTimes> callers_;
    PathTimes mains_;
};

// While the leading thread waits for busy workers, the rank's time is divided as theirs is.
void hand_to_workers(const Profile& profile, RankPaths& paths) {
    const RankTime& rank = *paths.rank;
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

RankPaths sampled_paths(const Query& query, const RankTime& rank) {
    constexpr double max_brief_ns = 30e6;
    const Range span = query.run().coverage.has_history ? Range(rank.span) : Range();
    RankPaths paths{&rank};
    Nanoseconds last = rank.span.from;
    for (const Sample& sample : query.analysis.profile().wall(*rank.process, rank.thread, span)) {
        const auto weight = static_cast<double>(sample.weight);
        const auto gap = static_cast<double>(rank.process->selected({last, sample.time}).length()) - weight;
        paths.times[sample.path] += weight;
        paths.samples[sample.path] += sample.is_off_cpu ? 0 : sample.count;
        if (!sample.in_call) paths.gaps[sample.path] += std::min(std::max(gap, 0.0), max_brief_ns + weight);
        if (sample.in_call && weight > 0) paths.in_calls[sample.site][sample.path] += weight;
        last = sample.time;
    }
    return paths;
}

// An MPI that yields its CPU while it waits, or moves data through the kernel, is seldom sampled. But its calls were
// timed. Returns how much of the `room` it has given them.
double add_unsampled_calls(const Run& run, CallPaths& call_paths, RankPaths& paths, double room) {
    const RankTime& rank = *paths.rank;
    std::map<SiteId, double> lacking;
    for (const model::Counter& counter : rank.process->counters)
        if (counter.cell.thread == rank.thread && is_mpi_time(run, counter))
            lacking[counter.cell.site] += static_cast<double>(counter.time);
    for (const auto& [site, own] : paths.in_calls)
        if (lacking.contains(site)) lacking[site] -= sum_of(own);
    const double added = std::min(sum_of(lacking), room);
    if (added <= 0) return 0;
    std::erase_if(lacking, [](const auto& site) { return site.second <= 0; });
    const double scale = added / sum_of(lacking);
    for (const auto& [site, time] : lacking) {
        const PathTimes& like = paths.in_calls.contains(site) ? paths.in_calls[site] : call_paths.of(site);
        const double each = scale * time / sum_of(like);
        for (const auto& [path, weight] : like) paths.times[path] += each * weight;
    }
    return added;
}

// Samples are of user time. Outside MPI, brief times in the kernel or queued for a CPU show as longer gaps between
// them, and go to the sample that ends the gap. Where a long gap was spent is unknown, unless it has a stack of its
// own.
void fill_span(const Query& query, CallPaths& call_paths, RankPaths& paths) {
    const RankTime& rank = *paths.rank;
    const auto whole = static_cast<double>(rank.span.length());
    const double known = sum_of(paths.times);
    if (known > whole)
        for (auto& [path, time] : paths.times) time *= whole / known;
    double rest = std::max(whole - known, 0.0);
    if (!call_paths.empty()) rest -= add_unsampled_calls(query.run(), call_paths, paths, rest);
    const auto found = rank.process->threads.find(rank.thread);
    const double unsampled = found == rank.process->threads.end()
                                 ? 0
                                 : static_cast<double>(found->second.facts.system_ns + found->second.facts.queued_ns);
    const double in_gaps = sum_of(paths.gaps);
    if (const double spread = std::min({rest, unsampled, in_gaps}); spread > 0) {
        for (const auto& [path, gap] : paths.gaps) paths.times[path] += gap * spread / in_gaps;
        rest -= spread;
    }
    paths.times[0] += rest;
    if (rank.process->threads.size() > 1) hand_to_workers(query.analysis.profile(), paths);
}

std::string name_of(const model::Code& code, Phase phase) {
    if (phase.function != 0) return code.name_of(phase.function);
    if (phase.within != 0) return fmt::format("(rest of {})", code.name_of(phase.within));
    if (phase.binary != 0) return fmt::format("(rest of {})", code.module_name(phase.binary));
    return phase.has_stack ? "(unknown)" : not_sampled;
}

}  // namespace

Table phases(const Query& query) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    const bool reads_all = !query.may_estimate || query.by != table::By::nothing || !query.ranks.empty();
    const bool has_stacks = profile.weighs_time && query.run().coverage.callers != schema::Callers::unknown;
    std::vector<RankPaths> ranks;
    const std::vector<RankTime> chosen = query.rank_times();
    for (const RankTime& rank : chosen)
        if (has_stacks && (reads_all || profile.keeps(*rank.process))) ranks.push_back(sampled_paths(query, rank));
    CallPaths call_paths(code, profile, ranks);
    PathTimes all;
    for (RankPaths& rank : ranks) {
        if (query.run().coverage.has_history) fill_span(query, call_paths, rank);
        for (const auto& [path, time] : rank.times) all[path] += time;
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
        for (const auto& [path, time] : rank.times) wholes[place_of(*rank.rank->process)] += time;
    const double scale = static_cast<double>(chosen.size()) / static_cast<double>(ranks.size()) / 1e9;
    for (RankPaths& rank : ranks) {
        std::map<Phase, std::pair<double, int64_t>> sums;
        for (const auto& [path, time] : rank.times) {
            sums[phase_of[path]].first += time;
            sums[phase_of[path]].second += rank.samples[path];
        }
        for (const auto& [phase, sum] : sums)
            if (sum.first > 0)
                grouping.add(query.where(*rank.rank->process),
                             {name_of(code, phase), only_if(phase.within != 0, code.name_of(phase.within)),
                              sum.first * scale, sum.first / wholes[place_of(*rank.rank->process)], sum.second});
    }
    Table result = grouping.finish({{"time_s", true}, {"function"}});
    result.note = fmt::format(
        "Each phase includes all that it calls, and together they make up the ranks' time. They are estimated from "
        "samples. {}",
        not_sampled_note);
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
