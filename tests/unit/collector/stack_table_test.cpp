#include "record/collector/stack_table.hpp"

#include <gtest/gtest.h>

#include <random>

namespace parscope::collector {
namespace {

using Frames = std::vector<LocationId>;

struct Stacks : testing::Test {
    static constexpr LocationId gap = 99;

    Frames stored(const Frames& frames) {
        Frames found;
        for (StackId stack = table.find(frames).stack; stack != 0; stack = StackId(defined.stack_parents[stack - 1]))
            found.insert(found.begin(), LocationId(defined.stack_locations[stack - 1]));
        return found;
    }

    // Each of 200 frames, from so many locations.
    void add_varied(int count, uint32_t locations) {
        for (Frames frames(200); count-- > 0; table.find(frames))
            for (LocationId& frame : frames) frame = LocationId(100 + chance() % locations);
    }

    std::mt19937 chance;
    format::Update defined;
    StackTable table{defined, [] { return gap; }};
};

TEST_F(Stacks, AreKeptAsTheyAreWhileTheyAreFew) {
    for (const Frames& frames : {Frames{1, 2, 3, 2, 4}, Frames{1, 2, 5}, Frames{}, Frames{1, 2, 3, 2, 4}})
        EXPECT_EQ(stored(frames), frames);
    EXPECT_EQ(defined.stack_parents.size(), 6U);
    EXPECT_EQ(table.folded_samples(), 0U);
}

TEST_F(Stacks, OnlyARareRecursionIsFoldedAndItKeepsEveryLocation) {
    add_varied(1000, 4);
    for (uint32_t last_room = 0; last_room < 200; last_room++) table.extend(0, LocationId(200 + last_room));
    const uint64_t before = table.folded_samples();
    const Frames recursion{1, 3, 2, 3, 4, 2, 3, 5, 6};
    EXPECT_EQ(stored(recursion), (Frames{1, 3, gap, 2, gap, 4, gap, 5, 6}));
    EXPECT_EQ(stored(recursion), recursion);
    EXPECT_EQ(stored({7, 8, 9}), (Frames{7, 8, 9}));
    EXPECT_EQ(table.folded_samples(), before + 1);
    EXPECT_LT(defined.stack_parents.size(), 70'000U);
}

TEST_F(Stacks, StopGrowingThoughFoldingDoesNotHelp) {
    add_varied(4000, 1000);
    const size_t size = defined.stack_parents.size();
    add_varied(4000, 1000);
    EXPECT_LE(defined.stack_parents.size(), size + 1000);
    EXPECT_FALSE(table.find(Frames{1, 2, 3}).has_callers);
    EXPECT_EQ(stored({1, 2, 3}), (Frames{1, 2, 3}));
}

}  // namespace
}  // namespace parscope::collector
