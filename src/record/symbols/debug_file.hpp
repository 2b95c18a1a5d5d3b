// Finds the separate files that hold a binary's debug information, on local disks.
#pragma once

#include <elfutils/libdw.h>

#include "record/symbols/elf_file.hpp"

namespace parscope::symbols {

bool has_debug_info(const ElfFile& file);

// By build ID, else by debug link. `path` is where the process found `binary`. Null if no file provably belongs to it.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path);

std::unique_ptr<ElfFile> find_by_build_id(std::string_view build_id);

// The file into which dwz moved what `dwarf`, read from `file`, has in common with others.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, Dwarf* dwarf);

}  // namespace parscope::symbols
