#include "record/launch/counters.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "record/channel/kernel_counters.hpp"
#include "record/launch/papi.hpp"

namespace parscope::launch {
namespace {

bool can_be_opened(const channel::KernelCounter& counter) {
    perf_event_attr attributes{.type = counter.type, .size = sizeof attributes, .config = counter.config};
    attributes.disabled = attributes.exclude_hv = 1;
    attributes.exclude_kernel = counter.is_of_kernel ? 0 : 1;
    const Descriptor event(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    return static_cast<bool>(event);
}

}  // namespace

void require_counters(const std::vector<std::string>& names) {
    std::vector<std::string> of_papi;
    for (const std::string& name : names) {
        if (std::ranges::count(names, name) > 1) throw Error(fmt::format("the counter '{}' is named twice", name));
        const channel::KernelCounter* counter = channel::kernel_counter(name.c_str());
        if (counter == nullptr) {
            of_papi.push_back(name);
        } else if (!can_be_opened(*counter)) {
            throw Error(fmt::format("the counter '{}' is not available on this machine ({})", name,
                                    errno == EACCES || errno == EPERM ? "see kernel.perf_event_paranoid"
                                                                      : "the kernel does not offer it"),
                        "`parscope doctor` lists those that are.");
        }
    }
    if (!of_papi.empty()) require_papi_counters(of_papi);
}

std::vector<std::string> available_counters() {
    std::vector<std::string> names;
    try {
        names = available_presets();
    } catch (const Error&) {
        names.clear();  // the kernel's own remain
    }
    for (const channel::KernelCounter& counter : channel::kernel_counters)
        if (std::ranges::count(names, counter.name) == 0 && can_be_opened(counter)) names.emplace_back(counter.name);
    return names;
}

}  // namespace parscope::launch
