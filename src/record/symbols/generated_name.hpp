// The names that Numba, Julia and the writers of perf maps give their code, as its author wrote them.
#pragma once

#include <optional>

#include "record/symbols/symbols.hpp"

namespace parscope::symbols {

// "kernels.solve", of a function or of one of its wrappers. Nothing for a symbol that is not Numba's.
std::optional<std::string> numba_name(std::string_view symbol);

// Whether that name is of the body of a `prange`. It has only a number.
bool is_parallel_loop(std::string_view name);

// Likewise "relax!". A C function may have such a symbol, so it is only for code that may be Julia's.
std::optional<std::string> julia_name(std::string_view symbol);

// Every operator is a function of Julia's Base. Those that were inlined are left out, and so are macros.
void keep_julias_own_frames(std::vector<Frame>& frames);

Frame frame_in_perf_map(std::string_view name);

}  // namespace parscope::symbols
