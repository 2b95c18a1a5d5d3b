// The code that a compiler in the process has registered by GDB's JIT interface. Nothing tells when it comes and goes,
// so the compiler's list is read when an address is in no module. All but the first function may be called in a signal
// handler.
#pragma once

#include <atomic>

#include "record/runtime/unwind/placement.hpp"

namespace parscope::runtime {

// `data` holds a compiler's list, or may. Its symbol is often hidden, so it is found by what it holds.
void watch_for_registered_code(Range data);

// One section of code. Another that takes its addresses later has another number.
struct RegisteredCode {
    Range object;
    Range symbols;
    Range frames;  // `.eh_frame`, where it was loaded
    uintptr_t base;
    uintptr_t symbol_base;
    uintptr_t entry;
    uint64_t fingerprint;
    uint32_t first;  // the number of the object's first section of code
    uint16_t section;
    uint8_t list;
    bool replaces;  // it has the addresses of earlier code

    std::atomic<bool> is_replaced;
    std::atomic<uint64_t> seen_in;  // the state of its list when it was last found to be there
    std::atomic<Nanoseconds> seen_at;

    // For those who tell the collector, by the generation of the shared memory.
    std::atomic<uint32_t> shared_in;
    std::atomic<uint64_t> copy;
};

// For an address in no module. It is empty unless the code is registered.
Placement registered_placement_of(uintptr_t address);

// By a number in a `CodeAddress`.
RegisteredCode* registered_code(uint32_t number);

// Empty if no symbol holds the address.
Range registered_function_at(const Placement& placement, uintptr_t address);

}  // namespace parscope::runtime
