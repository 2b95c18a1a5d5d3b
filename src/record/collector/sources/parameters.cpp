// The kernel's settings that bear on a job's speed.
#include <utility>

#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/source.hpp"
#include "schema/system.hpp"

namespace parscope::collector {
namespace {

struct KernelSetting {
    const char* name;
    const char* file;
    const char* usual;  // empty if it depends on how the kernel was built
};

constexpr KernelSetting kernel_settings[] = {
    {"transparent_hugepage", "/sys/kernel/mm/transparent_hugepage/enabled", ""},
    {"scaling_governor", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", ""},
    {"kernel.numa_balancing", "/proc/sys/kernel/numa_balancing", ""},
    {"kernel.perf_event_paranoid", "/proc/sys/kernel/perf_event_paranoid", "2"},
    {"vm.overcommit_memory", "/proc/sys/vm/overcommit_memory", "0"},
    {"vm.zone_reclaim_mode", "/proc/sys/vm/zone_reclaim_mode", "0"},
};

// From a list such as "always [madvise] never".
std::string chosen_in(const std::string& line) {
    const size_t open = line.find('[');
    return open == std::string::npos ? line : line.substr(open + 1, line.find(']') - open - 1);
}

class ParametersSource : public Source {
public:
    void take(const Snapshot& snapshot) override {
        if (std::exchange(is_done_, true)) return;
        for (const KernelSetting& setting : kernel_settings)
            if (const std::string value = chosen_in(first_line_of(setting.file));
                !value.empty() && value != setting.usual)
                snapshot.node.series<schema::Setting>({setting.name, value, setting.usual, "kernel"});
    }

private:
    bool is_done_ = false;
};

}  // namespace

std::unique_ptr<Source> parameters_source(const format::Job& /*job*/) { return std::make_unique<ParametersSource>(); }

}  // namespace parscope::collector
