#include <gtest/gtest.h>

#include "record/channel/formula.hpp"
#include "record/probes/sampler/pace.hpp"

namespace parscope::sampler {
namespace {

using channel::evaluate;

using clock::millisecond;
using clock::second;

TEST(Pace, GivesThreeDaysAtMost150000Samples) {
    int samples = 0;
    for (Nanoseconds age = 0; age < 3 * 24 * 3600 * second; age += falling_period(age)) samples++;
    EXPECT_GT(samples, 100'000);
    EXPECT_LE(samples, 150'000);
}

TEST(Pace, SlowsNewThreadsDownInAnOldProcess) {
    Pace pace;
    pace.begin();
    EXPECT_EQ(pace.period(), millisecond);
    pace.age_by(second / 2);
    EXPECT_EQ(pace.period(), 4 * millisecond);
    pace.begin();
    EXPECT_EQ(pace.period(), millisecond);
    pace.age_by(100 * second);
    pace.begin();
    EXPECT_EQ(pace.period(), 10 * millisecond);
}

TEST(Pace, VariesAPeriodBothWaysButNeverKeepsIt) {
    Pace pace;
    pace.begin();
    int longer = 0;
    for (int i = 0; i < 1000; i++) {
        const int64_t change = pace.vary(1000) - 1000;
        ASSERT_GE(std::abs(change), 30);
        ASSERT_LE(std::abs(change), 100);
        longer += change > 0 ? 1 : 0;
    }
    EXPECT_NEAR(longer, 500, 150);
}

constexpr uint64_t counted[] = {100, 7, 3};

TEST(Formula, CombinesAPresetsEvents) {
    EXPECT_EQ(evaluate("N0|", counted), 100);
    EXPECT_EQ(evaluate("N0|N1|-|N2|-|", counted), 90);
    EXPECT_EQ(evaluate("N0|N1|2|*|+|N2|16|*|+|", counted), 162);
    EXPECT_EQ(evaluate("N0|4|/", counted), 25);
}

TEST(Formula, HasNoValueWhenItIsMalformed) {
    for (const char* postfix : {"", "N3|", "N0|+|", "N0|N1|", "N0|#|*|"})
        EXPECT_EQ(evaluate(postfix, counted), std::nullopt) << postfix;
}

}  // namespace
}  // namespace parscope::sampler
