// Which compilers made a binary, as far as it tells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parscope::symbols {

struct Compiler {
    std::string name;     // "GNU Fortran2008"
    std::string version;  // "12.2.0"
    std::string flags;    // only those that bear on speed, since others may hold anything
    auto operator<=>(const Compiler&) const = default;
};

// From its debug information, and else from its comments. Empty for a file that is missing or no binary.
std::vector<Compiler> compilers_of(const std::string& path);

// From a comment, or from DW_AT_producer.
Compiler parse_compiler(std::string_view producer);

}  // namespace parscope::symbols
