#include "record/timing/time_format.hpp"

#include <gtest/gtest.h>

namespace parscope::timing {
namespace {

using clock::microsecond;
using clock::millisecond;
using clock::second;

TEST(TimeFormat, RoundsDownAndShowsHoursFromTheFirst) {
    const TimeOptions options{.format = "%E %e"};
    EXPECT_EQ(time_report(options, {.wall = 3599 * second + 999 * millisecond}), "59:59.99 3599.99\n");
    EXPECT_EQ(time_report(options, {.wall = 3600 * second}), "1:00:00 3600.00\n");
    EXPECT_EQ(time_report(options, {.wall = (100 * 3600 + 62) * second + 50 * millisecond}), "100:01:02 360062.05\n");
}

TEST(TimeFormat, GivesTheShareOfCpuForTheShortestAndTheLargestJobs) {
    const TimeOptions options{.format = "%P"};
    EXPECT_EQ(time_report(options, {.wall = 0, .user_ns = Nanoseconds(0), .system_ns = Nanoseconds(0)}), "?%\n");
    EXPECT_EQ(
        time_report(options, {.wall = 400 * microsecond, .user_ns = 100 * microsecond, .system_ns = Nanoseconds(0)}),
        "25%\n");
    const Nanoseconds day = 86'400 * second;
    EXPECT_EQ(time_report(options, {.wall = day, .user_ns = 100'000 * day, .system_ns = day}), "10000100%\n");
}

}  // namespace
}  // namespace parscope::timing
