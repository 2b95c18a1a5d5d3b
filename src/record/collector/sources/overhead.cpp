// The CPU time that the collector takes from the job. While a core is idle, its work costs the job nothing.
#include "schema/overhead.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "record/channel/affinity.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/sources/source.hpp"

namespace parscope::collector {
namespace {

int usable_cpus() {
    channel::CpuSet allowed;
    return sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
}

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
        const Nanoseconds elapsed = snapshot.now - std::exchange(read_at_, snapshot.now);
        Nanoseconds busy = own + std::exchange(used_by_ended_, {});
        const std::map<int, Nanoseconds> before = std::exchange(used_, {});
        for (const ProcessView& process : snapshot.processes) {
            const Nanoseconds used = used_[process.facts.pid] = process.facts.user_ns + process.facts.system_ns;
            if (const auto known = before.find(process.facts.pid); known != before.end()) busy += used - known->second;
        }
        if (static_cast<double>(busy) < (cpus_ - 0.5) * static_cast<double>(elapsed)) return;
        const std::vector<const ProcessView*> working = at_work(snapshot.processes);
        for (const ProcessView* process : working)
            process->metrics.series<schema::CollectorOverhead>().time += own / working.size();
    }

    void on_process_end(const ProcessView& process) override {
        const auto known = used_.find(process.facts.pid);
        const Nanoseconds counted = known != used_.end() ? known->second : Nanoseconds(0);
        used_by_ended_ += process.facts.user_ns + process.facts.system_ns - counted;
    }

private:
    int cpus_ = usable_cpus();
    Nanoseconds read_at_ = 0;
    Nanoseconds own_ = 0;
    Nanoseconds used_by_ended_ = 0;    // since the last snapshot
    std::map<int, Nanoseconds> used_;  // by process id
};

}  // namespace

std::unique_ptr<Source> overhead_source(const format::Job& /*job*/) { return std::make_unique<OverheadSource>(); }

}  // namespace parscope::collector
