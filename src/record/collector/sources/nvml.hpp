// NVIDIA's management library, which comes with the driver. Its header does not come with every toolkit, so the little
// that is used is declared here; the tests' stand-in is built against the real one.
#pragma once

#include <array>
#include <optional>
#include <string>

namespace parscope::collector {

// Per cent, MHz, MHz, milliwatts, degrees Celsius, bytes.
enum Sensor : uint8_t {
    use_sensor,
    clock_sensor,
    memory_clock_sensor,
    power_sensor,
    temperature_sensor,
    memory_sensor
};
using Sensed = std::array<std::optional<double>, memory_sensor + 1>;

// A metric that is not known is -1.
struct ManagedGpu {
    void* handle = nullptr;
    std::string problem;  // why there is no handle
    int64_t index = -1;   // nvidia-smi's number
    int64_t max_clock = -1;
    int64_t power_limit = -1;
    bool is_partitioned = false;  // by MIG
};

// Any call may take seconds. It is for one thread at a time.
class Nvml {
public:
    // By the PCI address, since its own numbers are in another order than CUDA's. The first call loads the library.
    ManagedGpu find(const std::string& pci, const std::string& uuid);

    Sensed read(const ManagedGpu& gpu) const;

private:
    void load();

    template <class... Arguments>
    bool ask(const char* function, Arguments... arguments) const;

    void* library_ = nullptr;
    std::optional<std::string> problem_;  // nothing until it has been tried
};

}  // namespace parscope::collector
