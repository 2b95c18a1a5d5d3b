#include "record/collector/sources/network.hpp"

#include <algorithm>

#include "record/collector/kernel_text.hpp"

namespace parscope::collector {
namespace {

namespace fs = std::filesystem;

// A bond or a VLAN would count its devices' traffic again, and so would IP over InfiniBand.
std::vector<fs::path> ip_devices(const std::string& root) {
    constexpr uint64_t infiniband = 32;
    constexpr uint64_t loopback = 772;
    std::vector<fs::path> hardware;
    std::vector<fs::path> others;
    for_each_in(root + "/sys/class/net", [&](const fs::path& device) {
        const std::string state = first_line_of(device / "operstate");
        if (state != "up" && state != "unknown") return;
        const uint64_t type = number_in(text_of(device / "type"));
        std::error_code error;
        if (type != loopback && type != infiniband)
            (exists(device / "device", error) ? hardware : others).push_back(device);
    });
    return hardware.empty() ? others : hardware;
}

std::vector<fs::path> rdma_ports(const std::string& root) {
    std::vector<fs::path> ports;
    for_each_in(root + "/sys/class/infiniband", [&](const fs::path& device) {
        for_each_in(device / "ports", [&](const fs::path& port) {
            if (text_of(port / "state").find("ACTIVE") != std::string::npos) ports.push_back(port);
        });
    });
    return ports;
}

// A virtio device hangs below its PCI function.
NetworkDevice describe_device(const fs::path& device, std::string name, const std::string& link, double megabits) {
    std::error_code error;
    const std::string driver = fs::read_symlink(device / "device/driver", error).filename();
    const fs::path function = device / (exists(device / "device/numa_node", error) ? "device" : "device/..");
    const std::string numa_node = first_line_of(function / "numa_node");
    return {std::move(name), driver.empty() ? link : link + ", " + driver, first_line_of(function / "local_cpulist"),
            std::max<int64_t>(static_cast<int64_t>(megabits), 0), numa_node.empty() ? -1 : atoi(numa_node.c_str())};
}

}  // namespace

std::vector<NetworkDevice> network_devices(const std::string& root) {
    std::vector<NetworkDevice> devices;
    for (const fs::path& device : ip_devices(root))
        devices.push_back(
            describe_device(device, device.filename(), "Ethernet", atof(text_of(device / "speed").c_str())));
    for (const fs::path& port : rdma_ports(root)) {
        const fs::path device = port.parent_path().parent_path();
        const std::string link = first_line_of(port / "link_layer");
        devices.push_back(describe_device(device, device.filename().string() + ':' + port.filename().string(),
                                          link == "Ethernet" ? "RDMA over Ethernet" : link,
                                          1000 * atof(text_of(port / "rate").c_str())));
    }
    return devices;
}

// InfiniBand counts words of four bytes.
Network::Network(const std::string& root) {
    for (const fs::path& device : ip_devices(root))
        counters_.push_back({device / "statistics/tx_bytes", device / "statistics/rx_bytes", 1});
    for (const fs::path& port : rdma_ports(root))
        counters_.push_back({port / "counters/port_xmit_data", port / "counters/port_rcv_data", 4});
    for (Counters& counters : counters_) counters.first = counters.read();
}

Traffic Network::Counters::read() const {
    return {unit * number_in(text_of(sent)), unit * number_in(text_of(received))};
}

std::optional<Traffic> Network::traffic() const {
    if (counters_.empty()) return std::nullopt;
    Traffic sum;
    for (const Counters& counters : counters_) {
        const Traffic now = counters.read();
        sum.sent_bytes += now.sent_bytes - std::min(now.sent_bytes, counters.first.sent_bytes);
        sum.received_bytes += now.received_bytes - std::min(now.received_bytes, counters.first.received_bytes);
    }
    return sum;
}

}  // namespace parscope::collector
