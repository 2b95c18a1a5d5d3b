// Reads a process's perf map as it grows. A runtime never takes a line back, and names freed addresses again.
#pragma once

#include <optional>
#include <unordered_map>

#include "error/descriptor.hpp"
#include "record/generated/perf_map.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {

class PerfMap {
public:
    // Up to `stale`, the file is an earlier process's, unless it is written anew.
    explicit PerfMap(generated::MapEnd stale = {}) : end_(stale) {}

    // Whether there are new lines. Anyone can write in /tmp, so only the user's own file is read. One that has been
    // read before may be gone from `path` by now.
    bool read(const std::string& path, bool may_be_link = false);

    // What was at the address when the map had `size` bytes, or else the first that was put there later.
    std::optional<Frame> at(uint64_t address, uint64_t size = UINT64_MAX) const;

private:
    struct Line {
        uint64_t start;
        uint64_t name_offset;
        uint32_t size;
        uint32_t name_size;
    };

    generated::MapEnd end_at(uint64_t size) const;
    void add_line(std::string_view line, uint64_t offset);
    void forget_lines();

    Descriptor file_;
    generated::MapEnd end_;
    std::unordered_map<uint64_t, std::vector<Line>> by_page_;  // in the order of the file
    size_t lines_ = 0;
};

}  // namespace parscope::symbols
