// A binary's symbols by address, with one name chosen among aliases.
#pragma once

#include <cstring>

#include "record/symbols/elf_file.hpp"
#include "record/symbols/function_bounds.hpp"
#include "record/symbols/range_index.hpp"

namespace parscope::symbols {

// The names have no version suffix, and point into the file's memory.
using SymbolTable = RangeIndex<std::string_view>;

// `table` is the .symtab or .dynsym of `file`. A symbol without a size gets one from `bounds` and its neighbours.
SymbolTable read_symbol_table(const ElfFile& file, const Section& table, const FunctionBounds& bounds);

// The same for its variables.
SymbolTable read_data_symbols(const ElfFile& file, const Section& table);

// Those that have a name, which is given without its version.
void for_each_symbol(const ElfFile& file, const Section& table, auto visit) {
    Elf_Data* data = elf_getdata(table.handle, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; i++) {
        const char* text = elf_strptr(file.elf(), table.header.sh_link, symbol.st_name);
        const std::string_view name(text, text == nullptr ? 0 : strcspn(text, "@"));
        if (!name.empty()) visit(symbol, name);
    }
}

}  // namespace parscope::symbols
