// The arguments that the process was started with, for code that runs before any constructor is given them.
#pragma once

// The loader's two ways to them. The first is private. The second points to their number, but is still null in a
// program that has a copy of it, as Node.js has.
extern "C" [[gnu::weak]] char** _dl_argv;
extern "C" void* __libc_stack_end;

namespace parscope::runtime {

// They end with a null, which the environment follows. Null if they cannot be found.
[[gnu::always_inline]] inline char** first_arguments() {
    if (&_dl_argv != nullptr) return _dl_argv;
    return __libc_stack_end != nullptr ? static_cast<char**>(__libc_stack_end) + 1 : nullptr;
}

}  // namespace parscope::runtime
