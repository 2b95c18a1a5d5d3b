#include "record/runtime/code_patching.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "record/runtime/guards.hpp"

namespace parscope::runtime {

// The pages stay executable, since another thread may be running other code in them.
bool exchange_code(void* code, Instructions& instructions) {
    const KeepErrno keep;
    char* const begin = static_cast<char*>(code);
    char* const end = begin + sizeof instructions;
    char* const page = begin - reinterpret_cast<uintptr_t>(begin) % getpagesize();
    if (mprotect(page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
    std::swap_ranges(begin, end, reinterpret_cast<char*>(instructions.data()));
    __builtin___clear_cache(begin, end);
    mprotect(page, end - page, PROT_READ | PROT_EXEC);
    return true;
}

}  // namespace parscope::runtime
