#include "analysis/imported.hpp"

namespace parscope::analysis {

std::string format_source(const Run& run) {
    if (!run.job.imported) return {};
    const format::Import& source = *run.job.imported;
    return source.tool.empty() || source.tool == source.format ? source.format : source.format + " by " + source.tool;
}

bool lacks_partners(const Analysis& analysis) {
    constexpr double notable = 0.01;
    if (analysis.run.coverage.has_all_mpi && !analysis.waiting().is_partial()) return false;
    const auto& split = analysis.waiting().sites;
    return std::ranges::any_of(analysis.overview.ranks, [&](const RankTime& rank) {
        Nanoseconds unsplit = 0;
        for (const model::Counter& counter : rank.process->counters)
            if (is_mpi_time(analysis.run, counter) &&
                !split.contains({rank.process, counter.cell.thread, counter.cell.site}))
                unsplit += counter.time;
        return seconds(unsplit) > notable * seconds(rank.span.length());
    });
}

CallCounts call_counts(const Run& run, const Process& process, uint32_t thread) {
    const auto function_of = [&](const model::Series& series) {
        return run.code.locations[series.location].places.back().function;
    };
    CallCounts counts;
    for (const auto& arc : process.metrics<schema::Arc>())
        if (arc.parent != nullptr && arc.thread == thread)
            counts[{function_of(arc), function_of(*arc.parent)}] += arc.calls;
    return counts;
}

}  // namespace parscope::analysis
