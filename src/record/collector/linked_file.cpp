#include "record/collector/linked_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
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

template <class Visit>
void for_each_symbol(int file, const Elf64_Shdr& table, Visit visit) {
    std::vector<Elf64_Sym> symbols(4096);
    const size_t batch = std::span(symbols).size_bytes();
    for (uint64_t done = 0; done < table.sh_size; done += batch) {
        const ssize_t size = pread(file, symbols.data(), std::min(batch, table.sh_size - done),
                                   static_cast<off_t>(table.sh_offset + done));
        if (size <= 0) break;
        for (const Elf64_Sym& symbol : std::span(symbols).first(size / sizeof(Elf64_Sym)))
            if (symbol.st_shndx != SHN_UNDEF) visit(symbol);
    }
}

// None if the file is gone or rebuilt.
Descriptor open_linked(int pid, const channel::LinkedFile& file) {
    const std::string path = text_in(file.path);
    for (const std::string& place : {fmt::format("/proc/{}/root/{}", pid, path), path}) {
        Descriptor opened(open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        struct stat status {};
        if (opened && fstat(*opened, &status) == 0 && clock::nanoseconds(status.st_mtim) == file.modified_ns)
            return opened;
    }
    return Descriptor(-1);
}

// Such as Kokkos::Tools::Experimental::set_push_region_callback. A dot marks a part that the compiler has split off.
bool is_kokkos_setter(std::string_view name) {
    for (const std::string_view space : {"_ZN6Kokkos5Tools12Experimental", "_ZN6Kokkos9Profiling12Experimental"}) {
        if (!name.starts_with(space)) continue;
        name.remove_prefix(std::min(name.find_first_not_of("0123456789", space.size()), name.size()));
        return name.starts_with("set_") && name.find("_callback") != name.npos && name.find('.') == name.npos;
    }
    return false;
}

// The names of a program full of templates take hundreds of megabytes, so they are read piece by piece.
std::vector<uint64_t> kokkos_in(int file) {
    constexpr size_t piece = size_t{1} << 20;
    constexpr size_t overlap = 256;
    constexpr std::string_view common_start = "_ZN6Kokkos";
    const Elf64_Shdr table = symbol_section(file);
    Elf64_Ehdr header{};
    Elf64_Shdr names{};
    if (!read_at(file, 0, header) || !read_at(file, header.e_shoff + table.sh_link * sizeof names, names)) return {};
    std::map<uint64_t, size_t> wanted;  // by the name's offset
    std::set<uint64_t> names_of_setters;
    std::string text(piece + overlap + 1, '\0');
    for (uint64_t done = 0; done < names.sh_size; done += piece) {
        const ssize_t size = pread(file, text.data(), std::min(piece + overlap, names.sh_size - done),
                                   static_cast<off_t>(names.sh_offset + done));
        if (size <= 0) break;
        text[size] = '\0';
        const std::string_view read(text.data(), size);
        for (size_t at = read.find(common_start); at < piece; at = read.find(common_start, at + 1)) {
            if (is_kokkos_setter(&text[at])) names_of_setters.insert(done + at);
            for (size_t i = 0; i < std::size(channel::kokkos_functions); i++)
                if (strcmp(&text[at], channel::kokkos_functions[i]) == 0) wanted[done + at] = i;
        }
    }
    std::vector<uint64_t> found(std::size(channel::kokkos_functions));
    std::map<uint64_t, bool> setters;  // by address, whether each has room
    for_each_symbol(file, table, [&](const Elf64_Sym& symbol) {
        if (const auto name = wanted.find(symbol.st_name); name != wanted.end()) found[name->second] = symbol.st_value;
        if (names_of_setters.contains(symbol.st_name)) setters[symbol.st_value] = true;
    });
    for_each_symbol(file, table, [&](const Elf64_Sym& symbol) {
        auto before = setters.lower_bound(symbol.st_value);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || before == setters.begin()) return;
        if (symbol.st_value - (--before)->first < channel::kokkos_setter_room) before->second = false;
    });
    for (const auto& [address, has_room] : setters) found.push_back(has_room ? address : 0);
    return found;
}

}  // namespace

std::optional<channel::VariableBounds> variable_bounds(int pid, const channel::LinkedFile& file, uint64_t address) {
    const Descriptor opened = open_linked(pid, file);
    if (!opened) return std::nullopt;
    channel::VariableBounds bounds;
    for_each_symbol(*opened, symbol_section(*opened), [&](const Elf64_Sym& symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT) return;
        for (const uint64_t edge : {symbol.st_value, symbol.st_value + symbol.st_size}) {
            if (edge <= address) bounds.begin = std::max(bounds.begin, edge);
            if (edge > address) bounds.end = std::min(bounds.end, edge);
        }
    });
    return bounds;
}

// All the ranks of a node ask at once.
std::vector<uint64_t> find_kokkos(int pid, const channel::LinkedFile& file) {
    static std::mutex lock;
    static std::map<std::pair<std::string, Nanoseconds>, std::vector<uint64_t>> known;
    const Descriptor opened = open_linked(pid, file);
    if (!opened) return {};
    const std::lock_guard locked(lock);
    const auto [found, is_new] = known.try_emplace({text_in(file.path), file.modified_ns});
    if (is_new) found->second = kokkos_in(*opened);
    return found->second;
}

}  // namespace parscope::collector
