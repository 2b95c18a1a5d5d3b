// Leads the calls of a function elsewhere by overwriting its first instructions. It is for a function that is linked
// into its callers, which symbol_patching.hpp cannot reach. The function cannot be called until they have been put
// back.
#pragma once

#include "record/runtime/arch/arch.hpp"

namespace parscope::runtime {

using Instructions = decltype(arch::jump_to(0));

// Swaps them with those at `code`, so a second call undoes the first. False if the system lets no code be changed.
bool exchange_code(void* code, Instructions& instructions);

}  // namespace parscope::runtime
