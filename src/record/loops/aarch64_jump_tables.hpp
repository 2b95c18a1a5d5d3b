// Finds the jump tables of `switch` statements, while a function for AArch64 is decoded.
#pragma once

#include <array>
#include <bit>
#include <map>

#include "record/loops/aarch64_word.hpp"
#include "record/loops/decoders.hpp"

namespace parscope::loops::aarch64 {

// GCC and Clang compile a `switch` alike, but for the order:
//
//     cmp w0, 6;  b.hi default;  adrp x1, table;  add x1, x1, table;  ldrb w2, [x1, w0, uxtw]
//     adr x3, origin;  add x2, x3, w2, sxtb 2;  br x2
//
// Any byte leads to some instruction, so a table whose length is not told by a comparison or a mask is of no use.
class TableFinder {
public:
    void note(Word word, DecodedCode& code) {
        constexpr size_t nearby = 16;
        const Instruction& last = code.instructions.back();
        const size_t place = code.instructions.size() - 1;
        if (const auto bound = bounds_at_.find(last.address); bound != bounds_at_.end())
            bound_ = {place, bound->second};
        if (word.is(".1110001 00")) {  // cmp
            bound_ = {place, word.field(21, 10) + 1};
        } else if (word.is(".0010010 0.000000 000") && place - bound_.first > 2) {  // and
            bound_ = {place, 2 << word.field(12, 10)};
        } else if (word.is("01010100 ........ ........ ...01001") && place - bound_.first < nearby) {  // b.ls
            bounds_at_[last.targets.front()] = bound_.second;
        } else if (word.is("..111000 ..1..... ....10") && last.memory.bytes != 0 && !last.memory.is_written) {
            table_ = {.jump = place,
                      .address = addresses_[last.memory.base],
                      .entries = place - bound_.first < nearby ? bound_.second : 0,
                      .entry_bytes = last.memory.bytes,
                      .is_signed = word.has(23)};
            entry_ = word.general(rd);
            target_ = no_operand;
        } else if (word.is("10001011 00") && word.general(rm) == entry_) {  // add
            table_.origin = addresses_[word.general_or_sp(rn)];
            table_.scale = 1 << word.field(12, 10);
            table_.is_signed |= word.has(21) && word.has(15);
            target_ = word.general(rd);
        } else if (last.flow == Flow::jump && last.targets.empty() && word.general(rn) == target_ &&
                   place - table_.jump < nearby && table_.address != 0 && table_.entries != 0) {
            code.tables.push_back(table_);
            code.tables.back().jump = place;
        }
        follow_addresses(word, last);
    }

private:
    // A table's address is often made before the loop, and kept in a register or in the frame. An early return
    // restores the late registers, which the code behind it does not see.
    void follow_addresses(Word word, const Instruction& instruction) {
        const Assignment& given = instruction.assignment;
        const Memory& memory = instruction.memory;
        uint64_t address = 0;
        if (word.is("...10000")) {  // adr, adrp
            address = given.constant;
        } else if (given.first == in_memory && memory.is_in_frame) {
            address = in_frame_[memory.displacement];
        } else if (given.first >= 0 && given.second == no_operand && addresses_[given.first] != 0) {
            address = addresses_[given.first] + given.constant;
        }
        if (given.to == in_memory && memory.is_in_frame) in_frame_[memory.displacement] = address;
        auto lost = static_cast<uint32_t>(instruction.writes & (memory.base == stack_pointer ? ~late_registers : ~0U));
        for (; lost != 0; lost &= lost - 1) addresses_[std::countr_zero(lost)] = 0;
        if (given.to >= 0 && address != 0) addresses_[given.to] = address;
    }

    std::array<uint64_t, general_registers> addresses_{};
    std::map<int64_t, uint64_t> in_frame_;    // more of those
    std::pair<size_t, uint64_t> bound_;       // its place, and how many cases it leaves
    std::map<uint64_t, uint64_t> bounds_at_;  // the same where a branch leads
    JumpTable table_;
    Operand entry_ = no_operand;
    Operand target_ = no_operand;
};

}  // namespace parscope::loops::aarch64
