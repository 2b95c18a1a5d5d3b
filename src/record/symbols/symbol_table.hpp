// A binary's symbols by address, with one name chosen among aliases.
#pragma once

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

}  // namespace parscope::symbols
