// An index of one DWARF compilation unit. libdw's own scope queries walk the whole unit for every address.
#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "record/symbols/range_index.hpp"

namespace parscope::symbols {

// Adds the addresses of the code that `die` describes. A linker moves what it discards to below `code_start`.
template <typename Value>
void add_ranges(Dwarf_Die& die, uint64_t code_start, const Value& value, std::vector<Range<Value>>& ranges) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;)
        if (start >= code_start && start < end) ranges.push_back({start, end, value});
}

class DebugUnit {
public:
    DebugUnit(Dwarf_Die root, uint64_t code_start);

    // The inlined calls that hold `address`, innermost first, and then the function.
    std::vector<Dwarf_Die> functions_at(uint64_t address) const;

    // The namespaces, classes, modules and functions around the declaration `die`, innermost first.
    std::vector<Dwarf_Die> scopes_around(const Dwarf_Die& die) const;

    // A path from this unit's line table, joined to the compilation directory. Empty for null.
    const std::string& full_path(const char* path);

    // The name of the Fortran main program, if it is in this unit.
    std::string_view program() const { return program_; }

private:
    struct Scope {
        Dwarf_Die die;
        int32_t parent;  // -1 at the top of the unit
    };

    void add_children(Dwarf_Die& die, int32_t parent, int depth, std::vector<Range<int32_t>>& code);

    uint64_t code_start_;
    std::string_view directory_;
    std::string_view program_;
    std::vector<Scope> scopes_;  // in the order of the file
    RangeIndex<int32_t> code_;
    std::unordered_map<const char*, std::string> paths_;
};

}  // namespace parscope::symbols
