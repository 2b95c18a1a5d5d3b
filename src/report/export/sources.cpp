#include "report/export/sources.hpp"

#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"
#include "import/progress_bar.hpp"
#include "report/export/sqlite.hpp"

namespace parscope::cli {
namespace {

uint64_t logged_in(const analysis::Query& query) {
    uint64_t count = 0;
    for (const model::Process* process : query.processes())
        for (const auto& [number, thread] : process->threads)
            for (const auto* blocks : {&thread.events, &thread.spans})
                for (const model::StoredBlock& block : *blocks) count += block.count;
    return count;
}

}  // namespace

interchange::TraceSource trace_source(const analysis::Query& query) {
    const model::Run& run = query.run();
    return {run, [&query](const model::Process& process) { return query.includes(process); },
            [shifts = query.analysis.shifts()](const model::Process& process, Nanoseconds time) {
                return shifts[process.segment->node_number](time);
            },
            [&run, hierarchy = std::make_shared<analysis::Hierarchy>(run)](const model::Series& series, uint32_t kind) {
                return span_name(run, *hierarchy, series, kind);
            }};
}

interchange::ProfileSource profile_source(const analysis::Query& query) {
    const model::Run& run = query.run();
    const analysis::Profile& profile = query.analysis.profile();
    const Nanoseconds start = std::max<Nanoseconds>(run.range.from, 0);
    interchange::ProfileSource source{.run = run,
                                      .command = table::shell_line(run.job.command),
                                      .range = {start, start + query.analysis.overview.wall},
                                      .definitions = profile.definitions};
    for (const model::Process* process : query.processes()) {
        for (const auto& [number, thread] : process->threads) {
            interchange::SampledThread sampled{query.where(*process, number)};
            for (const auto& [path, sum] : analysis::by_path(profile.of(*process, number)))
                sampled.paths.push_back({path, sum.weight, sum.samples});
            if (!sampled.paths.empty()) source.threads.push_back(std::move(sampled));
        }
    }
    for (const analysis::PathStep& step : profile.paths)
        source.steps.push_back({step.parent, step.place, step.is_inlined});
    if (!source.threads.empty()) return source;
    const bool is_part = !run.range.is_all() || !query.ranks.empty();
    throw Error(fmt::format("this format holds samples, and there are none in {}{}", is_part ? "that part of " : "",
                            run.path.string()),
                run.job.imported     ? "The recording that it was imported from had none."
                : run.job.rate == 0U ? "Sampling was turned off by --rate 0."
                                     : "The job used too little CPU time, or was not sampled: see the table `losses`.");
}

void write_tables(const analysis::Query& query, const format::Path& path) {
    interchange::Database database(path);
    interchange::ProgressBar bar("Writing", logged_in(query));
    table::Table about{{{"name"}, {"description"}, {"note"}}};
    const auto write = [&](const analysis::TableKind& kind, const std::string& name, table::By by) {
        const auto drain = [&](table::Table& rows) {
            database.add(name, rows);
            bar.advance(rows.rows.size());
            rows.rows.clear();
        };
        table::Table rest = kind({query.analysis, by, query.ranks, drain});
        table::sort_rows(rest);
        database.add(name, rest);
        about.rows.push_back({name, kind.description, table::text_or_null(rest.note)});
    };
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        const table::By split = query.by == table::By::nothing ? table::By::rank : query.by;
        write(kind, kind.name, kind.takes_by ? split : table::By::nothing);
        // What is no rank's, such as the hardware or the launcher's time, is only in these.
        if (kind.takes_by) write(kind, std::string(kind.name) + "_job", table::By::nothing);
    }
    database.add("about", about);
    database.finish();
}

}  // namespace parscope::cli
