// Finds the calls of BLAS, LAPACK and FFTW as the program and its libraries are loaded.
#include "record/runtime/probe.hpp"

#include "record/channel/hash.hpp"
#include "record/probes/math/algebra.hpp"
#include "record/probes/math/fft.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::math {
namespace {

using runtime::LinkedObject;

constinit runtime::FlatMap<Function*> functions;  // by the hash of the name

template <class Kind, class Symbol>
const Kind* function_named(std::string_view name, const Symbol& symbol) {
    Function** known = functions.insert(channel::mix_text(0, name.data()) | 1);
    if (known == nullptr) return nullptr;
    if (*known == nullptr) {
        void* room = runtime::allocate(sizeof(Kind));
        if (room == nullptr) return nullptr;
        *known = new (room) Kind(name, symbol);
        (*known)->number = functions.size();
    }
    return (*known)->name.text() == name ? static_cast<const Kind*>(*known) : nullptr;
}

bool is_math_library(const LinkedObject& object) {
    if (runtime::is_left_off(schema::Probe::math)) return false;
    for (const std::string_view prefix : vendor_prefixes)
        for (const std::string_view name : {"dgemm", "cblas_dgemm", "dgetrf", "LAPACKE_dgetrf"})
            for (const std::string_view ending : name_endings)
                if (object.find(Spelling{prefix, name, ending}.text())) return true;
    return object.find("fftw_execute") || object.find("fftwf_execute") || object.find("fftwl_execute") ||
           object.find("fftwq_execute");
}

std::optional<Trampoline> trampoline_for(const runtime::Import& import) {
    std::optional<Trampoline> trampoline;
    if (const auto algebra = as_algebra(import.name); algebra && is_algebra_library(import.definer, *algebra)) {
        if (const auto* function = function_named<AlgebraFunction>(import.name, *algebra))
            trampoline = algebra_trampoline(*function, *algebra, import.definer);
    } else if (const auto fft = as_fft(import.name); fft && is_fft_library(import.definer, *fft)) {
        if (const auto* function = function_named<FftFunction>(import.name, *fft))
            trampoline = fft_trampoline(*function);
    }
    if (!trampoline) return std::nullopt;
    note_library(import.definer.range());
    trampoline->detail = import.is_from_library ? 1 : 0;
    return trampoline;
}

PARSCOPE_SYMBOL_PATCHER(
        .is_library = is_math_library,
        .is_wanted = [](std::string_view name) { return as_algebra(name) || as_fft(name); },
        .trampoline_for = trampoline_for);

void end_thread(runtime::Thread& thread) {
    if (thread.math != nullptr) abandon_call(*static_cast<Caller*>(thread.math));
}

void count_missed() { runtime::count_loss(schema::Loss::math_not_counted, runtime::imports_missed(patcher)); }

PARSCOPE_PROBE(.begin_process = forget_series, .begin_thread = take_over, .end_thread = end_thread,
               .end_process = count_missed);

}  // namespace
}  // namespace parscope::math
