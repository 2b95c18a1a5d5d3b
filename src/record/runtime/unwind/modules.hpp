// The loaded program and libraries, found by address. All but `forget_unloaded_modules` may be called in a signal
// handler: they take no lock, allocate nothing, open no descriptor and keep `errno`.
#pragma once

#include <cstdint>
#include <string_view>

#include "schema/units.hpp"

namespace parscope::runtime {

inline constexpr uint32_t max_modules = 4096;

// A file of code. One that is loaded again, anywhere, stays the same module. Never changed or freed once returned.
struct Module {
    uint32_t id;       // from 1, below `max_modules`
    const char* path;  // absolute where that can be known; "[vdso]" for the kernel's
    uint8_t build_id[32];
    uint32_t build_id_size;
    uint64_t file_size;  // these two identify a file that has no build ID
    Nanoseconds modified_ns;
};

// An address that means the same after its library has moved or gone: the module's id in the top 16 bits, and below
// them the address as linked. Module 0 is code in no file, and the last is `channel::registered_module`.
using CodeAddress = uint64_t;
inline constexpr int module_shift = 48;

// Looks up what the loader offers. Call it once, outside a handler, before anything else here.
void prepare_modules();

CodeAddress locate_code(uintptr_t address);

// Null for an id that `locate_code` has not given out.
const Module* module_by_id(uint32_t id);

// The last part of its path. Empty for such an id.
std::string_view file_name_of_module(uint32_t id);

// Call it after `dlclose`. Returns whether a library that had been located is gone.
bool forget_unloaded_modules();

}  // namespace parscope::runtime
