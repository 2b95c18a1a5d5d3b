#include "analysis/columns.hpp"

namespace parscope::analysis::tables {

Table clocks(const Query& query) {
    const Run& run = query.run();
    Table result{.columns = {{"node"},
                             {"clock"},
                             time_column("offset_s"),
                             {"drift_ppm", Unit::number},
                             time_column("uncertainty_s"),
                             count_column("bounds")}};
    for (size_t node = 0; node < run.nodes.size(); node++) {
        const ClockFit& fit = query.analysis.waiting().clocks.fits[node];
        result.rows.push_back(
            {run.nodes[node], std::ranges::find(run.segments, node, &model::Segment::node_number)->node.clock,
             fit.offset / 1e9, fit.drift * 1e6, seconds_or_null(fit.uncertainty), integer(fit.bounds)});
    }
    return result;
}

constexpr table::TableMeaning about_clocks{
    .rows =
        "A row for each node. Its times start from its wall clock. They are then shifted as far as is needed for no "
        "message to arrive before it was sent, and for no rank to leave a barrier before another has entered.",
    .columns = {
        {"node", "text",
         "The node. In an imported run whose ranks have their own clocks, each counts as a node `(unknown N)`."},
        {"clock", "text", "The timer that it measured by: `cycle counter` or `clock_gettime`."},
        {"offset_s", "seconds", "How far its times were shifted in the middle of the run, against the first node's."},
        {"drift_ppm", "ppm", "How much its clock's rate differs from that node's."},
        {"uncertainty_s", "seconds",
         "How far the clock could be moved without breaking a bound. Waits that are shorter than that are not "
         "reliable. It is null if nothing bounds it."},
        {"bounds", "count", "The messages and collective calls that bound it."}}};

const DeclaredTable clocks_table({.name = "clocks",
                                  .description = "Each node's clock, and how well it is aligned with the first one's",
                                  .about = about_clocks,
                                  .make = clocks,
                                  .basis = Basis::waiting,
                                  .on_page = {Page::communication},
                                  .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
