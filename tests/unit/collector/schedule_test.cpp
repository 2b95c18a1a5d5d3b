#include "record/collector/schedule.hpp"

#include <gtest/gtest.h>

#include <set>

namespace parscope::collector {
namespace {

using clock::millisecond;
using clock::second;

std::set<Nanoseconds> snapshots_of(Nanoseconds first_age, int crowd) {
    std::set<Nanoseconds> ages;
    for (Nanoseconds age = first_age; age < 1000 * second;)
        ages.insert(age = next_multiple(age, periods_at(age, crowd).snapshot));
    return ages;
}

TEST(Schedule, ANodeThatStartsLaterWorksWhenTheOthersDo) {
    const std::set<Nanoseconds> all = snapshots_of(0, 2);
    EXPECT_EQ(snapshots_of(370 * millisecond, 2), std::set(all.find(400 * millisecond), all.end()));
    EXPECT_TRUE(snapshots_of(-250 * millisecond, 2).contains(-200 * millisecond));
}

TEST(Schedule, ACrowdedNodeHasFewerSnapshotsAtTheSameMoments) {
    const std::set<Nanoseconds> all = snapshots_of(0, 2);
    const std::set<Nanoseconds> fewer = snapshots_of(0, 128);
    EXPECT_LT(fewer.size(), all.size() * 2 / 3);
    EXPECT_TRUE(std::ranges::includes(all, fewer));
}

TEST(Schedule, TheRunIsNeverFarBehind) {
    EXPECT_EQ(periods_at(3 * second, 2).store, 800 * millisecond);
    EXPECT_EQ(periods_at(86400 * second, 2).store, 3200 * millisecond);
    EXPECT_EQ(periods_at(86400 * second, 128'000).store, 12800 * millisecond);
    EXPECT_EQ(periods_at(86400 * second, 128'000).look, 1600 * millisecond);
}

}  // namespace
}  // namespace parscope::collector
