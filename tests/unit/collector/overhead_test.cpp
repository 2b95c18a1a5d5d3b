#include <gtest/gtest.h>

#include <thread>

#include "record/collector/sources/source.hpp"

namespace parscope::collector {
namespace {

// Whether a rank and its launcher are charged for the collector, after a second in which the rank kept so many cores
// busy.
std::pair<bool, bool> charged(unsigned cores) {
    constexpr Nanoseconds second = 1'000'000'000;
    const format::Job job;
    InternTables intern_tables;
    MetricWriter node(intern_tables);
    MetricWriter of_rank(intern_tables);
    MetricWriter of_launcher(intern_tables);
    format::Process rank{.pid = 2, .mpi = format::Mpi{.init_returned_ns = 1}};
    const format::Process launcher{.pid = 1};
    const std::map<uint32_t, format::Thread> threads;
    const std::unique_ptr<Source> source = overhead_source(job);
    for (const Nanoseconds now : {1000 * second, 1001 * second}) {
        rank.user_ns += cores * second;
        source->take({job, now, node, {{rank, threads, of_rank}, {launcher, threads, of_launcher}}});
    }
    const auto has_series = [](const MetricWriter& metrics) {
        format::Ledger copy;
        metrics.copy_to(copy);
        return !copy.entries.empty();
    };
    return {has_series(of_rank), has_series(of_launcher)};
}

TEST(Overhead, FallsOnTheRanksOnlyWhileNoCoreIsIdle) {
    EXPECT_EQ(charged(std::thread::hardware_concurrency()), std::pair(true, false));
    EXPECT_EQ(charged(0), std::pair(false, false));
}

}  // namespace
}  // namespace parscope::collector
