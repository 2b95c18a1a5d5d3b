#include "analysis/columns.hpp"
#include "analysis/imported.hpp"

namespace parscope::analysis::tables {
namespace {

// Exact at a reading, and on a straight line between two. None is spent outside `life`.
double spent_until(const std::vector<model::Step>& steps, Range life, Nanoseconds time) {
    if (steps.empty()) return 0;
    const auto after = std::ranges::lower_bound(steps, time, {}, &model::Step::time);
    if (after == steps.end() || time >= life.to) return static_cast<double>(steps.back().spent);
    const model::Step before = after == steps.begin() ? model::Step{life.from} : after[-1];
    const Range between = Range{before.time, after->time}.within(life);
    const double share = static_cast<double>(between.within({.to = time}).length()) /
                         static_cast<double>(std::max<Nanoseconds>(between.length(), 1));
    return static_cast<double>(before.spent) + share * static_cast<double>(after->spent - before.spent);
}

double in_mpi_until(const RankTime& rank, Nanoseconds time) {
    const auto thread = rank.process->threads.find(rank.thread);
    const auto& mpi = rank.process->facts.mpi;
    if (thread == rank.process->threads.end()) return 0;
    return spent_until(thread->second.steps, mpi ? Range{mpi->init_returned_ns, mpi->finalize_entered_ns} : Range(),
                       time);
}

// Of the rank's time in MPI that the log does not explain.
double unlogged_share_of_waiting(const Query& query, const RankTime& rank, std::span<const LoggedTime> logged) {
    double wait = 0;
    auto time = static_cast<double>(rank.in_mpi);
    const auto& sites = query.analysis.waiting().sites;
    for (auto site = sites.lower_bound({rank.process, rank.thread});
         site != sites.end() && site->first.process == rank.process && site->first.thread == rank.thread; ++site)
        if (query.run().code.sites[site->first.site].role != schema::Role::shut_down) wait += site->second.wait;
    for (const LoggedTime& interval : logged) {
        wait -= interval.wait;
        time -= interval.time;
    }
    return time > 0 ? std::clamp(wait / time, 0.0, 1.0) : 0;
}

}  // namespace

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
                                               time_column("io_s"),
                                               flag_column("estimated")});
    table::Grouping functions = query.grouping({{"from_s", Unit::seconds}, {"function"}, count_column("weight")});
    Nanoseconds begin = model::never;
    for (const RankTime& rank : query.analysis.overview.ranks) begin = std::min(begin, rank.span.from);

    const bool is_unrecorded = query.run().job.imported && !query.run().has_mpi;
    for (const RankTime& rank : is_unrecorded ? std::vector<RankTime>() : query.rank_times()) {
        const table::Where where = query.where(*rank.process, rank.thread);
        std::vector<LoggedTime> logged(ends.size());
        if (const auto found = waiting.logged.find({rank.process, rank.thread}); found != waiting.logged.end())
            logged = found->second;
        const double unlogged_share = unlogged_share_of_waiting(query, rank, logged);
        const std::vector<model::Step> file_steps = file_time_steps(rank);
        const auto in_files_until = [&](Nanoseconds time) {
            return time <= rank.span.from ? static_cast<double>(file_steps.front().spent)
                                          : spent_until(file_steps, rank.span, time);
        };
        const bool reads_samples =
            !query.may_estimate || query.by != table::By::nothing || profile.keeps(*rank.process);
        const std::vector<Sample> samples =
            reads_samples ? profile.of(*rank.process, rank.thread) : std::vector<Sample>();
        for (size_t i = 0; i < ends.size(); i++) {
            const Range interval{i == 0 ? begin : ends[i - 1], ends[i]};
            const Range own = interval.within(rank.span);
            if (own.length() == 0) continue;
            const auto length = static_cast<double>(own.length());
            const double mpi = std::clamp(in_mpi_until(rank, own.to) - in_mpi_until(rank, own.from), 0.0, length);
            const double in_files = std::clamp(in_files_until(own.to) - in_files_until(own.from), 0.0, length - mpi);
            const double unlogged = std::max(mpi - logged[i].time, 0.0);
            const double wait = std::min(logged[i].wait + unlogged * unlogged_share, mpi);
            grouping.add(where,
                         {seconds(interval.from), seconds(interval.to), (length - mpi - in_files) / 1e9, mpi / 1e9,
                          wait / 1e9, (mpi - wait) / 1e9, measures_files(query.run()) ? Value(in_files / 1e9) : Value(),
                          unlogged > 0.02 * length});
            std::map<FunctionId, int64_t> weights;
            for (auto sample = std::ranges::lower_bound(samples, own.from, {}, &Sample::time);
                 sample != samples.end() && sample->time < own.to; ++sample)
                if (!sample->in_call) weights[profile.paths[sample->path].place.function] += sample->weight;
            for (const auto& [function, weight] : weights)
                functions.add(where, {seconds(interval.from), query.run().code.name_of(function), weight});
        }
    }

    Table result = grouping.finish({{"from_s"}});
    const auto key_width = static_cast<ptrdiff_t>(result.position("from_s") + 1);
    std::map<Row, std::pair<Value, Value>> tops;
    for (const Row& row : functions.finish({}).rows) {
        std::pair<Value, Value>& top = tops[{row.begin(), row.begin() + key_width}];
        top = std::max(top, {row.back(), row[key_width]});
    }
    result.derive({"compute_share", Unit::share}, [&](const Row& row) {
        const double compute = number_in(row[key_width + 1]);
        return compute / (compute + number_in(row[key_width + 2]) + number_in(row[result.position("io_s")]));
    });
    result.derive({"top_function"}, [&](const Row& row) {
        return tops[{row.begin(), row.begin() + key_width}].second;
    });
    if (lacks_partners(query.analysis)) forget(result, {"wait_s", "transfer_s"});
    if (is_unrecorded) result.note = "The imported recording does not say what was done when.";
    return result;
}

const DeclaredTable activity_table({.name = "activity",
                                    .description = "Computation, waiting and transfer over time",
                                    .make = activity,
                                    .takes_by = true,
                                    .on_page = {Page::main}});

}  // namespace parscope::analysis::tables
