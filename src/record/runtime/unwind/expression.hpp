// DWARF expressions, by which unwind tables describe PLT entries, signal frames and realigned stacks.
#pragma once

#include <optional>

#include "record/runtime/unwind/bytes.hpp"
#include "record/runtime/unwind/readable.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::runtime {

// Nothing if it is malformed, reads what is not there, or runs for too long.
std::optional<uintptr_t> evaluate(Bytes expression, const Registers& registers, Readable& memory,
                                  std::optional<uintptr_t> first_operand);

}  // namespace parscope::runtime
