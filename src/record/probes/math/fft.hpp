// Calls of FFTW. A transform's size is known from the call that planned it.
#pragma once

#include "record/probes/math/call.hpp"
#include "record/runtime/linked_object.hpp"

namespace parscope::math {

struct FftFunction : Function {
    FftFunction(std::string_view symbol_name, const FftSymbol& meaning);

    FftSymbol symbol;  // without its parts of the name
};

// FFTW 2 has some of the same names.
bool is_fft_library(const runtime::LinkedObject& object, const FftSymbol& symbol);

// All but `target` and `detail`.
Trampoline fft_trampoline(const FftFunction& function);

}  // namespace parscope::math
