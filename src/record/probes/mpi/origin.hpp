// Whose code made a call: the program's, a language binding's, or MPI's own.
#pragma once

#include "record/probes/mpi/function.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::mpi {

enum class Origin : uint8_t {
    unknown,
    program,
    binding,   // Fortran's, C++'s or Java's, or a layer that translates handles, between the program and MPI
    library,   // MPI, its plug-ins, or another tool
    parscope,  // seen as the caller when the library ends a function with a jump
};

inline uint16_t module_of(channel::CodeAddress address) { return address >> runtime::module_shift; }
inline uint16_t module_of(const void* address) {
    return module_of(runtime::locate_code(reinterpret_cast<Word>(address)));
}

Origin origin_of(channel::CodeAddress caller);

// Whether a binding calls `id` only to prepare or tidy up after the function that the program called. `outermost`
// lies in the binding's function that the program called.
bool is_helper_call(Id id, channel::CodeAddress outermost);

}  // namespace parscope::mpi
