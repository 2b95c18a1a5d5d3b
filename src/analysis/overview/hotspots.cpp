// The table `hotspots`: the top lists of the summary and of the main page.
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "analysis/gpu/tables.hpp"
#include "analysis/mpi/tables.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/regions.hpp"
#include "analysis/table/rows.hpp"

namespace parscope::analysis::tables {
namespace {

using table::Rows;

constexpr size_t max_hotspots = 10;  // of each kind
constexpr double min_hotspot_share = 0.01;

struct Hotspot {
    Value name, caller, file, line, time, events, share, wait_share, calls;
    bool is_estimated = false;
};
using Hotspots = std::vector<Hotspot>;

Hotspots top_functions(const Query& query) {
    const Rows rows(functions_outside_mpi(query));
    Hotspots top;
    for (size_t i = 0; i < std::min(rows.size(), max_hotspots) && rows.number("share", i) >= min_hotspot_share; i++)
        top.push_back(
            {.name = rows.at("function", i),
             .time = rows.at("self_s", i),
             .events = rows.has_column("self_events") ? rows.at("self_events", i) : Value(),
             .share = rows.at("share", i),
             .is_estimated = query.may_estimate && query.ranks.empty() && !query.analysis.profile().is_whole});
    return top;
}

// Whatever their sites. Instances of a template share a name, and are told apart by their signatures.
Hotspots top_kernels(const Query& query) {
    const Rows sites(kernels(query));
    table::Grouping by_signature({{"signature"}, prose_column("name"), time_column("time_s"), count_column("calls")},
                                 {}, {});
    for (size_t i = 0; i < sites.size(); i++)
        by_signature.add({},
                         {sites.at("signature", i), sites.at("name", i), sites.at("time_s", i), sites.at("calls", i)});
    const Rows rows(by_signature.finish({{"time_s", true}, {"calls", true}}));
    const double all = rows.sum("time_s");
    Hotspots top;
    for (size_t i = 0; i < std::min(rows.size(), max_hotspots) && rows.number("time_s", i) > min_hotspot_share * all;
         i++)
        top.push_back({.name = rows.at("name", i),
                       .time = rows.at("time_s", i),
                       .share = rows.number("time_s", i) / all,
                       .calls = rows.at("calls", i)});
    return top;
}

// By their own time, without that of the regions inside them. That of many threads may be no share of a rank's.
Hotspots top_regions(const Query& query) {
    Table all_regions = regions_without_mpi_ends(query);
    all_regions.order = {{"self_s", true}};
    const Rows rows(std::move(all_regions));
    const Overview& overview = query.analysis.overview;
    const double all = overview.mpi_is_unmeasured
                           ? seconds(overview.wall) * static_cast<double>(query.rank_times().size())
                           : ranks_time(query);
    Hotspots top;
    for (size_t i = 0; i < std::min(rows.size(), max_hotspots) && rows.number("self_s", i) > min_hotspot_share * all;
         i++)
        top.push_back({.name = rows.at("name", i),
                       .time = rows.at("self_s", i),
                       .share = rows.number("self_s", i) <= all ? rows.number("self_s", i) / all : Value(),
                       .calls = rows.at("calls", i),
                       .is_estimated = rows.number("self_estimated", i) != 0});
    return top;
}

// Starting and ending MPI lie outside the ranks' time.
Hotspots top_mpi_calls(const Query& query) {
    constexpr double min_share = 0.001;
    const Rows rows(sites(query));
    const double all = ranks_time(query);
    const std::set<std::string> outside = start_and_end_functions(query.run());
    Hotspots top;
    for (size_t i = 0; i < rows.size() && top.size() < max_hotspots && all > 0; i++) {
        if (outside.contains(table::text_in(rows.at("function", i)))) continue;
        if (!top.empty() && rows.number("time_s", i) < min_share * all) break;
        top.push_back({.name = rows.at("function", i),
                       .caller = rows.text("caller", i) == query.run().code.name_of(0) ? Value() : rows.at("caller", i),
                       .file = rows.at("file", i),
                       .line = rows.at("line", i),
                       .time = rows.at("time_s", i),
                       .share = rows.number("time_s", i) / all,
                       .wait_share = rows.has("wait_s", i) ? rows.number("wait_s", i) / all : Value(),
                       .calls = rows.at("calls", i),
                       .is_estimated = rows.number("estimated", i) != 0});
    }
    return top;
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
                             flag_column("estimated")}};
    const Query whole{.analysis = query.analysis, .ranks = query.ranks, .may_estimate = query.may_estimate};
    for (const auto& [kind, top_of] : {std::pair("function", &top_functions),
                                       {"kernel", &top_kernels},
                                       {"region", &top_regions},
                                       {"mpi", &top_mpi_calls}})
        for (const Hotspot& spot : top_of(whole))
            result.rows.push_back({kind, spot.name, spot.caller, spot.file, spot.line, spot.time, spot.events,
                                   spot.share, spot.wait_share, spot.calls, spot.is_estimated});
    return result;
}

const DeclaredTable hotspots_table({.name = "hotspots",
                                    .description = "The top functions, kernels, regions and MPI calls",
                                    .make = hotspots,
                                    .basis = Basis::waiting,
                                    .on_page = {.page = Page::main, .length = Length::whole}});

}  // namespace parscope::analysis::tables
