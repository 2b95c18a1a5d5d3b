// GDB's JIT interface, by which a compiler inside a process describes the code that it has made. The process keeps a
// list of ELF objects in its memory, whose section headers have the addresses at which the sections were loaded.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace parscope::generated {

inline constexpr const char* list_symbol = "__jit_debug_descriptor";
inline constexpr uint32_t max_objects = 1 << 16;
inline constexpr uint64_t max_object_size = 16 << 20;

struct List {
    uint32_t version;  // 1
    uint32_t last_action;
    uintptr_t last_changed;
    uintptr_t first;
};

struct Entry {
    uintptr_t next;
    uintptr_t previous;
    uintptr_t object;
    uint64_t size;

    bool holds(const Elf64_Shdr& section) const {
        return section.sh_offset <= size && section.sh_size <= size - section.sh_offset;
    }
};

inline bool is_loaded_code(const Elf64_Shdr& section) {
    return (section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_addr != 0 && section.sh_size != 0 &&
           section.sh_size < UINT32_MAX / 2;
}

// In these, `copy(to, address, size)` reads the process's memory, and says whether it could.
template <class Copy>
bool read_header(const Entry& entry, Copy copy, Elf64_Ehdr& header) {
    return entry.size >= sizeof header && copy(&header, entry.object, sizeof header) &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           entry.holds({.sh_offset = header.e_shoff, .sh_size = header.e_shnum * sizeof(Elf64_Shdr)});
}

// Calls `visit(place, item)` for an array in the process.
template <class Item, class Copy, class Visit>
bool for_each_item(uintptr_t array, size_t count, Copy copy, Visit visit) {
    constexpr size_t batch = 2048 / sizeof(Item);
    Item items[batch];
    for (size_t first = 0; first < count; first += batch) {
        const size_t taken = std::min(batch, count - first);
        if (!copy(items, array + first * sizeof(Item), taken * sizeof(Item))) return false;
        for (size_t i = 0; i < taken; i++) visit(first + i, items[i]);
    }
    return true;
}

template <class Copy, class Visit>
bool for_each_section(const Entry& entry, const Elf64_Ehdr& header, Copy copy, Visit visit) {
    return for_each_item<Elf64_Shdr>(entry.object + header.e_shoff, header.e_shnum, copy, visit);
}

}  // namespace parscope::generated
