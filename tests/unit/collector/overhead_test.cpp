#include <gtest/gtest.h>

#include "record/clock/clock.hpp"
#include "record/collector/idle_cores.hpp"
#include "record/collector/sources/source.hpp"

namespace parscope::collector {
namespace {

using clock::second;

// Whether a rank and its launcher are charged for the collector, after a second in which the rank and processes that
// have ended took so much of a single core.
std::pair<bool, bool> charged(Nanoseconds by_rank, Nanoseconds by_ended) {
    IdleCores cores({});
    cores.note(0, 1000 * second);
    const format::Job job;
    InternTables intern_tables;
    MetricWriter node(intern_tables);
    MetricWriter of_rank(intern_tables);
    MetricWriter of_launcher(intern_tables);
    const format::Process rank{.pid = 2, .mpi = format::Mpi{.init_returned_ns = 1}};
    const format::Process launcher{.pid = 1};
    const std::map<uint32_t, format::Thread> threads;
    const std::unique_ptr<Source> source = overhead_source(job);
    cores.note_ended(by_ended);
    cores.note(by_rank, 1001 * second);
    source->take({.job = job,
                  .now = 1001 * second,
                  .node = node,
                  .processes = {{rank, threads, of_rank}, {launcher, threads, of_launcher}},
                  .spare_time = cores.spare_time()});
    const auto has_series = [](const MetricWriter& metrics) {
        format::Ledger copy;
        metrics.copy_to(copy);
        return !copy.entries.empty();
    };
    return {has_series(of_rank), has_series(of_launcher)};
}

TEST(Overhead, FallsOnTheRanksOnlyWhileNoCoreIsIdle) {
    EXPECT_EQ(charged(second, 0), std::pair(true, false));
    EXPECT_EQ(charged(0, second), std::pair(true, false));
    EXPECT_EQ(charged(0, 0), std::pair(false, false));
}

}  // namespace
}  // namespace parscope::collector
