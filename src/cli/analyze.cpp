// `parscope analyze`.
#include <fmt/core.h>

#include "analysis/mpi/cache/cache.hpp"
#include "analysis/mpi/cache/exchange.hpp"
#include "analysis/table/format.hpp"
#include "cli/report.hpp"
#include "error/error.hpp"
#include "record/channel/launcher.hpp"

namespace parscope::cli {
namespace {

using analysis::cache::Worker;

Worker place_in_launch() {
    const int rank = channel::launcher_rank();
    if (rank < 0) return {};
    return {static_cast<size_t>(rank), static_cast<size_t>(std::max(channel::launcher_size(), 1))};
}

std::string format_effort(const analysis::cache::Effort& effort, const Worker& worker) {
    const size_t busy = std::min(worker.count, effort.slices);
    const size_t own = (effort.slices + worker.count - 1) / worker.count;
    std::string text = fmt::format("Analysed {}", table::counted(static_cast<int64_t>(effort.events), "logged call"));
    if (effort.slices > 1) text += fmt::format(" in {} time slices", effort.slices);
    if (worker.count > 1) text += fmt::format(", on {} of {} processes", std::max<size_t>(busy, 1), worker.count);
    if (const size_t missed = effort.slices - own - effort.by_others; missed != 0)
        text += fmt::format(
            ". {} of the slices did not come from the others in time, and the first process did that work. Check that "
            "every node sees the run's folder",
            missed);
    return text + '.';
}

}  // namespace

int analyze(const Words& words) {
    Options options("[mpirun -np N] parscope analyze [RUN] [OPTIONS]",
                    "Finds the waiting in all of a run's log, and keeps the result in the run for the other commands.");
    options.details(
        "Other commands read only a part of a log that would take longer than `PARSCOPE_PATIENCE`. Any number of "
        "processes gives the same result, which is the file `analysis` in the run. It refuses a job that is still "
        "running, and a folder that it cannot write to. Run it again after installing debug files.");
    ScopeOptions times;
    options.value("--from", "SECONDS", times.from,
                  "For reports of only what happened this long after the job began, or later");
    options.value("--to", "SECONDS", times.to, "For reports of only what happened until then");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    const model::Range range = times.scope().range;
    const std::string path = run_named_by(*others);
    const Worker worker = place_in_launch();
    if (worker.number >= worker.count) return 0;

    const model::Run run = worker.number == 0 ? model::load_run(path, range) : model::load_streams(path, range);
    analysis::require_start(run, range);
    const analysis::Analysis analysis(run);
    if (analysis.overview.status == analysis::Status::running)
        throw Error(fmt::format("the job of {} is still running", path), "Analyze it when it has ended.");
    if (worker.number != 0) {
        if (!analysis::cache::assist(run, worker))
            fputs(fmt::format("parscope: process {} has heard nothing from the first, and leaves the work to it\n",
                              worker.number)
                      .c_str(),
                  stderr);
        return 0;
    }
    const std::string done = analysis.cached_waiting() != nullptr
                                 ? "It has been analysed before."
                                 : format_effort(analysis::cache::lead(analysis, worker), worker);
    print(table::wrapped(done, 0) + '\n' +
          fmt::format("The other commands now use {}.\n", table::printable(analysis::cache::cache_of(run).string())));
    return 0;
}

}  // namespace parscope::cli
