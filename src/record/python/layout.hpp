// Where CPython keeps what a walk of its frames needs, so that parscope builds without Python. From 3.13 on an
// interpreter says that itself. A test holds all of it against each version's headers.
#pragma once

#include <cstdint>
#include <cstring>

namespace parscope::python {

// Offsets in bytes, with CPython's own names beside them.
struct Layout {
    uint16_t minor = 0;  // of the version; 0 if that is unknown

    uint16_t first_interpreter = 32;  // interpreters.head
    uint16_t next_interpreter = 0;
    uint16_t first_thread = 8;  // tstate_head, threads.head
    uint16_t next_thread = 8;
    uint16_t thread_id = 176;
    uint16_t thread_frame = 24;  // frame, current_frame; in 3.11 and 3.12 cframe
    uint16_t cframe_frame = 0;

    uint16_t frame_caller = 24;  // f_back, previous
    uint16_t frame_code = 32;
    uint16_t frame_instruction = 104;  // f_lasti, prev_instr, instr_ptr
    uint16_t frame_owner = 0;          // in 3.11 is_entry
    uint16_t frame_copy = 0;           // tlbc_index, where threads have their own copies of bytecode

    uint16_t code_file = 104;
    uint16_t code_name = 112;  // from 3.11 co_qualname
    uint16_t code_lines = 120;
    uint16_t code_first_line = 40;
    uint16_t code_bytecode = 0;
    uint16_t code_copies = 0;  // co_tlbc

    uint16_t object_type = 8;
    uint16_t bytes_size = 16;
    uint16_t bytes_data = 32;
    uint16_t text_length = 16;
    uint16_t text_state = 32;
    uint16_t ascii_data = 48;
    uint16_t text_kind_bit = 2;

    // These follow from the others.
    constexpr uint16_t code_version() const { return code_first_line + 24; }  // from 3.12
    constexpr uint16_t unicode_data() const { return ascii_data + (minor < 12 ? 24 : 16); }
};

constexpr Layout layout_before_3_13(uint16_t minor) {
    Layout at{minor};
    if (minor < 8 || minor > 12) return {};
    if (minor == 10) at.frame_instruction = 96;
    if (minor < 11) return at;
    const auto in = [minor](uint16_t version_11, uint16_t version_12) { return minor == 11 ? version_11 : version_12; };
    at.first_interpreter = 40;
    at.first_thread = in(16, 72);
    at.thread_id = in(152, 136);
    at.thread_frame = 56;
    at.cframe_frame = in(8, 0);
    at.frame_caller = in(48, 8);
    at.frame_code = in(32, 0);
    at.frame_instruction = 56;
    at.frame_owner = in(68, 70);
    at.code_file = 112;
    at.code_name = 128;
    at.code_lines = 136;
    at.code_first_line = in(72, 68);
    at.code_bytecode = in(184, 192);
    at.ascii_data = in(48, 40);
    return at;
}

// From `_Py_DebugOffsets` at the start of `_PyRuntime`: a list of words, whose order changes with each version.
inline Layout layout_described_by(const void* runtime) {
    constexpr uint64_t release_candidate = 0xc0;
    const auto* const words = static_cast<const uint64_t*>(runtime);
    const uint64_t version = words[1];
    const bool is_14 = version >> 16 == 0x30e;
    if (memcmp(words, "xdebugpy", 8) != 0 || (version >> 16 != 0x30d && !is_14) || (version & 0xff) < release_candidate)
        return {};
    const bool has_copies = is_14 && words[2] != 0;
    const auto word = [&](int in_13, int in_14) { return static_cast<uint16_t>(words[is_14 ? in_14 : in_13]); };
    return {.minor = static_cast<uint16_t>(version >> 16 & 0xff),
            .first_interpreter = word(5, 5),
            .next_interpreter = word(8, 8),
            .first_thread = word(9, 9),
            .next_thread = word(21, 24),
            .thread_id = word(24, 27),
            .thread_frame = word(23, 26),
            .frame_caller = word(29, 32),
            .frame_code = word(30, 33),
            .frame_instruction = word(31, 34),
            .frame_owner = word(33, 36),
            .frame_copy = has_copies ? word(0, 38) : uint16_t{0},
            .code_file = word(35, 40),
            .code_name = word(37, 42),
            .code_lines = word(38, 43),
            .code_first_line = word(39, 44),
            .code_bytecode = word(43, 48),
            .code_copies = has_copies ? word(0, 49) : uint16_t{0},
            .object_type = word(45, 51),
            .bytes_size = word(65, 75),
            .bytes_data = word(66, 76),
            .text_length = word(69, 79),
            .text_state = word(68, 78),
            .ascii_data = word(70, 80),
            .text_kind_bit = static_cast<uint16_t>(has_copies ? 8 : 2)};
}

struct CodeRange {
    uint64_t start = 0;
    uint64_t size = 0;

    bool holds(uint64_t address) const { return address - start < size; }
};

// One that a process has loaded. The addresses are as that process has them.
struct Interpreter {
    Layout layout;
    bool has_own_file = false;  // and so is not linked into the file of a program that embeds it
    uint64_t runtime = 0;       // _PyRuntime
    uint64_t code_type = 0;     // PyCode_Type
    CodeRange evaluator;        // _PyEval_EvalFrameDefault
    CodeRange cold_evaluator;   // the part of it that the compiler has moved away

    bool evaluates_at(uint64_t address) const { return evaluator.holds(address) || cold_evaluator.holds(address); }
};

}  // namespace parscope::python
