// The address space that parscope takes in the process, which counts against the program's limits. All here may be
// called in a signal handler and before any constructor, and keeps `errno`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace parscope::runtime {

// Zeroed pages, or null.
void* map_private(size_t size);
void unmap_private(void* pages, size_t size);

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
