// The calling thread's Python frames, for the stacks and sites of every probe. It needs no GIL and changes nothing in
// the interpreter. Safe in a signal handler.
#pragma once

#include <atomic>
#include <span>

#include "record/python/layout.hpp"
#include "record/runtime/unwind/unwind.hpp"

namespace parscope::runtime {

struct Python {
    python::Interpreter interpreter;
    uintptr_t (*own_thread)();  // these two only read
    int (*is_finalizing)();
    CodeAddress evaluator;  // as located
    uint32_t unloads;       // when it was found
};

// The probe `python` sets it. It is never freed.
[[gnu::visibility("hidden")]] constinit inline std::atomic<const Python*> followed_python{nullptr};

inline bool has_python() { return followed_python.load(std::memory_order_relaxed) != nullptr; }

// A signal may come while the interpreter's pointers are half written, so a handler asks the kernel about each page.
// Code that the interpreter has called needs no such care.
enum class Reads : uint8_t { checked, direct };

// Whether a native frame is one of those that Python's take the place of.
bool is_interpreters(CodeAddress frame);

// `room` begins with a native stack, which is replaced by the merged one. That is whole if Python's is.
Unwound add_python_frames(std::span<CodeAddress> room, Unwound native, Reads reads);

// A key that tells the innermost `count` frames from other ones, without naming them. 0 if there are none.
uint64_t hash_of_python_frames(size_t count, Reads reads);

// The short stack of an event that is looked up by that key: `native`, merged with no more frames than the key tells
// apart. Not for a handler.
struct ShortStack {
    static constexpr size_t max_native = 16;
    static constexpr size_t max_python = 12;

    explicit ShortStack(std::span<const CodeAddress> native);
    static uint64_t python_key() { return has_python() ? hash_of_python_frames(max_python, Reads::direct) : 0; }

    std::span<const CodeAddress> frames() const { return {room, size}; }

    CodeAddress room[max_native + max_python];
    size_t size = 0;
};

// The innermost frame that is not the machinery of imports, or 0. Not for a handler.
CodeAddress python_caller();

}  // namespace parscope::runtime
