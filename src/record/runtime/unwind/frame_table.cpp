#include "record/runtime/unwind/frame_table.hpp"

#include <algorithm>

namespace parscope::runtime {
namespace {

using Kind = Rule::Kind;

// The sorted table in `.eh_frame_hdr`, in the one encoding that linkers write.
class Index {
public:
    explicit Index(Range range) : base_(range.low) {
        constexpr uint8_t words_from_base = 0x3b;
        Bytes bytes(range.low, range);
        if (bytes.byte() != 1) return;
        const uint8_t entries_encoding = bytes.byte();
        const uint8_t count_encoding = bytes.byte();
        if (bytes.byte() != words_from_base) return;
        entries_ = bytes.pointer(entries_encoding);
        size_ = bytes.pointer(count_encoding);
        pairs_ = bytes.at();
        if (size_ > bytes.left() / pair_size) size_ = 0;
    }

    uintptr_t entries() const { return entries_; }
    size_t size() const { return size_; }
    uintptr_t function(size_t place) const { return address_at(place * pair_size); }
    uintptr_t entry(size_t place) const { return address_at(place * pair_size + sizeof(int32_t)); }

    size_t count_up_to(uintptr_t instruction) const {
        size_t low = 0;
        for (size_t high = size_; low < high;) {
            const size_t middle = (low + high) / 2;
            if (function(middle) <= instruction) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

private:
    static constexpr size_t pair_size = 2 * sizeof(int32_t);

    uintptr_t address_at(size_t offset) const {
        int32_t distance = 0;
        memcpy(&distance, reinterpret_cast<const void*>(pairs_ + offset), sizeof distance);
        return base_ + distance;
    }

    uintptr_t base_;
    uintptr_t entries_ = 0;
    uintptr_t pairs_ = 0;
    size_t size_ = 0;
};

// A CIE: what the entries of many functions have in common.
struct Preamble {
    uint64_t code_factor = 0;
    uint64_t data_factor = 0;  // signed, but multiplied modulo 2^64
    uint64_t return_column = 0;
    uint8_t pointer_encoding = 0;
    bool has_augmentation = false;
    bool is_signal_frame = false;
    Bytes program;
};

Bytes body_at(uintptr_t address, Range entries) {
    Bytes bytes(address, entries);
    const auto size = bytes.fixed<uint32_t>();
    return bytes.take(size == UINT32_MAX ? bytes.fixed<uint64_t>() : size);
}

bool read_preamble(Bytes bytes, Preamble& preamble) {
    if (bytes.fixed<uint32_t>() != 0) return false;
    const uint8_t version = bytes.byte();
    if (version != 1 && version != 3) return false;
    Bytes letters = bytes;
    while (bytes.byte() != 0) continue;
    preamble.code_factor = bytes.unsigned_number();
    preamble.data_factor = bytes.signed_number();
    preamble.return_column = version == 1 ? bytes.byte() : bytes.unsigned_number();
    if (const uint8_t first = letters.byte(); first != 0) {
        if (first != 'z') return false;
        preamble.has_augmentation = true;
        Bytes data = bytes.take(bytes.unsigned_number());
        while (const uint8_t letter = letters.byte()) {
            if (letter == 'R') preamble.pointer_encoding = data.byte();
            if (letter == 'P') data.pointer(data.byte() & 0x0f);
            if (letter == 'L') data.byte();
            if (letter == 'S') preamble.is_signal_frame = true;
        }
    }
    preamble.program = bytes;
    return !bytes.failed() && preamble.return_column < register_count;
}

// The DW_CFA codes of DWARF 5, section 7.24, and GNU's. The last three hold an operand in their low six bits.
// clang-format off
enum class Op : uint8_t {
    nop, set_loc, advance_loc1, advance_loc2, advance_loc4, offset_extended, restore_extended, undefined, same_value,
    in_register, remember_state, restore_state, def_cfa, def_cfa_register, def_cfa_offset, def_cfa_expression,
    expression, offset_extended_sf, def_cfa_sf, def_cfa_offset_sf, val_offset, val_offset_sf, val_expression,
    negate_ra_state_with_pc = 0x2c, negate_ra_state, args_size, negative_offset_extended,
    advance_loc = 0x40, offset = 0x80, restore = 0xc0,
};
// clang-format on

// Runs the programs that describe a function, as far as one instruction.
class Interpreter {
public:
    Interpreter(const Preamble& preamble, uintptr_t entries, uintptr_t instruction, Row& row)
        : preamble_(preamble), entries_(entries), instruction_(instruction), row_(row) {}

    bool run(Bytes program) {
        if (!interpret(preamble_.program)) return false;
        initial_ = row_.rules;
        return interpret(program);
    }

private:
    static constexpr uint32_t max_remembered = 2;  // compilers nest no deeper than one

    bool interpret(Bytes program) {
        while (program.left() > 0 && !has_arrived_ && !failed_) perform(program);
        return !failed_ && !program.failed();
    }

    void move_to(uintptr_t location) {
        has_arrived_ = location > instruction_;
        if (has_arrived_) {
            row_.code.high = std::min(row_.code.high, location);
        } else {
            row_.code.low = location;
        }
    }

    void advance(uint64_t steps) { move_to(row_.code.low + steps * preamble_.code_factor); }

    Rule rule(Kind kind, uint64_t offset, uint64_t source = 0) {
        if (static_cast<int64_t>(offset) != static_cast<int32_t>(offset) || source >= register_count) failed_ = true;
        return {kind, static_cast<uint8_t>(source), static_cast<int32_t>(offset)};
    }

    Rule scaled(Kind kind, uint64_t offset) { return rule(kind, offset * preamble_.data_factor); }

    Rule expression(Kind kind, Bytes& program) {
        const uintptr_t start = program.at();
        program.take(program.unsigned_number());
        return rule(kind, start - entries_);
    }

    // Vector registers are of no use here.
    void set(uint64_t column, Rule rule) {
        if (column < register_count) row_.rules.of[column] = rule;
    }

    void restore(uint64_t column) {
        if (column < register_count) row_.rules.of[column] = initial_.of[column];
    }

    void perform(Bytes& program) {
        const uint8_t code = program.byte();
        const uint8_t operand = code & 0x3f;
        const auto op = static_cast<Op>(code == operand ? code : code - operand);
        Rule& cfa = row_.rules.cfa;
        switch (op) {
            case Op::advance_loc: return advance(operand);
            case Op::offset: return set(operand, scaled(Kind::at_offset, program.unsigned_number()));
            case Op::restore: return restore(operand);
            case Op::set_loc: return move_to(program.pointer(preamble_.pointer_encoding));
            case Op::advance_loc1: return advance(program.fixed<uint8_t>());
            case Op::advance_loc2: return advance(program.fixed<uint16_t>());
            case Op::advance_loc4: return advance(program.fixed<uint32_t>());
            case Op::def_cfa_offset: cfa.offset = rule(cfa.kind, program.unsigned_number()).offset; return;
            case Op::def_cfa_offset_sf: cfa.offset = scaled(cfa.kind, program.signed_number()).offset; return;
            case Op::def_cfa_expression: cfa = expression(Kind::is_expression, program); return;
            case Op::remember_state:
                failed_ = depth_ == max_remembered;
                if (!failed_) remembered_[depth_++] = row_.rules;
                return;
            case Op::restore_state:
                failed_ = depth_ == 0;
                if (!failed_) row_.rules = remembered_[--depth_];
                return;
            case Op::args_size: program.unsigned_number(); return;
            case Op::negate_ra_state_with_pc:  // every return address has its signature removed
            case Op::negate_ra_state:
            case Op::nop: return;
            default: return perform_on(program.unsigned_number(), op, program);
        }
    }

    void perform_on(uint64_t column, Op op, Bytes& program) {
        Rule& cfa = row_.rules.cfa;
        switch (op) {
            case Op::def_cfa: cfa = rule(Kind::in_register, program.unsigned_number(), column); return;
            case Op::def_cfa_sf:
                cfa = rule(Kind::in_register, program.signed_number() * preamble_.data_factor, column);
                return;
            case Op::def_cfa_register: cfa = rule(Kind::in_register, cfa.offset, column); return;
            case Op::offset_extended: return set(column, scaled(Kind::at_offset, program.unsigned_number()));
            case Op::offset_extended_sf: return set(column, scaled(Kind::at_offset, program.signed_number()));
            case Op::negative_offset_extended: return set(column, scaled(Kind::at_offset, -program.unsigned_number()));
            case Op::val_offset: return set(column, scaled(Kind::is_offset, program.unsigned_number()));
            case Op::val_offset_sf: return set(column, scaled(Kind::is_offset, program.signed_number()));
            case Op::restore_extended: return restore(column);
            case Op::undefined: return set(column, {Kind::undefined});
            case Op::same_value: return set(column, {Kind::unchanged});
            case Op::in_register: return set(column, rule(Kind::in_register, 0, program.unsigned_number()));
            case Op::expression: return set(column, expression(Kind::at_expression, program));
            case Op::val_expression: return set(column, expression(Kind::is_expression, program));
            default: failed_ = true;
        }
    }

    const Preamble& preamble_;
    uintptr_t entries_;
    uintptr_t instruction_;
    Row& row_;
    Rules initial_{};
    Rules remembered_[max_remembered];
    uint32_t depth_ = 0;
    bool has_arrived_ = false;
    bool failed_ = false;
};

// Leaves `entry` at its program. False unless it describes a function that holds the instruction.
bool read_entry(Bytes& entry, Range entries, uintptr_t instruction, Preamble& preamble, Row& row) {
    const uintptr_t start = entry.at();
    preamble = {};
    if (!read_preamble(body_at(start - entry.fixed<uint32_t>(), entries), preamble)) return false;
    row.function = entry.pointer(preamble.pointer_encoding);
    row.code = {row.function, row.function + entry.pointer(preamble.pointer_encoding & 0x0f)};
    if (preamble.has_augmentation) entry.take(entry.unsigned_number());
    return !entry.failed() && row.code.holds(instruction);
}

bool find_entry(const FrameTable& table, uintptr_t instruction, Bytes& entry, Preamble& preamble, Row& row) {
    if (table.index.high != 0) {
        const Index index(table.index);
        const size_t before = index.count_up_to(instruction);
        if (before == 0) return false;
        entry = body_at(index.entry(before - 1), table.entries);
        return read_entry(entry, table.entries, instruction, preamble, row);
    }
    for (uintptr_t next = table.entries.low; (entry = body_at(next, table.entries)).left() != 0;) {
        next = entry.at() + entry.left();
        const bool is_preamble = Bytes(entry).fixed<uint32_t>() == 0;
        if (!is_preamble && read_entry(entry, table.entries, instruction, preamble, row)) return true;
    }
    return false;
}

// On AArch64, glibc's table for lazy binding leaves out the two words that the PLT has pushed. It shows by the return
// address, which then seems to lie in the caller's frame.
void add_words_of_plt(Rules& rules) {
    constexpr int32_t pushed = 16;
    const Rule returns = rules.of[return_address];
    if (rules.cfa.kind != Kind::in_register || returns.kind != Kind::at_offset || returns.offset != 8) return;
    rules.cfa.offset += pushed;
    for (Rule& rule : rules.of)
        if (rule.kind == Kind::at_offset) rule.offset -= pushed;
}

}  // namespace

uintptr_t start_of_entries(Range index) { return Index(index).entries(); }

bool find_row(const FrameTable& table, uintptr_t instruction, Row& row) {
    Bytes entry;
    Preamble preamble;
    if (!find_entry(table, instruction, entry, preamble, row)) return false;
    row.rules = {};
    row.is_signal_frame = preamble.is_signal_frame;
    if (!Interpreter(preamble, table.entries.low, instruction, row).run(entry)) return false;
    if (has_link_register && !row.is_signal_frame) add_words_of_plt(row.rules);
    if (preamble.return_column != return_address) {
        const Rule given = row.rules.of[preamble.return_column];
        const Rule in_place{Kind::in_register, static_cast<uint8_t>(preamble.return_column)};
        row.rules.of[return_address] = given.kind == Kind::unchanged ? in_place : given;
    }
    return true;
}

Range between_entries(const FrameTable& table, uintptr_t instruction) {
    const Index index(table.index);
    const size_t before = index.count_up_to(instruction);
    return {before == 0 ? 0 : index.function(before - 1),
            before == index.size() ? UINTPTR_MAX : index.function(before)};
}

Bytes expression_of(const FrameTable& table, Rule rule) {
    Bytes bytes(table.entries.low + rule.offset, table.entries);
    return bytes.take(bytes.unsigned_number());
}

}  // namespace parscope::runtime
