// Calls of BLAS and LAPACK, in Fortran and in C.
#pragma once

#include <cstring>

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

    // It is of BLAS, and all that is read is a few integers.
    static constexpr size_t max_sizes = 3;
    bool has_only_sizes = false;
};

// What is learnt about a trampoline's target: the first three at its first call.
enum Convention : uint8_t { is_learnt = 1, has_wide_integers = 2, has_result_first = 4, calls_others = 8 };

// The first 32 bits of a wider integer are its lowest, so the narrow reading is right for all but huge vectors.
template <bool by_reference>
[[gnu::always_inline]] inline int64_t integer_in(Word argument, bool is_wide) {
    if constexpr (by_reference) {
        int32_t narrow = 0;
        int64_t wide = 0;
        is_wide ? memcpy(&wide, reinterpret_cast<const void*>(argument), sizeof wide)
                : memcpy(&narrow, reinterpret_cast<const void*>(argument), sizeof narrow);
        return is_wide ? wide : narrow;
    }
    return is_wide ? static_cast<int64_t>(argument) : static_cast<int32_t>(argument);
}

// Whether it has enough of BLAS or LAPACK, spelled as `symbol` is, to be taken for one.
bool is_algebra_library(const runtime::LinkedObject& object, const AlgebraSymbol& symbol);

// All but `target` and `detail`.
Trampoline algebra_trampoline(const AlgebraFunction& function, const AlgebraSymbol& symbol,
                              const runtime::LinkedObject& definer);

}  // namespace parscope::math
