// Takes the registers and the stack of a thread in another process, in a way that the thread cannot notice.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "record/symbols/process_memory.hpp"

namespace parscope::symbols {

// By their DWARF numbers on x86-64. A thread that was not stopped shows only some.
using Registers = std::array<std::optional<uint64_t>, 17>;
inline constexpr size_t frame_pointer = 6;
inline constexpr size_t stack_pointer = 7;
inline constexpr size_t program_counter = 16;

struct ThreadSnapshot {
    Registers registers;
    StackCopy stack;
    int error = 0;  // an errno, where there is no snapshot
    std::string reason;
};

ThreadSnapshot take_snapshot(pid_t pid, pid_t tid, const Mappings& mappings);

}  // namespace parscope::symbols
