#include "record/collector/sources/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "record/channel/settings.hpp"

namespace parscope::collector {
namespace {

enum NvmlClock : unsigned { multiprocessor_clock = 1, memory_clock = 2 };
constexpr unsigned nvml_die_temperature = 0;

struct NvmlUtilisation {
    unsigned gpu;
    unsigned memory;
};

struct NvmlMemory {
    uint64_t total;
    uint64_t free;
    uint64_t used;  // with what the driver reserves
};

struct NvmlMemory2 {
    unsigned version = sizeof(NvmlMemory2) | 2U << 24;
    uint64_t total;
    uint64_t reserved;
    uint64_t free;
    uint64_t used;
};

}  // namespace

template <class... Arguments>
bool Nvml::ask(const char* function, Arguments... arguments) const {
    const auto found = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, function));
    return found != nullptr && found(arguments...) == 0;
}

void Nvml::load() {
    const char* chosen = getenv(channel::nvml_variable);
    const char* file = chosen != nullptr && *chosen != '\0' ? chosen : "libnvidia-ml.so.1";
    library_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) {
        const char* why = dlerror();
        problem_ = why != nullptr ? why : file;
        return;
    }
    const auto start = reinterpret_cast<int (*)()>(dlsym(library_, "nvmlInit_v2"));
    const auto words = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    if (start == nullptr || words == nullptr) {
        problem_ = fmt::format("{} is not NVML", file);
    } else {
        const int result = start();
        problem_ = result == 0 ? "" : fmt::format("{}: {}", file, words(result));
    }
}

ManagedGpu Nvml::find(const std::string& pci, const std::string& uuid) {
    if (!problem_) load();
    ManagedGpu gpu{.problem = *problem_};
    if (!gpu.problem.empty()) return gpu;
    // In some containers, NVML does not know the addresses.
    if (!ask("nvmlDeviceGetHandleByPciBusId_v2", pci.c_str(), &gpu.handle) &&
        !ask("nvmlDeviceGetHandleByUUID", ("GPU-" + uuid).c_str(), &gpu.handle))
        return {.problem = "NVML knows no device at " + pci};
    unsigned value = 0;
    unsigned pending = 0;
    if (ask("nvmlDeviceGetIndex", gpu.handle, &value)) gpu.index = value;
    if (ask("nvmlDeviceGetMaxClockInfo", gpu.handle, multiprocessor_clock, &value)) gpu.max_clock = value;
    if (ask("nvmlDeviceGetEnforcedPowerLimit", gpu.handle, &value)) gpu.power_limit = value;
    gpu.is_partitioned = ask("nvmlDeviceGetMigMode", gpu.handle, &value, &pending) && value != 0;
    return gpu;
}

Sensed Nvml::read(const ManagedGpu& gpu) const {
    Sensed sensed;
    if (gpu.handle == nullptr) return sensed;
    unsigned value = 0;
    if (ask("nvmlDeviceGetClockInfo", gpu.handle, multiprocessor_clock, &value)) sensed[clock_sensor] = value;
    if (ask("nvmlDeviceGetClockInfo", gpu.handle, memory_clock, &value)) sensed[memory_clock_sensor] = value;
    if (ask("nvmlDeviceGetPowerUsage", gpu.handle, &value)) sensed[power_sensor] = value;
    if (ask("nvmlDeviceGetTemperature", gpu.handle, nvml_die_temperature, &value)) sensed[temperature_sensor] = value;
    if (gpu.is_partitioned) return sensed;  // the rest would be of the whole card
    if (NvmlUtilisation use{}; ask("nvmlDeviceGetUtilizationRates", gpu.handle, &use)) sensed[use_sensor] = use.gpu;
    if (NvmlMemory2 memory{}; ask("nvmlDeviceGetMemoryInfo_v2", gpu.handle, &memory)) {
        sensed[memory_sensor] = memory.used;
    } else if (NvmlMemory legacy{}; ask("nvmlDeviceGetMemoryInfo", gpu.handle, &legacy)) {
        sensed[memory_sensor] = legacy.used;
    }
    return sensed;
}

}  // namespace parscope::collector
