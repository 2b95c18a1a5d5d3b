// The table `activity`: the breakdown of the ranks' time, in intervals.
#include "analysis/overview/activity.hpp"

#include "analysis/code/names.hpp"
#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/off_cpu.hpp"

namespace parscope::analysis::tables {
namespace {

// Of an interval. Less is the difference between two clocks.
constexpr double min_notable_share = 0.02;

double in_mpi_until(const RankTime& rank, Nanoseconds time) {
    const auto thread = rank.process->threads.find(rank.thread);
    if (thread == rank.process->threads.end()) return 0;
    return spent_until(thread->second.mpi_history, time_with_mpi(*rank.process), time);
}

// Shares of a rank's time in MPI that the log does not place in any interval.
struct Unplaced {
    double wait = 0;
    double other = 0;
};

Unplaced unplaced_shares(const Analysis& analysis, const RankTime& rank, std::span<const LoggedTime> logged) {
    const MpiSplit split = split_of(analysis, rank);
    double wait = split.wait * 1e9;
    double other = split.other * 1e9;
    auto time = static_cast<double>(rank.in_mpi);
    for (const LoggedTime& interval : logged) {
        wait -= interval.wait;
        other -= interval.other;
        time -= interval.time;
    }
    const auto share = [&](double part) { return time > 0 ? std::clamp(part / time, 0.0, 1.0) : 0; };
    return {share(wait), share(other)};
}

}  // namespace

double spent_until(const std::vector<model::RunningTotal>& history, Range life, Nanoseconds time) {
    if (history.empty()) return 0;
    const auto after = std::ranges::lower_bound(history, time, {}, &model::RunningTotal::time);
    if (after == history.end() || time >= life.to) return static_cast<double>(history.back().spent);
    const model::RunningTotal before = after == history.begin() ? model::RunningTotal{life.from} : after[-1];
    const Range between = Range{before.time, after->time}.within(life);
    const double share = static_cast<double>(between.within({.to = time}).length()) /
                         static_cast<double>(std::max<Nanoseconds>(between.length(), 1));
    return static_cast<double>(before.spent) + share * static_cast<double>(after->spent - before.spent);
}

Table activity(const Query& query) {
    const Waiting& waiting = query.analysis.waiting();
    const Profile& profile = query.analysis.profile();
    const std::vector<Nanoseconds>& ends = waiting.interval_ends;
    table::Grouping grouping = query.grouping({{"from_s", Unit::seconds},
                                               {"to_s", Unit::seconds},
                                               time_column("compute_s"),
                                               time_column("mpi_s"),
                                               time_column("wait_s", "estimated"),
                                               time_column("transfer_s", "estimated"),
                                               time_column("other_mpi_s", "estimated"),
                                               time_column("io_s"),
                                               time_column("blocked_s", "off_cpu_estimated"),
                                               time_column("queued_s", "off_cpu_estimated"),
                                               time_column("gpu_wait_s"),
                                               flag_column("off_cpu_estimated"),
                                               flag_column("estimated")});
    table::Grouping functions = query.grouping({{"from_s", Unit::seconds}, {"function"}, count_column("weight")});
    Nanoseconds begin = model::never;
    for (const RankTime& rank : query.analysis.overview.ranks) begin = std::min(begin, rank.span.from);
    const auto interval_at = [&](size_t i) { return Range{i == 0 ? begin : ends[i - 1], ends[i]}; };

    bool has_other = false;
    const bool is_split = !lacks_partners(query.analysis);
    const bool is_unrecorded = !query.run().coverage.has_all_mpi && !query.run().has_mpi;
    for (const RankTime& rank : is_unrecorded ? std::vector<RankTime>() : query.rank_times()) {
        const table::Where where = query.where(*rank.process, rank.thread);
        std::vector<LoggedTime> logged(ends.size());
        if (const auto found = waiting.logged.find({rank.process, rank.thread}); found != waiting.logged.end())
            logged = found->second;
        std::vector<double> in_mpi(ends.size());
        for (size_t i = 0; i < ends.size(); i++) {
            const model::SelectedRange own = rank.process->selected(interval_at(i).within(rank.span));
            const auto length = static_cast<double>(own.length());
            in_mpi[i] = std::clamp(in_mpi_until(rank, own.to) - in_mpi_until(rank, own.from), 0.0, length);
            // The log spreads a streak of polls evenly, and so may put more waiting into an interval than the counters
            // do.
            if (logged[i].wait <= in_mpi[i] + min_notable_share * length) continue;
            const double kept = in_mpi[i] / logged[i].time;
            logged[i] = {.time = in_mpi[i], .wait = kept * logged[i].wait, .other = kept * logged[i].other};
        }
        const Unplaced unplaced = unplaced_shares(query.analysis, rank, logged);
        const std::vector<model::RunningTotal> file_totals = file_history(rank);
        const auto in_files_until = [&](Nanoseconds time) {
            return time <= rank.span.from ? static_cast<double>(file_totals.front().spent)
                                          : spent_until(file_totals, rank.span, time);
        };
        const OffCpuTime off_cpu = off_cpu_time(rank).value_or(OffCpuTime());
        const bool reads_samples =
            !query.may_estimate || query.by != table::By::nothing || profile.keeps(*rank.process);
        const std::vector<Sample> samples =
            reads_samples ? profile.of(*rank.process, rank.thread) : std::vector<Sample>();
        for (size_t i = 0; i < ends.size(); i++) {
            const Range interval = interval_at(i);
            const model::SelectedRange own = rank.process->selected(interval.within(rank.span));
            if (own.length() == 0) continue;
            const auto length = static_cast<double>(own.length());
            const double mpi = in_mpi[i];
            const double in_files = std::clamp(in_files_until(own.to) - in_files_until(own.from), 0.0, length - mpi);
            const double unlogged = std::max(mpi - logged[i].time, 0.0);
            const double wait = std::min(logged[i].wait + unlogged * unplaced.wait, mpi);
            const double other = is_split ? std::min(logged[i].other + unlogged * unplaced.other, mpi - wait) : mpi;
            has_other |= other > 0;
            double compute = length - mpi - in_files;
            const auto take = [&](const std::vector<model::RunningTotal>& history) {
                const double part =
                    std::clamp(spent_until(history, rank.span, own.to) - spent_until(history, rank.span, own.from), 0.0,
                               std::max(compute, 0.0));
                compute -= part;
                return only_if(rank.has_off_cpu, part / 1e9);
            };
            const Value gpu_wait = take(off_cpu.gpu_wait);
            const Value blocked = take(off_cpu.blocked);
            const Value queued = take(off_cpu.queued);
            grouping.add(where, {seconds(interval.from), seconds(interval.to), compute / 1e9, mpi / 1e9,
                                 only_if(is_split, wait / 1e9), only_if(is_split, (mpi - wait - other) / 1e9),
                                 other / 1e9, only_if(query.run().coverage.has_files, in_files / 1e9), blocked, queued,
                                 gpu_wait, rank.is_off_cpu_estimated, unlogged > min_notable_share * length});
            std::map<FunctionId, int64_t> weights;
            for (auto sample = std::ranges::lower_bound(samples, own.from, {}, &Sample::time);
                 sample != samples.end() && sample->time < own.to; ++sample)
                if (!sample->in_call) weights[profile.paths[sample->path].place.function] += sample->weight;
            for (const auto& [function, weight] : weights)
                functions.add(where, {seconds(interval.from), query.analysis.names().label(function), weight});
        }
    }

    Table result = grouping.finish({{"from_s"}});
    const auto key_width = static_cast<ptrdiff_t>(result.position("from_s") + 1);
    std::map<Row, std::pair<Value, Value>> tops;
    for (const Row& row : functions.finish({}).rows) {
        std::pair<Value, Value>& top = tops[{row.begin(), row.begin() + key_width}];
        top = std::max(top, {row.back(), row[key_width]});
    }
    for (size_t i = 0; i < time_kinds.size(); i++) add_share(result, time_kinds[i].kind, i == TimeKind::compute);
    result.derive({"top_function"}, [&](const Row& row) {
        return tops[{row.begin(), row.begin() + key_width}].second;
    });
    result.columns[result.position("other_mpi_s")].is_shown = is_split && has_other;
    const size_t gpu_wait = result.position("gpu_wait_s");
    result.columns[gpu_wait].is_shown =
        std::ranges::any_of(result.rows, [&](const Row& row) { return number_in(row[gpu_wait]) > 0; });
    if (is_unrecorded && query.run().job.imported)
        result.note = "The imported recording does not say what was done when.";
    return result;
}

constexpr table::TableMeaning about_activity{
    .rows =
        "A row for each of up to 30 intervals of the run, with the ranks' time in it, divided as in the table "
        "`summary`.",
    .columns = {meanings::from_s,
                meanings::to_s,
                {"mpi_s", "seconds", "Time in MPI calls: `wait_s` + `transfer_s` + `other_mpi_s`."},
                {"top_function", "text", "The function outside MPI that has most samples in the interval."},
                {"compute_share", "share", "`compute_s` as a share of the ranks' time in the interval."},
                {"wait_share", "share", "The same for `wait_s`."},
                {"transfer_share", "share", "The same for `transfer_s`."},
                {"io_share", "share", "The same for `io_s`."},
                {"other_mpi_share", "share", "The same for `other_mpi_s`."},
                {"blocked_share", "share", "The same for `blocked_s`."},
                {"queued_share", "share", "The same for `queued_s`."},
                {"gpu_wait_share", "share", "The same for `gpu_wait_s`."},
                {"estimated", "flag", "The log was thinned here, so the division of `mpi_s` is an estimate."},
                meanings::off_cpu_estimated},
    .shared = meanings::time_parts};

const DeclaredTable activity_table({.name = "activity",
                                    .description = "Computation, waiting and transfer over time",
                                    .about = about_activity,
                                    .make = activity,
                                    .basis = Basis::waiting,
                                    .takes_by = true,
                                    .on_page = {.page = Page::main, .has_rank_view = false},
                                    .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
