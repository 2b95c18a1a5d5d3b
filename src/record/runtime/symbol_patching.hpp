// Leads the calls of a library's functions through wrappers, without exporting their names.
//
// An exported `MPI_Allreduce_c` would be found by a program that only looks for one, would stand in front of a
// program's own function of that name, and could not tell which of two loaded libraries its caller meant. So the loader
// chooses every definition as it would without parscope. As a library is about to be initialised, its own symbols are
// made to lead to wrappers of its own functions, for `dlsym` and for all that is bound later. What the loader has bound
// already is changed to match.
#pragma once

#include <optional>

#include "record/runtime/linked_object.hpp"
#include "record/runtime/trampoline.hpp"

namespace parscope::runtime {

struct Import {
    std::string_view name;  // a zero follows it
    const LinkedObject& definer;
    bool is_from_library;  // the object that imports it is such a library too
    uint32_t load = 0;     // of the definer, from 1, where it is not from a library. One that comes again has another
};

// These are called with the loader's list locked, perhaps before any constructor.
struct alignas(32) SymbolPatcher {
    bool (*is_library)(const LinkedObject&);  // of the kind whose functions are wanted
    bool (*is_wanted)(std::string_view name);

    // One of these two is given. The first says all but the target, and is asked apart for the calls from within such
    // libraries. The second gives one wrapper for all callers, or the target to leave it alone.
    std::optional<Trampoline> (*trampoline_for)(const Import&);
    void* (*wrapper_for)(const Import&, void* target);
};

#define PARSCOPE_SYMBOL_PATCHER(...)                                                                        \
    [[gnu::used, gnu::section("parscope_patchers")]] constinit ::parscope::runtime::SymbolPatcher patcher { \
        __VA_ARGS__                                                                                         \
    }

// How many functions and imports were wanted and could not be changed.
uint32_t imports_missed(const SymbolPatcher& patcher);

}  // namespace parscope::runtime
