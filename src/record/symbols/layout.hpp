// Where a program's functions lie, for a reader of another tool's addresses.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace parscope::symbols {

struct Layout {
    struct Function {
        uint64_t start = 0;
        uint64_t end = 0;  // the start of the next, or the end of the section
        std::string symbol;
    };

    size_t address_size = 8;
    std::endian order = std::endian::little;
    bool is_relocatable = false;  // position-independent, or a library
    bool is_x86 = false;

    bool has_symbols = false;         // it is not stripped, or has a separate debug file
    std::vector<Function> functions;  // by address. A section of stubs is one, without a symbol
    std::optional<uint64_t> etext;    // the linker's symbol for the end of the code
    bool calls_monstartup = false;    // it may choose for itself what gprof's histogram covers
};

// Nothing unless `path` is an ELF program or library, and parscope was built with elfutils.
std::optional<Layout> layout_of(const std::string& path);

// Whether an instruction that may be a call of x86 ends at each of `addresses`.
bool follow_calls(const std::string& path, const std::vector<uint64_t>& addresses);

}  // namespace parscope::symbols
