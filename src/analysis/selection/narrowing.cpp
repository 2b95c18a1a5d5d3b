#include "analysis/selection/narrowing.hpp"

#include "analysis/selection/periods.hpp"
#include "error/error.hpp"

namespace parscope::analysis {
namespace {

// The kernel's accounts are read only at snapshots.
void narrow_cpu_times(Process& process, const Cut& cut) {
    const auto part = [](Nanoseconds time, double share) { return Nanoseconds(static_cast<double>(time) * share); };
    const Nanoseconds mpi_start = time_with_mpi(process).from;
    Nanoseconds all = 0;
    Nanoseconds kept = 0;
    for (auto& [number, thread] : process.threads) {
        format::Thread& facts = thread.facts;
        const Range life =
            cut.loaded.within({facts.started_ns == model::never ? -model::never : facts.started_ns, facts.ended_ns});
        const auto narrow = [&](Nanoseconds& time, Nanoseconds& before_mpi) {
            const Nanoseconds later = part(time - before_mpi, cut.share_of(life.within({.from = mpi_start})));
            before_mpi = part(before_mpi, cut.share_of(life.within({.to = mpi_start})));
            time = before_mpi + later;
        };
        all += facts.cpu_ns.value_or(0);
        if (facts.cpu_ns) narrow(*facts.cpu_ns, thread.cpu_before_mpi);
        kept += facts.cpu_ns.value_or(0);
        narrow(facts.queued_ns, thread.queued_before_mpi);
        facts.system_ns = part(facts.system_ns, cut.share_of(life));
    }
    const double share = all > 0 ? seconds(kept) / seconds(all) : cut.share_of({});
    process.facts.user_ns = part(process.facts.user_ns, share);
    process.facts.system_ns = part(process.facts.system_ns, share);
}

void narrow_mpi_histories(Process& process, const Cut& cut, const MpiHistories& in_mpi) {
    for (const auto& [number, history] : in_mpi) {
        std::vector<model::RunningTotal> narrowed{{cut.around.from}};
        for (const model::RunningTotal& total : process.threads[number].mpi_history)
            if (total.time > cut.around.from && total.time < cut.around.to)
                narrowed.push_back({total.time, last_total(history, total.time)});
        narrowed.push_back({cut.around.to, last_total(history, model::never)});
        process.threads[number].mpi_history = std::move(narrowed);
    }
}

bool has_loss(const Process& process, std::initializer_list<std::string_view> names) {
    const auto is_named = [&](const format::Loss& loss) {
        return loss.count != 0 && std::ranges::count(names, loss.name) != 0;
    };
    return std::ranges::any_of(process.facts.losses, is_named) ||
           std::ranges::any_of(process.segment->losses, is_named);
}

void add_sentence(std::string& text, const std::string& sentence) {
    text += (text.empty() || sentence.empty() ? "" : " ") + sentence;
}

model::Selection joined(model::Selection steps, const model::Selection& region) {
    if (steps.title.empty()) return region;
    steps.title = region.title + " in " + steps.title;
    add_sentence(steps.caveat, region.caveat);
    steps.is_region = true;
    steps.is_set_up = false;
    steps.are_periods_exact &= region.are_periods_exact;
    return steps;
}

// `found` has the periods of every process that has any.
void narrow(Run& run, RegionPeriods found) {
    model::Selection& selection = found.selection;
    Range around = model::no_range;
    std::vector<Range> of_all;
    for (const auto& [process, ranges] : found.of_processes) {
        for (const Range& range : ranges) around.widen(range);
        if (process->is_rank) of_all.insert(of_all.end(), ranges.begin(), ranges.end());
    }
    const Hierarchy hierarchy(run);
    std::map<const model::Segment*, std::vector<Range>> of_segments;
    for (Process& process : run.processes) {
        const std::vector<Range>& ranges = found.of_processes[&process];
        const auto periods = std::make_shared<model::Periods>(ranges);
        if (!ranges.empty()) periods->site_shares = found.site_shares;
        const bool has_all_events = !run.job.imported && !has_loss(process, {"events_dropped", "not_stored"});
        const Cut cut{*periods,
                      process.life(),
                      around,
                      selection,
                      has_all_events,
                      has_all_events && !has_loss(process, {"brief_spans", "stepped_down_io", "stepped_down_regions"})};
        const MpiHistories in_mpi = narrow_calls(run, process, cut);
        narrow_regions(process, hierarchy, cut, in_mpi, found.regions);
        narrow_series(process, &process, cut, found.blocking);
        narrow_cpu_times(process, cut);
        narrow_mpi_histories(process, cut, in_mpi);
        if (periods->around().to < process.last_seen()) process.now.clear();
        process.periods = periods;
        of_segments[process.segment].insert(of_segments[process.segment].end(), ranges.begin(), ranges.end());
    }
    for (model::Segment& segment : run.segments) {
        const model::Periods periods(std::move(of_segments[&segment]));
        narrow_series(segment, nullptr, {periods, segment.range.within({0, segment.last_snapshot}), around, selection});
        segment.range = around;
        for (const Nanoseconds end : {around.from, around.to})
            if (end < segment.last_snapshot && !std::ranges::binary_search(segment.snapshots, end))
                segment.snapshots.insert(std::ranges::upper_bound(segment.snapshots, end), end);
    }
    selection.length = model::Periods(std::move(of_all)).time_in({});
    if (found.site_shares.empty())
        add_sentence(selection.caveat, selection.is_exact(schema::Probe::mpi)
                                           ? "CPU times are estimates."
                                           : "The log is thinned there, so counts and times are estimates.");
    run.range = around;
    run.selection = std::make_shared<const model::Selection>(std::move(selection));
}

}  // namespace

Run narrowed(Run loaded, const Scope& scope) {
    if (!scope.has_selection()) return loaded;
    require_start(loaded, scope.range);
    if (!loaded.coverage.has_history)
        throw Error(loaded.path.string() + " was imported from a recording that does not say when its counts were made",
                    "Leave out --steps and --region.");
    StepPeriods steps = scope.steps ? periods_of_steps(Analysis(loaded), *scope.steps) : StepPeriods();
    Range needed = steps.usual = steps.usual.within(scope.range);
    for (auto& [rank, range] : steps.of_ranks) needed.widen(range = range.within(scope.range));
    if (steps.usual.length() == 0) throw Error("--from and --to leave nothing of " + steps.selection.title);
    if (!scope.range.is_all()) steps.selection.steps = 0;

    // The less is loaded beside the periods, the less must be taken off by estimates. A snapshot may be a third of a
    // tenth of a second later than it was due, and still be taken for the start of a range.
    constexpr Nanoseconds lateness = 34'000'000;
    std::optional<Run> run(std::move(loaded));
    const auto load = [&](Range range) {
        const format::Path path = run->path;
        run.reset();
        run.emplace(model::load_run(path, {range.from > lateness ? range.from - lateness : -model::never, range.to}));
    };
    if (!needed.is_all()) load(needed);
    RegionPeriods found;
    if (scope.region.empty()) {
        for (const Process& process : run->processes) found.of_processes[&process] = {steps.of(process)};
        found.selection = steps.selection;
    } else {
        found = periods_of_region(Analysis(*run), scope.region, steps);
        if (found.site_shares.empty()) {
            needed = model::no_range;
            for (const auto& [process, ranges] : found.of_processes)
                for (const Range& range : ranges) needed.widen(range);
            load(needed);
            const model::Selection of_all_calls = found.selection;
            found = periods_of_region(Analysis(*run), scope.region, steps);
            if (found.site_shares.empty()) found.selection = of_all_calls;
        }
        found.selection = joined(steps.selection, found.selection);
    }
    narrow(*run, std::move(found));
    return std::move(*run);
}

}  // namespace parscope::analysis
