// The file that a program compiled with -pg leaves, as glibc's <sys/gmon_out.h> describes it.
#pragma once

#include "import/binary_file.hpp"

namespace parscope::importing {

inline constexpr uint64_t largest_gmon_file = uint64_t{1} << 30;

struct GmonFile {
    struct Bin {
        uint32_t number = 0;
        uint32_t ticks = 0;
    };

    struct Histogram {
        uint64_t low = 0;
        uint64_t high = 0;
        uint32_t size = 0;
        std::vector<Bin> bins;  // those with ticks
    };

    struct Arc {
        uint64_t from = 0;  // near the call
        uint64_t to = 0;    // behind the callee's call of mcount
        uint64_t calls = 0;
    };

    std::vector<Histogram> histograms;
    uint32_t ticks_per_second = 0;
    std::vector<Arc> arcs;
    uint64_t basic_blocks = 0;
};

bool is_gmon_file(const Input& input);

// The file does not say how wide its addresses are, nor their byte order.
GmonFile read_gmon_file(const Input& input, size_t address_size, std::endian order);

}  // namespace parscope::importing
