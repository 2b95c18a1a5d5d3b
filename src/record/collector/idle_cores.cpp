#include "record/collector/idle_cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <set>
#include <utility>

#include "record/channel/affinity.hpp"
#include "record/collector/kernel_text.hpp"

namespace parscope::collector {

IdleCores::IdleCores(const std::vector<uint32_t>& cores) : node_cpus_(sysconf(_SC_NPROCESSORS_ONLN)) {
    channel::CpuSet allowed;
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0) return;
    std::set<uint32_t> usable;
    for (size_t cpu = 0; cpu < cores.size(); cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed)) usable.insert(cores[cpu]);
    cores_ = std::max(static_cast<int>(usable.size()), 1);
}

void IdleCores::note(Nanoseconds used, Nanoseconds now) {
    const Nanoseconds elapsed = now - std::exchange(noted_at_, now);
    spare_time_ = cores_ * elapsed - elapsed / 2 - used - std::exchange(used_by_ended_, {});
}

// The fourth field counts the threads that run or are ready to, this one among them.
bool IdleCores::has_one_now() const {
    if (!has_left_one()) return false;
    const std::vector<uint64_t> load = numbers_in(text_of("/proc/loadavg", 128));
    return load.size() < 4 || static_cast<int64_t>(load[3]) <= node_cpus_;
}

}  // namespace parscope::collector
