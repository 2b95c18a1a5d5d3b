// The node's file systems, and how Lustre lays out a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace parscope::collector {

struct Mount {
    std::string path;
    std::string type;
    std::string source;
    std::string top;      // the folder of the file system that is mounted
    std::string options;  // of the file system
};

// From the text of /proc/self/mountinfo.
std::vector<Mount> parse_mounts(const std::string& text);

// Null if none holds the path.
const Mount* mount_of(const std::vector<Mount>& mounts, std::string_view path);

struct Stripes {
    uint32_t count = 0;
    uint32_t bytes = 0;
    bool operator==(const Stripes&) const = default;
};

// From the attribute `lustre.lov`. Of a progressive layout, the widest part that is in use.
std::optional<Stripes> parse_stripes(std::string_view attribute);

}  // namespace parscope::collector
