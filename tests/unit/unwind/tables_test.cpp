#include <gtest/gtest.h>
#include <sys/mman.h>

#include <random>
#include <vector>

#include "record/runtime/unwind/expression.hpp"
#include "record/runtime/unwind/step.hpp"

namespace parscope::runtime {
namespace {

using Code = std::vector<uint8_t>;

std::optional<uintptr_t> value_of(const Code& code, const Registers& registers = {}) {
    const auto start = reinterpret_cast<uintptr_t>(code.data());
    Readable memory;
    return evaluate(Bytes(start, {start, start + code.size()}), registers, memory, std::nullopt);
}

TEST(Expression, DescribesBothHalvesOfAPltEntry) {
    const Code plt = {0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22};
    Registers registers{};
    registers.value[7] = 1000;
    registers.value[16] = 0x1006;
    EXPECT_EQ(value_of(plt, registers), 1008);
    registers.value[16] = 0x100b;
    EXPECT_EQ(value_of(plt, registers), 1016);
}

TEST(Expression, ReordersItsOperandsAndBranches) {
    EXPECT_EQ(value_of({0x32, 0x39, 0x16, 0x1c}), 7);              // 2 9 swap minus
    EXPECT_EQ(value_of({0x31, 0x32, 0x33, 0x17, 0x13, 0x1c}), 2);  // 1 2 3 rot drop minus
    EXPECT_EQ(value_of({0x35, 0x31, 0x28, 1, 0, 0x1f}), 5);        // 5 1 bra(+1) neg
}

TEST(Expression, HasNoValueWhenItIsMalformed) {
    EXPECT_EQ(value_of({0x22}), std::nullopt);              // no operands
    EXPECT_EQ(value_of({0x31, 0x30, 0x1b}), std::nullopt);  // 1 / 0
    EXPECT_EQ(value_of({0x38, 0x06}), std::nullopt);        // reads address 8
    EXPECT_EQ(value_of({0x2f, 0xfd, 0xff}), std::nullopt);  // loops
    EXPECT_EQ(value_of({0x0c, 1}), std::nullopt);           // cut short
    EXPECT_EQ(value_of(Code(100, 0x31)), std::nullopt);     // too many operands
}

// One function of 256 bytes, 4,096 after the table, whose frame grows from 8 to 32 bytes at its fifth byte.
// clang-format off
const Code table = {
    // The index
    1, 0x1b, 3, 0x3b,  16, 0, 0, 0,  1, 0, 0, 0,  0, 0x10, 0, 0,  40, 0, 0, 0,
    // The CIE
    16, 0, 0, 0,  0, 0, 0, 0,  1,  'z', 'R', 0,  1, 0x78, return_address,  1, 0x1b,  0x0c, stack_pointer, 8,
    // The FDE
    18, 0, 0, 0,  24, 0, 0, 0,  0xd0, 0x0f, 0, 0,  0, 1, 0, 0,  0,  0x80 | return_address, 1,  0x44,  0x0e, 32};
// clang-format on

// Holds a table just before a page that cannot be read.
class FrameTables : public testing::Test {
protected:
    static constexpr size_t half = 1 << 16;

    void SetUp() override { ASSERT_EQ(mprotect(pages_, half, PROT_READ | PROT_WRITE), 0); }
    void TearDown() override { munmap(pages_, 2 * half); }

    Step step_at(const Code& bytes, uintptr_t offset) {
        const auto end = reinterpret_cast<uintptr_t>(pages_) + half;
        const Range range{end - bytes.size(), end};
        std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(range.low));
        registers = {.pc = range.low + 4096 + offset, .was_interrupted = true};
        registers.value[stack_pointer] = reinterpret_cast<uintptr_t>(stack_);
        Readable memory;
        return step(registers, {.table = {range, range}}, memory);
    }

    Registers registers{};

private:
    void* pages_ = mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t stack_[4] = {11, 22, 33, 44};
};

TEST_F(FrameTables, GiveEachInstructionItsOwnRow) {
    ASSERT_EQ(step_at(table, 3), Step::taken);
    EXPECT_EQ(registers.pc, 11);
    ASSERT_EQ(step_at(table, 4), Step::taken);
    EXPECT_EQ(registers.pc, 44);
    EXPECT_EQ(step_at(table, 256), Step::lost);
}

TEST_F(FrameTables, AreNeverReadPastTheirEnd) {
    for (size_t size = 0; size < table.size(); size++)
        EXPECT_EQ(step_at(Code(table.begin(), table.begin() + size), 4), Step::lost);
}

TEST_F(FrameTables, DoNoHarmWhenTheyAreDamaged) {
    std::mt19937 random(1);
    int lost = 0;
    for (int i = 0; i < 100'000; i++) {
        Code damaged = table;
        for (int n = 0; n <= i % 4; n++) damaged[random() % damaged.size()] = random() % (i % 3 == 0 ? 256 : 24);
        lost += step_at(damaged, 100) == Step::lost ? 1 : 0;
    }
    EXPECT_GT(lost, 0);
    EXPECT_LT(lost, 100'000);
}

}  // namespace
}  // namespace parscope::runtime
