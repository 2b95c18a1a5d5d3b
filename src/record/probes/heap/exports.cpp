#include "record/probes/heap/exports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "record/runtime/linked_object.hpp"

// The linker defines it.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace parscope::heap {
namespace {

uintptr_t own_base() { return reinterpret_cast<uintptr_t>(&__ehdr_start); }

std::span<const Elf64_Phdr> own_segments() {
    return {reinterpret_cast<const Elf64_Phdr*>(own_base() + __ehdr_start.e_phoff), __ehdr_start.e_phnum};
}

// Not `_DYNAMIC`, which still names the old place once a packager's patchelf has moved the section.
const Elf64_Dyn* dynamic_section() {
    const std::span segments = own_segments();
    return reinterpret_cast<const Elf64_Dyn*>(
        own_base() + std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type)->p_vaddr);
}

// The loader has added the base to these, unless the section is read-only.
template <class T>
T* dynamic_table(Elf64_Sxword tag) {
    for (const Elf64_Dyn* entry = dynamic_section(); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return reinterpret_cast<T*>(entry->d_un.d_ptr + (entry->d_un.d_ptr < own_base() ? own_base() : 0));
    return nullptr;
}

// Through the GNU hash table, whose chains hold hashes with the lowest bit set in the last.
Elf64_Sym* find_export(const runtime::SymbolName& name) {
    const auto* table = dynamic_table<uint32_t>(DT_GNU_HASH);
    if (table == nullptr) return nullptr;
    const std::span buckets(table + 4 + 2 * table[2], table[0]);
    const uint32_t* const chains = buckets.data() + buckets.size() - table[1];
    for (uint32_t number = buckets[name.hash % buckets.size()]; number != 0; number++) {
        Elf64_Sym* const symbol = dynamic_table<Elf64_Sym>(DT_SYMTAB) + number;
        if ((chains[number] | 1) == (name.hash | 1) && name.text == dynamic_table<char>(DT_STRTAB) + symbol->st_name)
            return symbol;
        if ((chains[number] & 1) != 0) break;
    }
    return nullptr;
}

int protection_at(uintptr_t address) {
    for (const Elf64_Phdr& segment : own_segments())
        if (segment.p_type == PT_LOAD && address - own_base() - segment.p_vaddr < segment.p_memsz)
            return PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    return PROT_READ;
}

}  // namespace

void withdraw_exports(std::span<const char* const> names) {
    const auto table = reinterpret_cast<uintptr_t>(dynamic_table<Elf64_Sym>(DT_SYMTAB));
    uintptr_t end = 0;
    for (const char* name : names)
        end = std::max(end, reinterpret_cast<uintptr_t>(find_export(name)) + sizeof(Elf64_Sym));
    const uintptr_t page = table & -static_cast<uintptr_t>(getpagesize());
    const int protection = protection_at(table);
    if (end <= table || mprotect(reinterpret_cast<void*>(page), end - page, protection | PROT_WRITE) != 0) return;
    for (const char* name : names) {
        if (Elf64_Sym* symbol = find_export(name)) {
            symbol->st_value = 0;
            symbol->st_shndx = SHN_UNDEF;
        }
    }
    mprotect(reinterpret_cast<void*>(page), end - page, protection);
}

}  // namespace parscope::heap
