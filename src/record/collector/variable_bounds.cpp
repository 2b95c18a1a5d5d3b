#include "record/collector/variable_bounds.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>
#include <vector>

#include "error/descriptor.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/mapping.hpp"

namespace parscope::collector {
namespace {

template <class T>
bool read_at(int file, uint64_t offset, T& content) {
    return pread(file, &content, sizeof content, static_cast<off_t>(offset)) == sizeof content;
}

// The full table, or in a stripped file the loader's.
Elf64_Shdr symbol_section(int file) {
    Elf64_Ehdr header{};
    Elf64_Shdr found{};
    if (!read_at(file, 0, header)) return found;
    for (uint32_t i = 0; i < header.e_shnum && found.sh_type != SHT_SYMTAB; i++) {
        Elf64_Shdr section{};
        if (!read_at(file, header.e_shoff + i * sizeof section, section)) break;
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) found = section;
    }
    return found;
}

channel::VariableBounds bounds_in(int file, uint64_t address) {
    channel::VariableBounds bounds;
    const Elf64_Shdr table = symbol_section(file);
    std::vector<Elf64_Sym> symbols(4096);
    const size_t batch = std::span(symbols).size_bytes();
    for (uint64_t done = 0; done < table.sh_size; done += batch) {
        const ssize_t size = pread(file, symbols.data(), std::min(batch, table.sh_size - done),
                                   static_cast<off_t>(table.sh_offset + done));
        if (size <= 0) break;
        for (const Elf64_Sym& symbol : std::span(symbols).first(size / sizeof(Elf64_Sym))) {
            if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF) continue;
            for (const uint64_t edge : {symbol.st_value, symbol.st_value + symbol.st_size}) {
                if (edge <= address) bounds.begin = std::max(bounds.begin, edge);
                if (edge > address) bounds.end = std::min(bounds.end, edge);
            }
        }
    }
    return bounds;
}

}  // namespace

std::optional<channel::VariableBounds> variable_bounds(int pid, const channel::LinkedFile& file, uint64_t address) {
    const std::string path = text_in(file.path);
    for (const std::string& place : {fmt::format("/proc/{}/root/{}", pid, path), path}) {
        const Descriptor opened(open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        struct stat status {};
        if (opened && fstat(*opened, &status) == 0 && clock::nanoseconds(status.st_mtim) == file.modified_ns)
            return bounds_in(*opened, address);
    }
    return std::nullopt;
}

}  // namespace parscope::collector
