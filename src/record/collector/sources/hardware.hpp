// The node's processors, caches and memories.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace parscope::collector {

// Numbers are the kernel's, but for a core's, which is unique on the node. -1 is unknown.
struct Cpu {
    int64_t number = 0;
    int64_t core = -1;
    int64_t package = -1;
    int64_t numa_node = -1;
    int64_t mhz = 0;
};

// Caches of one level and size are one part.
struct Part {
    std::string kind;  // "processor", "cache" or "memory"
    std::string name;
    std::string model;
    std::string cpus;
    int64_t count = 1;
    int64_t size_bytes = 0;  // of each
    int64_t numa_node = -1;
};

struct Hardware {
    std::vector<Cpu> cpus;
    std::vector<Part> parts;
};

// Through hwloc, or without it from the kernel's files, and then without caches and NUMA nodes. It may take tenths of
// a second.
Hardware describe_hardware();
Hardware describe_hardware_plainly();

// Before that, and before there are other threads.
void prepare_hwloc();

}  // namespace parscope::collector
