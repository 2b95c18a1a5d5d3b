// Takes the registers and the stack of a thread in another process, in a way that the thread cannot notice.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "record/runtime/arch/arch.hpp"
#include "record/symbols/process_memory.hpp"

namespace parscope::symbols {

using arch::frame_pointer;
using arch::stack_pointer;
inline constexpr size_t program_counter = arch::has_link_register ? arch::register_count : arch::return_address;

// By their DWARF numbers, with the program counter last. A thread that was not stopped shows only some.
using Registers = std::array<std::optional<uint64_t>, program_counter + 1>;

struct ThreadSnapshot {
    Registers registers;
    StackCopy stack;
    int error = 0;  // an errno, where there is no snapshot
    std::string reason;
};

ThreadSnapshot take_snapshot(pid_t pid, pid_t tid, const Mappings& mappings);

}  // namespace parscope::symbols
