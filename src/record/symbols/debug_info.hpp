// Files, lines and inlined functions from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <unordered_map>

#include "record/symbols/debug_unit.hpp"
#include "record/symbols/elf_file.hpp"
#include "record/symbols/readable_name.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {

class DebugInfo {
public:
    struct Place {
        std::vector<Frame> frames;  // empty where the address is not described; a function's name may be empty
        Origin origin;              // of the outermost
    };

    // Reads all that it will ever need of `file`, which must outlive it.
    DebugInfo(const ElfFile& file, uint64_t code_start);

    Place at(uint64_t address);

private:
    using DwarfOwner = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

    struct Function {
        std::string name;
        Origin origin;
    };

    DebugUnit& unit_of(Dwarf_Die die);
    const Function& function_of(Dwarf_Die die);
    std::string qualified_name(Dwarf_Die declaration, bool fortran, int depth);

    uint64_t code_start_;
    std::unique_ptr<ElfFile> shared_file_;
    DwarfOwner shared_dwarf_{nullptr, dwarf_end};
    DwarfOwner dwarf_{nullptr, dwarf_end};
    RangeIndex<Dwarf_Die> roots_;
    std::unordered_map<const Dwarf_CU*, DebugUnit> units_;
    std::unordered_map<const void*, Function> functions_;  // by declaration
};

}  // namespace parscope::symbols
