// The table `hotspots`: the top lists of the summary and of the main page.
#include "analysis/code/python.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "analysis/gpu/tables.hpp"
#include "analysis/mpi/tables.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/regions.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/table/totals.hpp"

namespace parscope::analysis::tables {
namespace {

// A table that hotspots are taken from, in its order, and those of its columns that they keep.
struct Ranking {
    const char* kind;
    Table table;
    const char* name;
    const char* time;
    double all = 0;  // what shares are of, where the table has none of its own
    bool has_sites = false;
    double min_share = 0.01;
};

// Whatever their sites. Instances of a template share a name, and are told apart by their signatures.
Ranking kernel_ranking(const Query& query) {
    Table kinds = totals(kernels(query), {"signature", "name", "time_s", "calls"});
    if (!kinds.rows.empty()) kinds.order = {{"time_s", true}, {"calls", true}};
    return {"kernel", kinds, "name", "time_s", table::Rows(kinds).sum("time_s")};
}

// By their own time, without that of the regions inside them, and wherever they lie in the hierarchy.
Ranking region_ranking(const Query& query) {
    Table regions = totals(regions_without_mpi_ends(query), {"name", "self_s", "calls", "self_estimated"});
    if (!regions.rows.empty()) regions.order = {{"self_s", true}};
    const Overview& overview = query.analysis.overview;
    const double walls = seconds(overview.wall) * static_cast<double>(query.rank_times().size());
    return {"region", std::move(regions), "name", "self_s", overview.mpi_is_unmeasured ? walls : ranks_time(query)};
}

// Starting and ending MPI lie outside the ranks' time. Sites that would read the same are one row.
Ranking mpi_ranking(const Query& query) {
    Table calls = sites(query);
    const double all = ranks_time(query);
    const std::set<std::string> outside = start_and_end_functions(query.run());
    const size_t function = calls.position("function");
    std::erase_if(calls.rows,
                  [&](const Row& row) { return all <= 0 || outside.contains(table::text_in(row[function])); });
    if (calls.has("method"))
        for (Row& row : calls.rows)
            if (const Value& method = row[calls.position("method")]; !table::is_null(method)) row[function] = method;
    for (const char* words : {"place", "through"}) calls.columns[calls.position(words)].combine = Combine::key;
    calls = totals(calls, {"function", "place", "through", "file", "line", "time_s", "wait_s", "calls", "estimated"});
    // A method that pickles makes several calls of MPI, so their number is not its own.
    for (Row& row : calls.rows)
        if (pickles({.method = table::text_in(row[calls.position("function")])})) row[calls.position("calls")] = null;
    if (!calls.rows.empty()) calls.order = {{"time_s", true}};
    return {"mpi", std::move(calls), "function", "time_s", all, true, 0.001};
}

void add_hotspots(Table& result, Ranking of) {
    constexpr size_t max_rows = 10;
    const table::Rows rows(std::move(of.table));
    const bool is_sampled = rows.has_column("share");
    for (size_t i = 0; i < std::min(rows.size(), max_rows); i++) {
        const auto at = [&](const std::string& column, bool is_kept = true) {
            return is_kept && rows.has_column(column) ? rows.at(column, i) : Value();
        };
        const double share = is_sampled ? rows.number("share", i) : rows.number(of.time, i) / of.all;
        // The longest MPI call is listed however short it is.
        if (!(share >= of.min_share) && !(of.has_sites && i == 0)) return;
        // The time of many threads in a region may be no share of a rank's.
        result.rows.push_back({of.kind, at(of.name), at("place"), at("file", of.has_sites), at("line", of.has_sites),
                               at(of.time), at("self_events"), only_if(share <= 1 || of.has_sites, share),
                               only_if(!table::is_null(at("wait_s")), number_in(at("wait_s")) / of.all),
                               at("calls", !is_sampled),
                               number_in(at(rows.table().columns[rows.table().position(of.time)].estimated_if)) != 0,
                               at("through"), number_in(at("is_nameless")) != 0});
    }
}

}  // namespace

Table hotspots(const Query& query) {
    Table result{.columns = {{"kind"},
                             {"name"},
                             {"caller"},
                             {"file"},
                             id_column("line"),
                             time_column("time_s", "estimated"),
                             count_column("events"),
                             {"share", Unit::share},
                             hidden({"wait_share", Unit::share}),
                             count_column("calls"),
                             flag_column("estimated"),
                             {"through"},
                             flag_column("is_nameless")}};
    const Query whole{.analysis = query.analysis, .ranks = query.ranks, .may_estimate = query.may_estimate};
    add_hotspots(result, {"function", functions_outside_mpi(whole), "function", "self_s"});
    for (const auto ranking : {kernel_ranking, region_ranking, mpi_ranking}) add_hotspots(result, ranking(whole));
    return result;
}

constexpr table::TableMeaning about_hotspots{
    .rows =
        "The top lists of the summary: up to 10 rows of each kind, the longest first. A row needs a share of 1%. An "
        "MPI call site needs 0.1%, and the first is always listed.",
    .columns = {
        {"kind", "text",
         "The list that the row is in.\n"
         "`function`: a function outside MPI, by its own sampled time.\n"
         "`kernel`: a GPU's kernel, by its signature, wherever it was launched.\n"
         "`region`: a region, by its own time.\n"
         "`mpi`: a call site, other than those that start and end MPI."},
        {"name", "text", "The function, kernel, region or MPI function. A function without a name goes by its label."},
        {"caller", "text", "For an MPI call, the code that wanted it, above any wrappers."},
        {"through", "text", "For an MPI call, the wrapper that made it, if there is one."},
        {"file", "text", "For an MPI call, the source file of its site. It is null without debug information."},
        meanings::line,
        {"time_s", "seconds", "Its own time, without what it calls or contains."},
        {"events", "count", "With `--sample-on`, the counter's events in a function, in place of `time_s`."},
        {"share", "share",
         "A function's share of all samples, a kernel's of all kernels' time, and a region's or an MPI call's of the "
         "ranks' time. It is null for a region whose threads together took longer than that."},
        {"wait_share", "share", "For an MPI call, its wait states as a share of the ranks' time."},
        {"calls", "count",
         "How often it was called. It is null for a sampled function, and for a method of mpi4py that pickles."},
        {"is_nameless", "flag", "`name` is the label of code that has no name."},
        {"estimated", "flag", "`time_s` is an estimate."}}};

const DeclaredTable hotspots_table({.name = "hotspots",
                                    .description = "The top functions, kernels, regions and MPI calls",
                                    .about = about_hotspots,
                                    .make = hotspots,
                                    .basis = Basis::waiting,
                                    .on_page = {.page = Page::main, .length = Length::whole}});

}  // namespace parscope::analysis::tables
