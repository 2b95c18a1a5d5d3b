#include <gtest/gtest.h>

#include <random>

#include "record/probes/cuda/busy_time.hpp"
#include "record/probes/cuda/routines.hpp"

namespace parscope::cuda {
namespace {

TEST(BusyTime, IsTheUnionOfStretchesInAnyOrder) {
    std::mt19937 random(1);
    for (int round = 0; round < 200; round++) {
        std::vector<Interval> room(512);
        std::vector<bool> is_busy(3100);
        BusyTime busy(room);
        Ticks sum = 0;
        for (int batch = 0; batch < 20; batch++) {
            std::vector<Interval> news(random() % 12);
            for (Interval& interval : news) {
                interval.from = Ticks(1 + random() % 3000);
                interval.to = interval.from + random() % 40;
                std::fill(is_busy.begin() + interval.from, is_busy.begin() + interval.to, true);
            }
            sum += busy.add(news);
            ASSERT_EQ(sum, std::count(is_busy.begin(), is_busy.end(), true));
        }
    }
}

TEST(BusyTime, ALongKernelThatComesLateFillsTheGapsThatAreForgotten) {
    Interval room[8];
    BusyTime busy(room);
    Ticks sum = 0;
    for (Ticks from = 100; from < 1100; from += 10) {
        Interval brief[] = {{from, from + 3}};
        sum += busy.add(brief);
    }
    EXPECT_EQ(sum, 300);
    Interval whole[] = {{50, 1200}};
    EXPECT_EQ(sum + busy.add(whole), 1150);
    Interval again[] = {{60, 1000}};
    EXPECT_EQ(busy.add(again), 0);
}

TEST(CublasRoutines, AreKnownByPrecisionAndWidthButNotInTheFirstInterface) {
    EXPECT_TRUE(find_routine("cublasZgemm_v2_64")->is_complex);
    EXPECT_TRUE(find_routine("cublasZgemm_v2_64")->has_wide_integers);
    EXPECT_FALSE(find_routine("cublasHgemm")->is_complex);
    EXPECT_EQ(find_routine("cublasDznrm2_v2")->routine->operations({.n = 10}), 40);
    for (const char* other :
         {"cublasDgemm", "cublasDtrsm", "cublasXtDgemm", "cublasLtMatmulDescCreate", "cublas", "dgemm_"})
        EXPECT_FALSE(find_routine(other)) << other;
}

}  // namespace
}  // namespace parscope::cuda
