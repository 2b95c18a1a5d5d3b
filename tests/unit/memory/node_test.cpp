// What the collector makes of the kernel's files, on made-up ones.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "record/collector/sources/hardware.hpp"
#include "record/collector/sources/memory_limits.hpp"
#include "record/collector/sources/network.hpp"

namespace parscope::collector {
namespace {

class MadeUpNode : public testing::Test {
protected:
    MadeUpNode() { write("/proc/meminfo", "MemTotal:  1000 kB\nMemFree:  100 kB\nMemAvailable:  400 kB\n"); }
    ~MadeUpNode() override { std::filesystem::remove_all(root); }

    void write(const std::string& path, const std::string& text) const {
        std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
        std::ofstream(root + path) << text;
    }

    void add_ip_device(const std::string& name, const char* type, bool is_hardware) const {
        const std::string folder = "/sys/class/net/" + name;
        write(folder + "/operstate", "up\n");
        write(folder + "/type", type);
        write(folder + "/speed", "25000\n");
        write(folder + "/statistics/tx_bytes", "100\n");
        if (is_hardware) write(folder + "/device/numa_node", "1\n");
    }

    using Use = std::tuple<std::string, uint64_t, uint64_t, uint64_t>;
    static std::vector<Use> uses_of(const MemoryLimits& limits) {
        std::vector<Use> uses;
        for (const MemoryUse& use : limits.read()) uses.emplace_back(use.cgroup, use.limit, use.used, use.kills);
        return uses;
    }

    const Use node{"", 1'024'000, 614'400, 0};
    const std::string root = testing::TempDir() + "node" + std::to_string(getpid());
};

TEST_F(MadeUpNode, FindsTheLimitOfAnAncestorInTheUnifiedHierarchy) {
    write("/proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    write("/sys/fs/cgroup/job/task/memory.max", "max\n");
    write("/sys/fs/cgroup/job/memory.max", "5000\n");
    write("/sys/fs/cgroup/job/memory.current", "4000\n");
    write("/sys/fs/cgroup/job/memory.stat", "anon 3000\ninactive_file 700\nactive_file 200\n");
    write("/sys/fs/cgroup/job/memory.events", "oom 4\noom_kill 2\n");
    MemoryLimits limits(root);
    limits.add_those_of("0::/job/task\n");
    write("/sys/fs/cgroup/job/memory.events", "oom 5\noom_kill 3\n");
    limits.add_those_of("0::/job/other\n");
    EXPECT_EQ(uses_of(limits), (std::vector<Use>{node, {"/job", 5000, 3100, 1}}));
}

TEST_F(MadeUpNode, FindsAContainersLimitInTheOlderHierarchy) {
    write("/proc/self/mountinfo",
          "31 20 0:27 /box /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
          "32 20 0:28 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
    write("/sys/fs/cgroup/memory/step/memory.limit_in_bytes", "9223372036854771712\n");
    write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
    write("/sys/fs/cgroup/memory/memory.usage_in_bytes", "7000\n");
    write("/sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\ntotal_active_file 250\n");
    MemoryLimits limits(root);
    limits.add_those_of("5:memory:/boxes\n");
    EXPECT_EQ(uses_of(limits), std::vector<Use>{node});
    limits.add_those_of("6:cpu:/box\n5:memory:/box/step\n0::/\n");
    EXPECT_EQ(uses_of(limits), (std::vector<Use>{node, {"/box", 8000, 6250, 0}}));
}

TEST_F(MadeUpNode, CountsEachByteOnTheNetworkOnce) {
    add_ip_device("lo", "772", false);
    add_ip_device("eth0", "1", true);
    add_ip_device("bond0", "1", false);
    add_ip_device("ib0", "32", true);
    const std::string port = "/sys/class/infiniband/mlx5_0/ports/1/";
    write(port + "state", "4: ACTIVE\n");
    write(port + "rate", "200 Gb/sec (4X HDR)\n");
    write(port + "link_layer", "InfiniBand\n");
    const std::vector<NetworkDevice> devices = network_devices(root);
    ASSERT_EQ(devices.size(), 2U);
    EXPECT_EQ(std::tie(devices[0].name, devices[0].megabits, devices[0].numa_node), std::tuple("eth0", 25'000, 1));
    EXPECT_EQ(std::tie(devices[1].name, devices[1].model, devices[1].megabits),
              std::tuple("mlx5_0:1", "InfiniBand", 200'000));

    const Network network(root);
    for (const std::string name : {"lo", "eth0", "bond0", "ib0"})
        write("/sys/class/net/" + name + "/statistics/tx_bytes", "107\n");
    write(port + "counters/port_xmit_data", "1000\n");
    write(port + "counters/port_rcv_data", "10\n");
    const Traffic traffic = network.traffic().value_or(Traffic());
    EXPECT_EQ(std::pair(traffic.sent_bytes, traffic.received_bytes), std::pair(4007UL, 40UL));
}

TEST_F(MadeUpNode, HasNoTrafficWithoutADevice) { EXPECT_FALSE(Network(root).traffic()); }

TEST(Hardware, IsTheSameWithoutHwloc) {
    prepare_hwloc();
    const Hardware full = describe_hardware();
    const Hardware plain = describe_hardware_plainly();
    EXPECT_EQ(std::ssize(plain.cpus), sysconf(_SC_NPROCESSORS_ONLN));
    EXPECT_EQ(plain.cpus.size(), full.cpus.size());
    EXPECT_EQ(plain.parts.at(0).cpus, full.parts.at(0).cpus);
}

}  // namespace
}  // namespace parscope::collector
