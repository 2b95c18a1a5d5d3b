// The address space that parscope takes in the process, which counts against the program's limits. All here may be
// called in a signal handler and before any constructor, and keeps `errno`.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace parscope::runtime {

// Zeroed pages, or null.
void* map_private(size_t size);
void unmap_private(void* pages, size_t size);

// A table that most processes never need is mapped at its first use. Null without memory.
template <class Table>
Table* mapped_once(std::atomic<Table*>& table) {
    Table* known = table.load(std::memory_order_acquire);
    if (known != nullptr) return known;
    auto* const made = static_cast<Table*>(map_private(sizeof(Table)));
    if (made == nullptr || table.compare_exchange_strong(known, made)) return made;
    unmap_private(made, sizeof(Table));
    return known;
}

// For pages that were mapped in another way, and stay.
void note_own_mapping(void* pages, size_t size);

struct OwnMapping {
    uintptr_t begin;
    uintptr_t end;
};

// The lowest that ends above the address, the library itself included. Both ends are UINTPTR_MAX if there is none.
OwnMapping own_mapping_from(uintptr_t address);

// Takes present and later ones out of what `mlockall` has locked.
void unlock_own_mappings();

}  // namespace parscope::runtime
