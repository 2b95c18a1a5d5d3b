#include "record/symbols/range_index.hpp"

#include <gtest/gtest.h>

namespace parscope::symbols {
namespace {

RangeIndex<char> nested() { return RangeIndex<char>({{50, 60, 'd'}, {10, 40, 'a'}, {10, 20, 'b'}, {25, 30, 'c'}}); }

TEST(RangeIndex, FindsTheInnermostRange) {
    const RangeIndex<char> index = nested();
    std::string found;
    for (const uint64_t address : {9, 10, 19, 20, 25, 30, 39, 40, 59, 60})
        found += index.find(address) != nullptr ? index.find(address)->value : '-';
    EXPECT_EQ(found, "-bbacaa-d-");
}

TEST(RangeIndex, AGapStartsWhereTheOutermostRangeEnds) {
    EXPECT_EQ(nested().gap_start(45), 40);
    EXPECT_EQ(nested().next_start(45), 50);
    EXPECT_EQ(nested().next_start(50), UINT64_MAX);
}

}  // namespace
}  // namespace parscope::symbols
