#include "report/export/profiles.hpp"

#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "error/error.hpp"

namespace parscope::exporting {

ProfileSource profile_source(const analysis::Query& query) {
    const model::Run& run = query.run();
    const analysis::Profile& profile = query.analysis.profile();
    const Nanoseconds start = std::max<Nanoseconds>(run.range.from, 0);
    ProfileSource source{.run = run,
                         .command = table::shell_line(run.job.command),
                         .range = {start, start + query.analysis.overview.wall},
                         .steps = profile.paths,
                         .definitions = profile.definitions};
    for (const model::Process* process : query.processes()) {
        for (const auto& [number, thread] : process->threads) {
            SampledThread sampled{query.where(*process, number), analysis::by_path(profile.of(*process, number))};
            if (!sampled.paths.empty()) source.threads.push_back(std::move(sampled));
        }
    }
    if (!source.threads.empty()) return source;
    const bool is_part = !run.range.is_all() || !query.ranks.empty();
    throw Error(fmt::format("this format holds samples, and there are none in {}{}", is_part ? "that part of " : "",
                            run.path.string()),
                !run.coverage.has_overhead ? "The recording that it was imported from had none."
                : run.job.rate == 0U       ? "Sampling was turned off by --rate 0."
                                     : "The job used too little CPU time, or was not sampled: see the table `losses`.");
}

}  // namespace parscope::exporting
