// Whether each process's main thread sleeps. The process cannot tell while it is in a call that no probe stands before.
#include "record/collector/sources/source.hpp"
#include "record/collector/system.hpp"
#include "schema/blocking.hpp"

namespace parscope::collector {
namespace {

// A signal, or the taking of its stack, makes a thread run for a moment.
constexpr Nanoseconds max_stirring = 500'000;

class AsleepSource : public Source {
public:
    void take(const Snapshot& snapshot) override {
        const std::map<int, Nanoseconds> before = std::exchange(sleepers_, {});
        for (const ProcessView& process : snapshot.processes) {
            const auto main = process.threads.find(0);
            if (main == process.threads.end()) continue;
            const int pid = process.facts.pid;
            const Nanoseconds cpu = main->second.cpu_ns.value_or(0);
            const auto known = before.find(pid);
            const bool slept = known != before.end();
            if (main->second.ended_ns == 0 && ((slept && known->second == cpu) || is_asleep(pid))) {
                sleepers_[pid] = cpu;
                auto& sleep = process.metrics.series<schema::Asleep>();
                if (!slept || cpu - known->second > max_stirring) sleep.since = snapshot.now;
                sleep.seen = snapshot.now;
            } else if (slept) {
                process.metrics.series<schema::Asleep>() = {};
            }
        }
    }

private:
    std::map<int, Nanoseconds> sleepers_;  // their CPU times, by process id
};

}  // namespace

std::unique_ptr<Source> asleep_source(const format::Job& /*job*/) { return std::make_unique<AsleepSource>(); }

}  // namespace parscope::collector
