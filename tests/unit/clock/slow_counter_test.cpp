// A counter of 25 MHz, as many Arm machines have, on which most polls begin and end in one tick.
#include <gtest/gtest.h>

#include <random>

#include "record/clock/clock.hpp"
#include "record/runtime/poll_pace.hpp"

namespace parscope {
namespace {

constexpr uint64_t frequency = 25'000'000;
constexpr int doublings = clock::doublings_for(frequency);
constexpr double tick_ns = 1e9 / (frequency << doublings);

struct SlowCounter {
    // Each reading takes `cost_ns`.
    Ticks read() { return Ticks(static_cast<uint64_t>((ns += cost_ns) * frequency / 1e9) << doublings); }

    double cost_ns;
    double ns = 1e9;
};

// The share of a loop's time that is counted as its polls'.
double share_in_polls(double poll_ns, double work_ns) {
    SlowCounter counter{4};
    runtime::timer_overhead = clock::overhead_of([&] { return counter.read(); });
    runtime::PollPace pace;
    std::minstd_rand random(1);
    const double began = counter.ns;
    Ticks counted = 0;
    for (int i = 0; i < 1'000'000; i++) {
        const Ticks start = pace.skips() ? Ticks(0) : counter.read();
        counter.ns += poll_ns * static_cast<double>(800 + random() % 401) / 1000;
        if (start == 0) {
            counted += pace.skip();
        } else {
            const Ticks duration = counter.read() - start;
            pace.time(start, duration);
            counted += duration;
        }
        counter.ns += work_ns;
    }
    return static_cast<double>(counted) * tick_ns / (counter.ns - began);
}

TEST(SlowCounter, IsDoubledUntilATickIsAtMostANanosecond) {
    EXPECT_EQ(clock::doublings_for(25'000'000), 6);
    EXPECT_EQ(clock::doublings_for(121'875'000), 4);
    EXPECT_EQ(clock::doublings_for(1'000'000'000), 0);
    EXPECT_EQ(clock::doublings_for(0), 0);
}

TEST(SlowCounter, HasTheCostOfItsReadingsThoughManyFallInOneStep) {
    for (const double cost_ns : {0.3, 4.0, 55.0}) {
        SlowCounter counter{cost_ns};
        EXPECT_NEAR(clock::overhead_of([&] { return counter.read(); }) * tick_ns, 2 * cost_ns, 0.05 * cost_ns);
    }
}

TEST(SlowCounter, ATightLoopOfPollsIsAllInItsPolls) {
    for (const double poll_ns : {9.0, 17.0, 33.0, 55.0}) EXPECT_NEAR(share_in_polls(poll_ns, 0), 0.97, 0.05) << poll_ns;
}

TEST(SlowCounter, TheWorkBetweenPollsIsNotTheirs) {
    // A poll's estimate includes one reading.
    EXPECT_NEAR(share_in_polls(16, 64), 0.25, 0.03);
    EXPECT_NEAR(share_in_polls(16, 2000), 0.01, 0.002);
}

}  // namespace
}  // namespace parscope
