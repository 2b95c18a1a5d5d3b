// Where each function starts and ends according to .eh_frame, which stripping leaves in place.
#pragma once

#include <variant>

#include "record/symbols/elf_file.hpp"
#include "record/symbols/range_index.hpp"

namespace parscope::symbols {

using FunctionBounds = RangeIndex<std::monostate>;

FunctionBounds read_function_bounds(const ElfFile& file);

}  // namespace parscope::symbols
