#include "record/runtime/range_tree.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

namespace parscope::runtime {

// Instead of the runtime's own.
void* allocate(size_t /*size*/) {
    static std::deque<std::array<uint64_t, 8>> blocks;
    return &blocks.emplace_back();
}

namespace {

struct Begun {
    uintptr_t begin;
};

TEST(RangeTree, AgreesWithASetThroughManyChanges) {
    RangeTree<Begun> tree;
    std::set<uintptr_t> expected;
    std::mt19937 random(1);
    for (int step = 0; step < 20'000; step++) {
        const uintptr_t changed = 1 + random() % 500;
        const bool was_there = expected.erase(changed) != 0;
        ASSERT_EQ(tree.remove(changed).has_value(), was_there);
        if (!was_there) {
            ASSERT_TRUE(tree.insert({changed}));
            expected.insert(changed);
        }
        const uintptr_t asked = random() % 502;
        const auto [before, after] = tree.around(asked);
        const auto next = expected.upper_bound(asked);
        ASSERT_EQ(before != nullptr ? before->begin : 0, next != expected.begin() ? *std::prev(next) : 0);
        ASSERT_EQ(after != nullptr ? after->begin : 0, next != expected.end() ? *next : 0);
    }
}

}  // namespace
}  // namespace parscope::runtime
