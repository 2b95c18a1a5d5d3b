// The rules about memory, and the choice of an allocation's place, on models that are filled in by hand.
#include "analysis/rules.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <csignal>

#include "analysis/memory/origin.hpp"
#include "analysis/system/request.hpp"
#include "analysis/table/rows.hpp"
#include "schema/system.hpp"

namespace parscope::analysis {
namespace {

constexpr Nanoseconds second = 1'000'000'000;
constexpr double mb = 1e6;

// One process for ten seconds, read twice a second.
class MemoryRules : public testing::Test {
protected:
    MemoryRules() {
        segment.node.name = "n1";
        segment.last_snapshot = 10 * second;
        process.segment = &segment;
        process.facts.ended_ns = model::never;
        run.nodes = {"n1"};
        model::assign_ranks(run);
        run.code.finish();
    }

    template <class Record>
    static model::Row<Record>& add(model::MetricStore& store) {
        auto row = std::make_unique<model::Row<Record>>();
        row->record_type = model::record_type_of<Record>;
        return static_cast<model::Row<Record>&>(*store.series.emplace_back(std::move(row)));
    }

    void hold(double (*bytes_at)(double time)) {
        usage.history.clear();
        for (double time = 0.5; time <= 10; time += 0.5)
            usage.history.push_back({{.read = Nanoseconds(time * second), .resident = std::llround(bytes_at(time))}});
    }

    void limit(const char* kind, double most_used, int kills = 0) {
        segment.series.clear();
        auto& shared = add<schema::MemoryLimit>(segment);
        shared.kind = kind;
        shared.limit = 1'000'000'000;
        shared.most_used = std::llround(most_used);
        shared.kills = kills;
    }

    rules::Finding found(const char* rule) const {
        const Analysis analysis(run);
        const Query query{analysis};
        const rules::Findings findings = rules::rule_named(rule).apply(rules::Evidence(query));
        return findings.empty() ? rules::Finding() : findings.front();
    }

    std::optional<double> requested_memory(const char* column) const {
        const Analysis analysis(run);
        const table::Rows request(tables::request(Query{analysis}));
        return request.has(column, 1) ? std::optional(request.number(column, 1)) : std::nullopt;
    }

    model::Run run;
    model::Segment& segment = run.segments.emplace_back();
    Process& process = run.processes.emplace_back();
    model::Row<schema::Usage>& usage = add<schema::Usage>(process);
};

TEST_F(MemoryRules, SteadyGrowthHasItsRateAndItsEnd) {
    hold([](double time) { return 100 * mb + 10 * mb * time; });
    limit("cgroup", 500 * mb);
    EXPECT_EQ(found("memory_growth").evidence,
              "Rank 0 went from 120 MB to 200 MB in 8.00 s, or 10.0 MB a second. At that rate the 1.00 GB on n1 would "
              "last 50.0 s more.");
}

TEST_F(MemoryRules, GrowthCountsUpToItsPeak) {
    hold([](double time) { return time <= 9 ? 100 * mb + 10 * mb * time : 20 * mb; });
    EXPECT_EQ(found("memory_growth").evidence, "Rank 0 went from 120 MB to 190 MB in 7.00 s, or 10.0 MB a second.");
}

TEST_F(MemoryRules, OneReadingInTwoSnapshotsCountsOnce) {
    hold([](double) { return 100 * mb; });
    usage.history.push_back(usage.history.back());
    EXPECT_EQ(requested_memory("used"), 100 * mb);
}

TEST_F(MemoryRules, AJobThatWasKilledForMemoryIsToldToAskForTwiceItsLimit) {
    hold([](double) { return 300 * mb; });
    process.facts.ended_ns = 10 * second;
    run.end = format::JobEnd{.wall_ns = 10 * second, .exit_code = 128 + SIGKILL, .signal = SIGKILL};
    limit("cgroup", 300 * mb);
    EXPECT_EQ(requested_memory("advised"), std::nullopt) << "something else has killed it";
    limit("cgroup", 300 * mb, 1);
    EXPECT_EQ(requested_memory("advised"), 1950.0 * (1 << 20));
}

TEST_F(MemoryRules, OtherShapesAreNoSteadyGrowth) {
    for (double (*const shape)(double) : std::initializer_list<double (*)(double)>{
             [](double time) { return 100 * mb * std::min(time, 6.0); },  // levels off
             [](double time) { return time < 5 ? 100 * mb : 900 * mb; },  // one step
             [](double time) { return 100 * mb + 3 * mb * time; },        // few bytes
             [](double time) { return 5000 * mb + 10 * mb * time; },      // a small share
             [](double time) { return 100 * mb * std::fmod(time, 3.0); }}) {
        hold(shape);
        EXPECT_EQ(found("memory_growth").title, "");
    }
}

TEST_F(MemoryRules, ASharedLimitIsNearFromNineTenths) {
    hold([](double) { return 800 * mb; });
    limit("cgroup", 890 * mb);
    EXPECT_EQ(found("memory_limit").title, "");
    for (const char* kind : {"cgroup", "node"}) {
        limit(kind, 910 * mb);
        EXPECT_EQ(found("memory_limit").title, "Memory on n1 is near its limit");
    }
    hold([](double) { return 100 * mb; });
    EXPECT_EQ(found("memory_limit").title, "") << "others have filled it";
}

TEST_F(MemoryRules, AKillIsOursOnlyIfAProcessDiedOfIt) {
    limit("cgroup", 500 * mb, 1);
    EXPECT_EQ(found("memory_limit").title, "");
    process.facts.ended_ns = 9 * second;
    process.facts.signal = SIGKILL;
    EXPECT_EQ(found("memory_limit").title, "A process on n1 was killed for lack of memory");
}

TEST_F(MemoryRules, TheAddressSpaceHasItsOwnLimit) {
    add<schema::Limits>(process).address_space = 1'000'000'000;
    usage.peak_address_space = 890'000'000;
    EXPECT_EQ(found("memory_limit").title, "");
    usage.peak_address_space = 910'000'000;
    EXPECT_EQ(found("memory_limit").title, "Rank 0 is near its limit of memory");
}

TEST_F(MemoryRules, AllocatedCoresAreIdleUnlessOthersUseThemOrTheJobNeedsTheirMemory) {
    for (const auto& [name, value] : {std::pair("SLURM_JOB_ID", "7"), {"SLURM_JOB_CPUS_PER_NODE", "4"}}) {
        auto& setting = add<schema::Setting>(process);
        std::tie(setting.name, setting.value, setting.source) = std::tuple(name, value, "scheduler");
    }
    process.facts.ended_ns = 10 * second;
    run.end = format::JobEnd{.wall_ns = 10 * second};
    segment.has_ended = true;
    segment.node.cores = {0, 1, 2, 3};
    segment.load.busy_ns = 10 * second;
    limit("node", 300 * mb);
    hold([](double) { return 300 * mb; });
    EXPECT_EQ(found("idle_cores").title, "The job leaves 3 of 4 cores idle");
    EXPECT_TRUE(found("idle_cores").advice.ends_with("ask for --ntasks=1 --cpus-per-task=1."));
    hold([](double) { return 600 * mb; });
    EXPECT_EQ(found("idle_cores").title, "");
    hold([](double) { return 300 * mb; });
    segment.load.busy_ns = 38 * second;
    EXPECT_EQ(found("idle_cores").title, "");
}

TEST(Allocators, AreToldFromTheProgramsOwnFunctions) {
    for (const char* function :
         {"std::vector<double>::resize", "xmalloc", "operator new[]", "gmx::Allocator<...>::allocate"})
        EXPECT_TRUE(is_allocator(function, "app")) << function;
    for (const char* function : {"allocate_all", "test_malloc", "Grid::allocate", "main"})
        EXPECT_FALSE(is_allocator(function, "app")) << function;
    EXPECT_TRUE(is_allocator("fftw_malloc", "libfftw3.so.3"));
    EXPECT_TRUE(is_allocator("strdup", "libc.so.6"));
    EXPECT_FALSE(is_allocator("cblas_dgemm", "libcblas.so.3"));
}

}  // namespace
}  // namespace parscope::analysis
