// What a process and its collector agree on about its perf map, the file in which a runtime names the code that it has
// made. Each line is a start and a size in hexadecimal, and a name.
#pragma once

#include <algorithm>
#include <cstdint>

namespace parscope::generated {

// For the process's id as the process sees it.
struct MapPath {
    explicit MapPath(uint32_t pid) {
        char* end = std::find(text, text + sizeof text, '\0');
        for (uint32_t rest = pid; rest != 0; rest /= 10) end++;
        std::copy_n(".map", sizeof ".map", end);
        for (; pid != 0; pid /= 10) *--end = static_cast<char>('0' + pid % 10);
    }

    char text[32] = "/tmp/perf-";
};

// Where a map once ended. If it still has the same bytes before that, it has only been added to since.
struct MapEnd {
    uint64_t size = 0;
    uint64_t hash = 0;

    bool operator==(const MapEnd&) const = default;
};

// `read(to, offset, bytes)` returns how many it has read.
template <class Read>
MapEnd map_end(uint64_t size, Read read) {
    char tail[256];
    const size_t bytes = std::min<uint64_t>(size, sizeof tail);
    if (read(tail, size - bytes, bytes) != static_cast<long>(bytes)) return {};
    MapEnd end{size};
    for (size_t i = 0; i < bytes; i++) end.hash = (end.hash ^ static_cast<unsigned char>(tail[i])) * 0x100000001b3;
    return end;
}

}  // namespace parscope::generated
