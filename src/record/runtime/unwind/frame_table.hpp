// A module's `.eh_frame`: for each instruction, where its caller's registers are. Nothing in it is trusted.
#pragma once

#include "record/runtime/unwind/bytes.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::runtime {

struct FrameTable {
    Range index;    // `.eh_frame_hdr`. Generated code has none, and then the next is just `.eh_frame`
    Range entries;  // the segment that holds `.eh_frame`
};

struct Rule {
    enum class Kind : uint8_t {
        unchanged,
        undefined,
        at_offset,  // from the CFA, which is the stack pointer before the call
        is_offset,
        in_register,  // plus the offset
        at_expression,
        is_expression,
    };
    Kind kind;
    uint8_t source;  // a register
    int32_t offset;  // for an expression, from the start of the table's entries
};

struct Rules {
    Rule cfa;
    Rule of[register_count];
};

struct Row {
    Rules rules;
    Range code;  // the instructions that it is known to hold for
    uintptr_t function;
    bool is_signal_frame;
};

// Where the index says that `.eh_frame` is, or 0.
uintptr_t start_of_entries(Range index);

bool find_row(const FrameTable& table, uintptr_t instruction, Row& row);

// The code between the starts of the two functions with an entry that are nearest to the instruction.
Range between_entries(const FrameTable& table, uintptr_t instruction);

Bytes expression_of(const FrameTable& table, Rule rule);

}  // namespace parscope::runtime
