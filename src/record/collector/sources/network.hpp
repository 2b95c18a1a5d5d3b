// The node's network devices, and the traffic through them. No address of theirs is read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace parscope::collector {

struct NetworkDevice {
    std::string name;
    std::string model;  // its driver, and the kind of link
    std::string cpus;   // those that are near
    int64_t megabits = 0;
    int64_t numa_node = -1;
};

// Those that are up, and are hardware. In a container, which has none, those that stand in. `root` comes before each
// path.
std::vector<NetworkDevice> network_devices(const std::string& root = "");

struct Traffic {
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
};

class Network {
public:
    explicit Network(const std::string& root = "");

    // Since this was made. Nothing if there is no device.
    std::optional<Traffic> traffic() const;

private:
    struct Counters {
        std::string sent;
        std::string received;
        uint64_t unit;
        Traffic first;

        Traffic read() const;
    };

    std::vector<Counters> counters_;
};

}  // namespace parscope::collector
