// Addresses that stand in for functions, and lead their calls through a handler. The handler sees the arguments as the
// machine passes them, so it needs no prototype. Exceptions and unwinders pass through.
#pragma once

#include <cstddef>
#include <cstdint>

#include "record/runtime/arch/arch.hpp"

namespace parscope::runtime {

using Word = uint64_t;

// A call's arguments, and once it has been passed on, its results.
struct Arguments {
    static constexpr size_t in_registers = arch::argument_registers;

    // Among those that are integers or pointers.
    Word operator[](size_t place) const { return place < in_registers ? integers[place] : stack[place - in_registers]; }
    Word result() const { return integers[0]; }

    uintptr_t return_address() const {
        return arch::has_link_register ? reinterpret_cast<const Word*>(this)[-1] : stack[-1];
    }

    Word integers[8];
    Word special;  // how many vectors there are, or where a large result goes
    const Word* stack;
    alignas(16) Word vectors[8][2];
};

struct Trampoline {
    void (*handle)(Trampoline&, Arguments&) = nullptr;
    void* target = nullptr;

    // The handler's own.
    const void* about = nullptr;
    void* aid = nullptr;
    uint64_t detail = 0;

    bool operator==(const Trampoline&) const = default;
};

// A quicker way for some calls of a function that has at most two floating-point arguments. Where `takes` says true,
// the call jumps straight to the target, and the handler never sees it.
struct Shortcut {
    // Where `takes` finds an argument, among those that are integers or pointers.
    static constexpr uint8_t word_of(size_t place) { return place < Arguments::in_registers ? place : place + 1; }

    bool (*takes)(const Shortcut&, const Word* words) = nullptr;

    // Its own. They must never change, since another thread may be reading them.
    uint64_t key = 0;
    uint8_t words[7] = {};
    bool detail = false;
};

void set_shortcut(const Trampoline& trampoline, const Shortcut& shortcut);
bool has_shortcut(const Trampoline& trampoline);

inline constexpr size_t max_trampolines = 12288;

// The same for equal trampolines. Null when there is no room for another. Not for a signal handler.
void* address_for(const Trampoline& trampoline);

bool is_trampoline_address(const void* address);
const Trampoline& trampoline_at(const void* address);

// Whether a function that returns here was called by `pass_on`.
bool returns_to_trampoline(uintptr_t return_address);

// Below `max_trampolines`.
uint32_t number_of(const Trampoline& trampoline);

extern "C" [[gnu::visibility("hidden")]] void parscope_call(Arguments& arguments, void* target, size_t stack_words);
[[gnu::cold]] size_t readable_words(const Word* stack, size_t wanted);

// Calls the target, which has at most `stack_words` words of arguments on the stack.
[[gnu::always_inline]] inline void pass_on(const Trampoline& trampoline, Arguments& arguments, size_t stack_words) {
    constexpr uintptr_t page = 4096;
    if ((reinterpret_cast<uintptr_t>(arguments.stack) - 1) % page + stack_words * sizeof(Word) >= page) [[unlikely]]
        stack_words = readable_words(arguments.stack, stack_words);
    parscope_call(arguments, trampoline.target, stack_words);
}

}  // namespace parscope::runtime
