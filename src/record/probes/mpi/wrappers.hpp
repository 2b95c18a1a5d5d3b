// Gives each definition of an MPI function a wrapper of its own, as its library is loaded. Those of the first MPI are
// compiled entry points. Other tools' and further MPIs' are trampolines, which take a few nanoseconds longer.
#pragma once

#include "record/probes/mpi/library.hpp"
#include "record/runtime/trampoline.hpp"

namespace parscope::mpi {

// What a wrapper stands for.
struct Callee {
    uint32_t number;  // of the wrapper; an entry point's is its `EntryPoint`
    EntryPoint entry;
    void* next;
    Library& library;
};

inline constexpr uint32_t entry_count = entry_of(Id::count, false);
inline constexpr uint32_t max_wrappers = entry_count + runtime::max_trampolines;

Callee callee_of(EntryPoint entry_point);

// In entry_points.cpp.
void* entry_point_for(EntryPoint entry);

}  // namespace parscope::mpi
