// For functions of libc that the preloaded library stands in front of.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

#include "record/runtime/own_stack.hpp"

#define PARSCOPE_EXPORT extern "C" [[gnu::visibility("default")]]

namespace parscope::runtime {

template <auto function>
[[gnu::visibility("hidden")]] constinit inline std::atomic<void*> next_definition{nullptr};

template <auto function>
auto find_next(const char* name) {
    void* found = next_definition<function>.load(std::memory_order_relaxed);
    if (found == nullptr) [[unlikely]] {
        on_own_stack([name] { next_definition<function>.store(dlsym(RTLD_NEXT, name), std::memory_order_relaxed); });
        found = next_definition<function>.load(std::memory_order_relaxed);
    }
    return reinterpret_cast<decltype(function)>(found);
}

// For functions whose arguments each take one register, and so travel as words, untouched.
using WordFunction = uintptr_t (*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

// Stands for one that no library defines.
uintptr_t missing_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

}  // namespace parscope::runtime

// The definition that the program would have called. Its first use must not be in a signal handler.
#define PARSCOPE_NEXT(function) ::parscope::runtime::find_next<&::function>(#function)
