// Walks a thread's Python frames, and reads their names and lines. It serves both a signal handler in the process and
// the collector outside it, so it needs only libc, and it trusts nothing that it reads.
#pragma once

#include <span>
#include <string_view>

#include "record/python/layout.hpp"
#include "schema/python.hpp"

namespace parscope::python {

// A function in progress.
struct Call {
    uint64_t code;   // its code object
    int64_t offset;  // in bytes of its bytecode; negative before the first instruction
};

struct CallNames {
    std::string_view function;  // empty for a frame that is only the interpreter's device
    std::string_view file;
    uint32_t line = 0;
};

// Longer names are cut.
struct NameRoom {
    char function[256];
    char file[1024];
};

// `Memory::copy(to, address, size)` returns whether that could be read.
template <class Memory>
class Reader {
public:
    Reader(const Interpreter& interpreter, Memory& memory)
        : interpreter_(interpreter), at_(interpreter.layout), memory_(memory) {}

    // Whether all has been readable so far. What is not reads as 0.
    bool is_sound() const { return is_sound_; }

    // Innermost first, while `visit(call)` returns true. One call of the evaluator may run several frames, and
    // `end_group()` follows the outermost of those. Returns whether it reached the thread's first frame.
    template <class Visit, class EndGroup>
    [[gnu::always_inline]] bool walk(uint64_t thread, Visit visit, EndGroup end_group) {
        constexpr int max_steps = 4096;
        constexpr uint8_t owned_by_c_stack = 3;
        uint64_t frame = get(thread + at_.thread_frame);
        if (at_.minor == 11 || at_.minor == 12) frame = frame != 0 ? get(frame + at_.cframe_frame) : 0;
        for (int steps = 0; frame != 0 && steps < max_steps; steps++, frame = get(frame + at_.frame_caller)) {
            const uint8_t owner = at_.minor < 11 ? 1 : get<uint8_t>(frame + at_.frame_owner);
            const bool is_entry = at_.minor >= 12 && owner >= owned_by_c_stack;
            if (!is_entry) {
                const Call call = call_in(frame);
                if (!is_sound_ || !visit(call)) return false;
            }
            if (is_entry || (at_.minor < 12 && owner != 0)) end_group();
        }
        return frame == 0 && is_sound_;
    }

    // The same for calls with the same names and instruction. Code objects are freed, and others take their addresses
    // and those of their strings, so before 3.12 numbered them it takes a look at the strings too. Only for the
    // calling thread.
    [[gnu::always_inline]] uint64_t key_of(const Call& call) {
        uint64_t key = call.code;
        const auto add = [&key](uint64_t more) { key = (key ^ key >> 32) * 0x6a09e667f3bcc909 + more; };
        const uint64_t name = get(call.code + at_.code_name);
        add(name);
        add(call.offset);
        if (const uint32_t version = at_.minor >= 12 ? get<uint32_t>(call.code + at_.code_version()) : 0) {
            add(version);
            return key;
        }
        add(get<uint32_t>(call.code + at_.code_first_line));
        add(get(call.code + at_.code_lines));
        // A code object that has references keeps its strings. A freed one has 0 or a pointer in place of their count.
        const bool is_alive = at_.minor < 12 && get(call.code) - 1 < UINT32_MAX;
        add(fingerprint_of(name, is_alive));
        if (const uint64_t file = get(call.code + at_.code_file); file != last_file_)
            last_fingerprint_ = fingerprint_of(last_file_ = file, is_alive);
        add(last_fingerprint_);
        return key;
    }

    // The many frames of the machinery of imports all have one name.
    CallNames names_of(const Call& call, NameRoom& room) {
        const uint64_t name = get(call.code + at_.code_name);
        const uint64_t file = get(call.code + at_.code_file);
        if (name == file && at_.minor >= 13) return {};  // it only checks what an `__init__` has returned
        const std::string_view path = text_of(file, room.file);
        if (path.starts_with("<frozen importlib")) return {schema::import_function, schema::import_module};
        const std::string_view function = text_of(name, room.function);
        return {function.empty() ? "<unnamed>" : function, path.empty() ? "<unnamed>" : path, line_of(call)};
    }

    // The state of the first thread for whose `pthread_t` `is_wanted` is true, or 0.
    template <class IsWanted>
    uint64_t find_thread(IsWanted is_wanted) {
        int steps = 1 << 16;
        for (uint64_t each = get(interpreter_.runtime + at_.first_interpreter); each != 0 && steps-- > 0;
             each = get(each + at_.next_interpreter))
            for (uint64_t thread = get(each + at_.first_thread); thread != 0 && steps-- > 0;
                 thread = get(thread + at_.next_thread))
                if (is_wanted(get(thread + at_.thread_id))) return thread;
        return 0;
    }

private:
    template <class Value = uint64_t>
    [[gnu::always_inline]] Value get(uint64_t address) {
        Value value;
        if (memory_.copy(&value, address, sizeof value)) [[likely]]
            return value;
        is_sound_ = false;
        return 0;
    }

    [[gnu::always_inline]] Call call_in(uint64_t frame) {
        constexpr uint64_t tags = 3;
        const uint64_t code = get(frame + at_.frame_code) & ~tags;
        if (code == 0 || get(code + at_.object_type) != interpreter_.code_type) {
            is_sound_ = false;
            return {};
        }
        if (at_.minor < 11)
            return {code, int64_t{get<int32_t>(frame + at_.frame_instruction)} * (at_.minor == 10 ? 2 : 1)};
        const uint64_t copy = at_.frame_copy != 0 ? get<uint32_t>(frame + at_.frame_copy) : 0;
        const uint64_t bytecode =
            copy != 0 ? get(get(code + at_.code_copies) + 8 + 8 * copy) : code + at_.code_bytecode;
        return {code, static_cast<int64_t>(get(frame + at_.frame_instruction) - bytecode)};
    }

    // The state's bits are three for the width of a letter, one for letters that follow the header, and one for ASCII.
    bool is_compact(uint32_t state) const { return (state >> at_.text_kind_bit & 8) != 0; }
    bool is_ascii(uint32_t state) const { return (state >> at_.text_kind_bit & 24) == 24; }

    // Its length and its last eight bytes. Of a short text those are partly of its header, which does not change.
    [[gnu::always_inline]] uint64_t fingerprint_of(uint64_t text, bool is_alive) {
        const auto word_at = [&](uint64_t offset) {
            uint64_t word = 0;
            if (is_alive) memcpy(&word, reinterpret_cast<const void*>(text + offset), sizeof word);
            return is_alive ? word : get(text + offset);
        };
        const uint64_t length = word_at(at_.text_length);
        const bool has_ascii = is_ascii(static_cast<uint32_t>(word_at(at_.text_state)));
        return length * 0x9e3779b97f4a7c15 + (has_ascii ? word_at(at_.ascii_data + length - 8) : 0);
    }

    // In UTF-8, but for the bytes of a path that were not, which Python keeps as surrogates.
    std::string_view text_of(uint64_t text, std::span<char> room) {
        const auto state = get<uint32_t>(text + at_.text_state);
        const uint64_t length = get(text + at_.text_length);
        const uint32_t width = state >> at_.text_kind_bit & 7;
        if (is_ascii(state)) {
            const size_t size = length < room.size() ? length : room.size();
            return {room.data(), memory_.copy(room.data(), text + at_.ascii_data, size) ? size : 0};
        }
        size_t size = 0;
        for (uint64_t i = 0; is_compact(state) && width <= 4 && i < length && size + 4 <= room.size(); i++) {
            uint32_t letter = 0;
            if (!memory_.copy(&letter, text + at_.unicode_data() + i * width, width)) break;
            const int more = letter < 0x80 || letter - 0xdc80 < 0x80 ? 0
                             : letter < 0x800                        ? 1
                             : letter < 0x10000                      ? 2
                                                                     : 3;
            room[size++] = static_cast<char>(more == 0 ? letter : 0xff80 >> more | letter >> 6 * more);
            for (int rest = more; rest-- > 0;) room[size++] = static_cast<char>(0x80 | (letter >> 6 * rest & 0x3f));
        }
        return {room.data(), size};
    }

    // The table has an entry for each stretch of bytecode: its length, and how the line changes. An instruction that
    // has no line, as a loop's jump may not, is given the one before.
    uint32_t line_of(const Call& call) {
        const uint64_t table = get(call.code + at_.code_lines);
        uint64_t at = table + at_.bytes_data;
        const uint64_t end = at + get(table + at_.bytes_size);
        const auto next = [&] { return get<uint8_t>(at++); };
        const auto first = get<uint32_t>(call.code + at_.code_first_line);
        uint32_t line = first;
        for (int64_t start = 0; at < end && is_sound_ && start <= call.offset;) {
            const uint8_t head = next();
            if (at_.minor < 11) {
                // Before 3.10 the change comes after the stretch.
                const auto change = static_cast<int8_t>(next());
                start += head;
                if (at_.minor == 10 ? change != -128 : start <= call.offset) line += change;
            } else if ((head & 0x80) != 0) {  // the other bytes hold columns
                const int form = head >> 3 & 15;
                start += 2 * int64_t{(head & 7) + 1};
                if (form == 11 || form == 12) line += form - 10;
                if (form != 13 && form != 14) continue;
                uint32_t change = 0;
                for (uint32_t shift = 0, part = 64; (part & 64) != 0 && shift < 32; shift += 6)
                    change |= ((part = next()) & 63) << shift;
                line += (change & 1) != 0 ? -(change >> 1) : change >> 1;
            }
        }
        return line != 0 ? line : first;
    }

    const Interpreter& interpreter_;
    const Layout at_;
    Memory& memory_;
    bool is_sound_ = true;
    uint64_t last_file_ = 0;  // most frames share theirs with the one before
    uint64_t last_fingerprint_ = 0;
};

}  // namespace parscope::python
