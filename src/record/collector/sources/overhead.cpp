// The CPU time that the collector takes from the job. While a core is idle, its work costs the job nothing.
#include "schema/overhead.hpp"

#include <algorithm>
#include <utility>

#include "record/clock/clock.hpp"
#include "record/collector/sources/source.hpp"

namespace parscope::collector {
namespace {

// The ranks between MPI_Init and MPI_Finalize, or without MPI all processes.
std::vector<const ProcessView*> at_work(const std::vector<ProcessView>& processes) {
    const bool has_ranks = std::ranges::any_of(
        processes, [](const ProcessView& process) { return process.facts.mpi || process.facts.launcher_rank; });
    std::vector<const ProcessView*> working;
    for (const ProcessView& process : processes)
        if (process.facts.mpi ? process.facts.mpi->finalize_entered_ns == 0 : !has_ranks) working.push_back(&process);
    return working;
}

class OverheadSource : public Source {
public:
    bool is_quick() const override { return true; }

    void take(const Snapshot& snapshot) override {
        const Nanoseconds now_own = clock::read_system(CLOCK_PROCESS_CPUTIME_ID);
        const Nanoseconds own = now_own - std::exchange(own_, now_own);
        if (own < snapshot.spare_time) return;
        const std::vector<const ProcessView*> working = at_work(snapshot.processes);
        for (const ProcessView* process : working)
            process->metrics.series<schema::CollectorOverhead>().time += own / working.size();
    }

private:
    Nanoseconds own_ = 0;
};

}  // namespace

std::unique_ptr<Source> overhead_source(const format::Job& /*job*/) { return std::make_unique<OverheadSource>(); }

}  // namespace parscope::collector
