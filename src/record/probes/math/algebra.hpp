// Calls of BLAS and LAPACK, in Fortran and in C.
#pragma once

#include "record/probes/math/call.hpp"
#include "record/runtime/linked_object.hpp"

namespace parscope::math {

struct AlgebraFunction : Function {
    AlgebraFunction(std::string_view symbol_name, const AlgebraSymbol& symbol);

    const Routine& routine;
    Interface interface;
    double factor;
    bool returns_complex;

    // The arguments that are read: each one's letter in the routine's list, and its place among those that are not
    // passed as floating-point numbers.
    struct Read {
        char letter;
        uint8_t place;
    };
    Read reads[10] = {};
    uint8_t read_count = 0;
};

// Whether it has enough of BLAS or LAPACK, spelled as `symbol` is, to be taken for one.
bool is_algebra_library(const runtime::LinkedObject& object, const AlgebraSymbol& symbol);

// All but `target` and `detail`.
Trampoline algebra_trampoline(const AlgebraFunction& function, const AlgebraSymbol& symbol,
                              const runtime::LinkedObject& definer);

}  // namespace parscope::math
