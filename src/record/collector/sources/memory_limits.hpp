// The limits on memory that processes share, and how near to them they are: the node's, and their control groups'.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace parscope::collector {

struct MemoryUse {
    std::string cgroup;  // empty for the node
    uint64_t limit = 0;
    uint64_t used = 0;   // without the cached files that the kernel would drop
    uint64_t kills = 0;  // in a cgroup, since it was added
};

class MemoryLimits {
public:
    // `root` comes before each path.
    explicit MemoryLimits(std::string root = "");

    // Adds each group that sets a limit below the node's memory, for a process with this /proc/PID/cgroup.
    void add_those_of(const std::string& memberships);

    std::vector<MemoryUse> read() const;

private:
    struct Hierarchy {
        std::string top;  // the group that is mounted
        std::string folder;
        bool is_unified;
    };
    struct Group {
        std::string folder;
        bool is_unified;
        uint64_t earlier_kills = 0;

        MemoryUse read(const std::string& name) const;
    };

    void add(const Hierarchy& hierarchy, std::string name);

    std::string root_;
    uint64_t node_bytes_;
    std::vector<Hierarchy> hierarchies_;
    std::set<std::string> looked_at_;
    std::map<std::string, Group> groups_;
};

}  // namespace parscope::collector
