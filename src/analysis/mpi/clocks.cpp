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

const DeclaredTable clocks_table({.name = "clocks",
                                  .description = "Each node's clock, and how well it is aligned with the first one's",
                                  .make = clocks,
                                  .basis = Basis::waiting,
                                  .on_page = {Page::communication},
                                  .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
