
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "analysis/regions/completion.hpp"
#include "record/clock/clock.hpp"
#include "record/collector/sources/progress_limit.hpp"
#include "record/collector/sources/progress_log.hpp"
#include "schema/regions.hpp"

namespace parscope {
namespace {

using analysis::Report;

// The time of completion after each of 200 steps.
template <class Length>
std::vector<double> estimates(Length length_of) {
    std::vector<Report> reports{{0, 0}};
    std::vector<double> ends;
    for (int step = 1; step <= 200; step++) {
        const double now = reports.back().time + length_of(step);
        reports.push_back({now, static_cast<double>(step)});
        ends.push_back(now +
                       analysis::remaining_time(reports.back(), 200, analysis::rate_of(reports).value_or(0), 1, now));
    }
    return ends;
}

TEST(Estimate, IsSteadyUnderUnevenSteps) {
    const std::vector<double> alternating = estimates([](int step) { return step % 2 == 0 ? 9 : 1; });
    for (size_t step = 20; step < 200; step++) EXPECT_NEAR(alternating[step], 1000, 50) << step;
    const std::vector<double> with_checkpoints = estimates([](int step) { return step % 10 == 0 ? 11 : 1; });
    for (size_t step = 50; step < 200; step++) EXPECT_NEAR(with_checkpoints[step], 400, 40) << step;
}

TEST(Estimate, ForgetsASlowStart) {
    EXPECT_NEAR(estimates([](int step) { return step == 1 ? 20 : 1; })[100], 219, 8);
}

TEST(Estimate, MovesAwayWhileATaskIsStuck) {
    EXPECT_DOUBLE_EQ(analysis::remaining_time({10, 10}, 20, 1, 1, 10.5), 9.5);
    EXPECT_DOUBLE_EQ(analysis::remaining_time({10, 10}, 20, 1, 1, 500), 9);
    EXPECT_FALSE(analysis::rate_of(std::vector<Report>{{1, 5}, {2, 5}}));
}

// At 55% of 200 steps: the estimate of the rest, its range, and the truth.
template <class Length>
std::array<double, 4> outlook_of(Length length_of) {
    std::vector<Report> reports{{0, 0}};
    for (int step = 1; step <= 200; step++)
        reports.push_back({reports.back().time + length_of(step), static_cast<double>(step)});
    const std::span so_far(reports.data(), 111);
    const analysis::Outlook outlook(so_far, analysis::rate_of(so_far).value_or(0));
    EXPECT_NEAR(outlook.units_in(outlook.time_of(90)), 90, 1e-3);
    const auto [least, most] = outlook.range_of(90);
    return {outlook.time_of(90), least, most, reports.back().time - so_far.back().time};
}

TEST(Estimate, FollowsATrendAndHasTheTruthInItsRange) {
    for (const auto& [likely, least, most, truth] :
         {outlook_of([](int step) { return 6.0 + step; }), outlook_of([](int step) { return std::exp(step / 100.0); }),
          outlook_of([](int step) { return 1 + std::exp(-step / 40.0); })}) {
        EXPECT_NEAR(likely, truth, 0.05 * truth);
        EXPECT_TRUE(least < truth && truth < most);
    }
}

TEST(Estimate, TakesNeitherNoiseNorOneJumpForATrend) {
    EXPECT_NEAR(outlook_of([](int step) { return 1 + step * step % 7 / 3.0; })[0], 150, 8);
    EXPECT_LT(outlook_of([](int step) { return step < 85 ? 1 : 2; })[0], 180);
}

TEST(Task, BeginsAnewOnlyWhenItFallsFarBack) {
    schema::Stored<schema::Progress> task{};
    for (const int done : {0, 50, 49}) schema::advance(task, done, 100, Nanoseconds(1 + task.reports));
    EXPECT_EQ(task.started, 1U);
    schema::advance(task, 2, 100, Nanoseconds(9));
    EXPECT_EQ(task.started, 9U);
    EXPECT_EQ(task.first_done, 2);
}

class Log : public testing::Test {
protected:
    ~Log() override { std::filesystem::remove(path); }

    void write(const std::string& text, std::ios::openmode mode = std::ios::app) const {
        std::ofstream(path, mode) << text;
    }

    collector::ProgressLog follow(const std::string& pattern = R"(^step ([\d,.D+]+)(?: of (\d+))?$)") const {
        return {path, collector::ProgressPattern(pattern), clock::wall() - clock::second};
    }

    const std::string path = testing::TempDir() + "progress-" + std::to_string(getpid());
};

TEST_F(Log, IsReadWhateverEndsItsLines) {
    collector::ProgressLog log = follow();
    EXPECT_FALSE(log.read(false).is_open);
    write("\xef\xbb\xbfstep 1\r\n");
    EXPECT_EQ(log.read(false).done, 1);
    write("step 2\rstep 1,200 of 5000\rother\n");
    EXPECT_EQ(log.read(false).done, 1200);
    EXPECT_EQ(log.read(false).total, 5000);
    write("step 1.5D+03\n");
    EXPECT_EQ(log.read(false).done, 1500);
}

TEST(ProgressPattern, TakesNoPartOfANumberForTheWhole) {
    const collector::ProgressPattern pattern("t = (\\S+)");
    for (const char* line : {"t = 0,450", "t = 4,5", "t = 00:04:10", "t = 1.200.000"})
        EXPECT_FALSE(pattern.match(line)) << line;
    for (const char* line : {"t = 45,", "t = 45%", "t = 45:"})
        EXPECT_EQ(pattern.match(line).value_or(collector::ProgressPattern::Match()).done, 45) << line;
}

TEST_F(Log, WaitsForTheRestOfALine) {
    collector::ProgressLog log = follow();
    write("step 7\nstep 1");
    EXPECT_EQ(log.read(false).done, 7);
    write("2\nstep 13");
    EXPECT_EQ(log.read(false).done, 12);
    EXPECT_EQ(log.read(true).done, 13);
}

TEST_F(Log, SurvivesHugeLines) {
    collector::ProgressLog log = follow(R"(.*step (\d+))");
    write("step 3 " + std::string(5'000'000, 'x') + "\n");
    EXPECT_EQ(log.read(false).done, 3);
    write(std::string(1994, ' ') + "step 456789\n");
    EXPECT_EQ(log.read(false).done, 3);
}

TEST_F(Log, IsFollowedWhenCutShortOrReplaced) {
    collector::ProgressLog log = follow();
    write("step 1\nstep 2\n");
    EXPECT_EQ(log.read(false).done, 2);
    write("step 3\n", std::ios::trunc);
    EXPECT_EQ(log.read(false).done, 3);
    write("step 4\nother lines\n", std::ios::trunc);
    EXPECT_EQ(log.read(false).done, 4);
    write("step 5\n");
    std::filesystem::remove(path);
    write("other\n");
    EXPECT_EQ(log.read(false).done, 5);
    write(std::string(100, '\0') + "step 6\n");
    EXPECT_EQ(log.read(false).done, 6);
}

TEST_F(Log, OfAnEarlierJobCountsOnlyOnceItIsWrittenAgain) {
    write("step 9\n");
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
    collector::ProgressLog log = follow();
    EXPECT_FALSE(log.read(false).done);
    write("step 9\n", std::ios::trunc);
    EXPECT_EQ(log.read(false).done, 9);
}

TEST_F(Log, HasItsLinesCountedByAnEmptyGroup) {
    collector::ProgressLog log = follow("converged()");
    write("converged\nnot yet\nconverged\n");
    EXPECT_EQ(log.read(false).done, 2);
}

TEST(TimeLimit, IsSpelledAsSchedulersDo) {
    EXPECT_EQ(collector::seconds_in("90"), 90);
    EXPECT_EQ(collector::seconds_in("1:30"), 90);
    EXPECT_EQ(collector::seconds_in("2-01:00:05"), 49 * 3600 + 5);
    for (const char* text : {"", "UNLIMITED", "1:", "-5", "1-2", "1-2-3:4:5", "1:2:3:4", "99999999999"})
        EXPECT_FALSE(collector::seconds_in(text)) << text;
}

}  // namespace
}  // namespace parscope
