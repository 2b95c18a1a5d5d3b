#include "analysis/overview/breakdown.hpp"

#include "analysis/columns.hpp"
#include "analysis/overview/tables.hpp"

namespace parscope::analysis {
namespace {

using namespace tables;

double whole_time(const Table& times, const Row& row) {
    double all = 0;
    for (const char* column : {"compute_s", "mpi_s", "io_s", "blocked_s", "queued_s", "gpu_wait_s"})
        all += number_in(row[times.position(column)]);
    return all;
}

Value share_or_null(const Value& time, double all) {
    return only_if(!table::is_null(time), share_of(number_in(time), all));
}

}  // namespace

MpiSplit split_of(const Analysis& analysis, const RankTime& rank) {
    const Waiting& waiting = analysis.waiting();
    std::map<SiteId, Nanoseconds> times;
    Nanoseconds total = 0;
    for (const model::Counter& counter : rank.process->counters) {
        if (counter.cell.thread != rank.thread || !is_mpi_time(analysis.run, counter)) continue;
        times[counter.cell.site] += counter.time;
        total += counter.time;
    }
    MpiSplit split{.scale = total == 0 ? 0 : seconds(rank.in_mpi) / static_cast<double>(total)};
    for (const auto& [site, time] : times) {
        const auto found = waiting.sites.find({rank.process, rank.thread, site});
        if (found == waiting.sites.end() || transfers_nothing(analysis.run.code.sites[site].role)) {
            split.other += static_cast<double>(time) * split.scale;
            continue;
        }
        split.wait += found->second.wait * split.scale;
        split.transfer += (static_cast<double>(time) - found->second.wait) * split.scale;
        split.is_estimated |= found->second.is_estimated && found->second.wait > 0;
    }
    return split;
}

double ranks_time(const Query& query) {
    double all = 0;
    for (const RankTime& rank : query.rank_times()) all += seconds(rank.span.length());
    return all;
}

void add_share(Table& times, const std::string& name, bool is_shown) {
    const size_t part = times.position(name + "_s");
    times.derive({.name = name + "_share", .unit = Unit::share, .is_shown = is_shown},
                 [&](const Row& row) { return share_or_null(row[part], whole_time(times, row)); });
}

Table breakdown_of(const Run& run, const Table& summary) {
    constexpr double min_notable = 0.005;
    const auto place_width = static_cast<ptrdiff_t>(summary.position("command"));
    Table result{.columns = {summary.columns.begin(), summary.columns.begin() + place_width}, .order = summary.order};
    result.columns.insert(result.columns.end(), {hidden({"kind"}),
                                                 {"name"},
                                                 time_column("time_s", "estimated"),
                                                 {"share", Unit::share, Combine::sum, "estimated"},
                                                 flag_column("estimated"),
                                                 flag_column("is_notable")});
    for (const Row& sums : summary.rows) {
        const auto at = [&](const char* column) -> const Value& { return sums[summary.position(column)]; };
        const double all = whole_time(summary, sums);
        if (all <= 0) continue;
        const bool is_split = !table::is_null(at("wait_s"));
        const auto add = [&](size_t kind, const Value& time, const Value& is_estimated, bool is_notable) {
            Row& row = result.rows.emplace_back(sums.begin(), sums.begin() + place_width);
            row.insert(
                row.end(),
                {time_kinds[kind].kind, kind == TimeKind::other_mpi && !is_split ? "in MPI" : time_kinds[kind].name,
                 time, share_or_null(time, all), is_estimated, is_notable || number_in(time) >= min_notable * all});
        };
        // What MPI-IO spends in the file system is a part of the summary's transfer, and here counts as file I/O.
        const double transfer = std::max(number_in(at("transfer_s")), 0.0);
        const double file_system = std::min(number_in(at("file_system_s")), transfer);
        add(TimeKind::compute, at("compute_s"), at("compute_estimated"), true);
        add(TimeKind::wait, at("wait_s"), at("wait_estimated"), run.has_mpi && is_split);
        add(TimeKind::transfer, only_if(is_split, transfer - file_system), at("wait_estimated"),
            run.has_mpi && is_split);
        add(TimeKind::io, only_if(run.coverage.has_files, number_in(at("io_s")) + file_system), at("io_estimated"),
            file_system > 0);
        add(TimeKind::other_mpi, at("other_mpi_s"), is_split ? false : at("estimated"), !is_split);
        if (table::is_null(at("blocked_s"))) continue;
        add(TimeKind::blocked, at("blocked_s"), at("off_cpu_estimated"), false);
        add(TimeKind::queued, at("queued_s"), at("off_cpu_estimated"), false);
        add(TimeKind::gpu_wait, at("gpu_wait_s"), false, false);
    }
    return result;
}

Table tables::breakdown(const Query& query) { return breakdown_of(query.run(), summary(query)); }

constexpr table::TableMeaning about_breakdown{
    .rows =
        "Eight rows for the job, or for each node or rank, which add up to the ranks' time. The bars of the summary, "
        "`top`, `compare` and the main page all show this table. A run that did not measure the last three kinds lacks "
        "their rows.",
    .columns = {{"kind", "text",
                 "The part of the time.\n"
                 "`compute`: all that is none of the others.\n"
                 "`wait`: wait states, in which an MPI call waits for a partner.\n"
                 "`transfer`: the rest of those calls.\n"
                 "`io`: the summary's `io_s` and `file_system_s`. The tables `summary` and `activity` count the second "
                 "in `transfer_s`.\n"
                 "`other_mpi`: local calls, and those that cannot be split. Where no call is split it is all of MPI, "
                 "and `wait` and `transfer` are null.\n"
                 "`blocked`: off the CPU by the program's choice, outside MPI and file calls.\n"
                 "`queued`: ready to run without a CPU, outside those.\n"
                 "`gpu_wait`: calls of CUDA that synchronise or copy."},
                {"name", "text", "The label of its bar."},
                {"time_s", "seconds", "The ranks' time in this part."},
                {"share", "share", "Its share of the ranks' time."},
                {"is_notable", "flag",
                 "It gets a bar. Computation, waiting and transfer always do, and the others from half a percent."},
                {"estimated", "flag", "The time is an estimate."}}};

const DeclaredTable breakdown_table({.name = "breakdown",
                                     .description = "The ranks' time as computation, MPI, files and time off the CPU",
                                     .about = about_breakdown,
                                     .make = tables::breakdown,
                                     .basis = Basis::waiting,
                                     .takes_by = true,
                                     .on_page = {.page = Page::main, .has_rank_view = false}});

}  // namespace parscope::analysis
