// Each rule has a run that triggers it, and one that nearly does.
#include <gtest/gtest.h>

#include <csignal>

#include "analysis/made_up_run.hpp"
#include "analysis/rules.hpp"
#include "analysis/table/totals.hpp"
#include "schema/blocking.hpp"
#include "schema/system.hpp"

namespace parscope::made_up {
namespace {

struct Case {
    const char* rule;
    int ranks;
    int nodes;
    void (*make)(Run& run, bool triggers);
};

void PrintTo(const Case& tested, std::ostream* out) { *out << tested.rule; }

// A healthy second, each rank on a core of its own.
void work(Run& run) {
    for (int step = 0; step < 5; step++) {
        run.compute_all("solve", 200 * ms);
        run.collective("MPI_Allreduce");
    }
    for (size_t rank = 0; rank < run.ranks.size(); rank++) {
        run.ranks[rank].thread = {.cpu_ns = 1000 * ms, .cpus = std::to_string(rank / run.nodes.size())};
        run.ranks[rank].facts.user_ns = 1000 * ms;
        run.nodes[rank % run.nodes.size()].load.busy_ns += 1000 * ms;
    }
}

void place(Run& run, const std::string& cpus, Nanoseconds queued) {
    work(run);
    for (RankState& rank : run.ranks) rank.thread = {.cpu_ns = 1000 * ms - queued, .queued_ns = queued, .cpus = cpus};
}

constexpr Case cases[] = {
    {"uneven_load", 2, 1,
     [](Run& run, bool triggers) {
         run.compute(0, "solve", (triggers ? 270 : 230) * ms);
         work(run);
     }},
    {"serial_section", 4, 1,
     [](Run& run, bool triggers) {
         run.compute(0, "read_input", (triggers ? 80 : 60) * ms);
         run.broadcast(0);
         work(run);
     }},
    {"late_partner", 2, 1,
     [](Run& run, bool triggers) {
         for (int turn = 0; turn < 20; turn++) {
             run.compute(turn % 2, "pack", (triggers ? 24 : 19) * ms);
             run.send(turn % 2, 1 - turn % 2);
         }
         work(run);
     }},
    {"tiny_messages", 2, 1,
     [](Run& run, bool triggers) {
         for (int turn = 0; turn < 100'000; turn++) run.send(turn % 2, 1 - turn % 2, triggers ? 256 : 257);
     }},
    {"barriers", 2, 1,
     [](Run& run, bool triggers) {
         run.latency = 100 * us;
         for (int turn = 0; turn < (triggers ? 1200 : 1000); turn++) run.collective();
         work(run);
     }},
    {"polling", 2, 1,
     [](Run& run, bool triggers) {
         for (const int rank : {0, 1}) run.poll(rank, 1'000'000, 200 * ms, (triggers ? 120 : 80) * ms);
         work(run);
     }},
    {"too_many_threads", 2, 1,
     [](Run& run, bool triggers) {
         place(run, "0-1", 30 * ms);
         run.ranks[0].other_threads = {
             {.number = 1, .cpu_ns = (triggers ? 700 : 250) * ms, .queued_ns = 200 * ms, .cpus = "0-1"}};
         if (!triggers) run.ranks[0].other_threads[0].queued_ns = 40 * ms;
     }},
    {"shared_core", 2, 1,
     [](Run& run, bool triggers) { place(run, triggers ? "0" : "0-1", (triggers ? 500 : 10) * ms); }},
    {"shared_core", 2, 1,
     [](Run& run, bool triggers) {
         work(run);
         run.nodes[0].facts.cores = triggers ? std::vector<uint32_t>{0, 0, 2, 2} : std::vector<uint32_t>{0, 1, 0, 1};
     }},
    {"unbound_ranks", 2, 1, [](Run& run, bool triggers) { place(run, "0-3", (triggers ? 130 : 100) * ms); }},
    {"slow_node", 4, 2,
     [](Run& run, bool triggers) {
         run.compute(1, "solve", 150 * ms);
         run.compute(3, "solve", (triggers ? 150 : 80) * ms);
         work(run);
     }},
    {"stack_limit", 1, 1,
     [](Run& run, bool triggers) {
         work(run);
         run.ranks[0].facts.stack_limit_bytes = 8'000'000;
         run.ranks[0].facts.stack_bytes = 5'000'000;
         run.ranks[0].facts.signal = triggers ? SIGSEGV : SIGTERM;
     }},
    {"locked_memory_limit", 2, 2,
     [](Run& run, bool triggers) {
         work(run);
         run.ranks[0].facts.locked_limit_bytes = 65536;
         run.nodes[triggers ? 0 : 1].facts.fast_network = "mlx5_0";
     }},
    {"swapping", 2, 1,
     [](Run& run, bool triggers) {
         work(run);
         run.nodes[0].load.swapped_in_bytes = 500'000'000;
         run.ranks[1].facts.major_faults = 50'000;
         run.ranks[1].facts.swapped_bytes = triggers ? 100'000'000 : 0;
     }},
    {"governor", 2, 1,
     [](Run& run, bool triggers) {
         work(run);
         run.nodes[0].facts.governor = triggers ? "powersave" : "";
     }},
    {"busy_neighbour", 2, 1,
     [](Run& run, bool triggers) {
         work(run);
         run.nodes[0].load.busy_ns += 1000 * ms;
         run.ranks[0].thread.queued_ns = (triggers ? 130 : 100) * ms;
     }},
    {"tcp", 2, 2,
     [](Run& run, bool triggers) {
         run.latency = 20 * ms;
         for (int turn = 0; turn < 20; turn++) run.send(turn % 2, 1 - turn % 2, 1'000'000);
         for (const int each : {0, 1}) {
             run.ranks[each].facts.tcp_sent_bytes = 9'000'000;
             run.nodes[each].facts.fast_network = triggers ? "mlx5_0" : "";
         }
     }},
};

class Rule : public testing::TestWithParam<Case> {
protected:
    static std::vector<Row> findings(bool triggers) {
        made_up::Run run(GetParam().ranks, GetParam().nodes);
        GetParam().make(run, triggers);
        std::vector<Row> rows = run.table("findings");
        std::erase_if(rows, [](const Row& row) { return row.text("rule") != GetParam().rule; });
        return rows;
    }
};

TEST_P(Rule, Fires) {
    const std::vector<Row> rows = findings(true);
    ASSERT_EQ(rows.size(), 1);
    for (const char* column : {"title", "evidence", "advice"}) EXPECT_GT(rows[0].text(column).size(), 10);
}

TEST_P(Rule, DoesNotFireJustShortOfIt) { EXPECT_EQ(findings(false).size(), 0); }

INSTANTIATE_TEST_SUITE_P(Findings, Rule, testing::ValuesIn(cases));

TEST(Findings, AHealthyRunGetsNone) {
    made_up::Run run(8, 2);
    work(run);
    EXPECT_EQ(run.table("findings").size(), 0);
}

TEST(Findings, TheGreatestSavingComesFirstAndIsWhatSharingOutWouldSave) {
    made_up::Run run(4);
    run.nodes[0].facts.governor = "powersave";
    run.compute(0, "read_input", 200 * ms);
    run.broadcast(0);
    run.compute(2, "solve", 400 * ms);
    work(run);
    const std::vector<Row> rows = run.table("findings");
    ASSERT_EQ(rows.size(), 3);
    EXPECT_NEAR(rows[0]["saving_s"], 0.4 - 0.4 / 4, 1e-3);
    EXPECT_NEAR(rows[1]["saving_s"], 0.2 - 0.2 / 4, 1e-3);
    EXPECT_TRUE(rows[2].is_null("saving_s"));
}

TEST(Findings, RulesExplainOnlyRulesThatExist) {
    for (const analysis::rules::Rule& rule : analysis::rules::all_rules())
        for (const std::string& name : table::column_names(rule.explains))
            EXPECT_EQ(analysis::rules::rule_named(name).name, name);
}

TEST(Findings, OneImbalanceInTwoFunctionsIsOneFinding) {
    made_up::Run run(2);
    for (int step = 0; step < 5; step++)
        for (const auto& [function, time] : {std::pair("smooth", 40 * ms), {"precondition", 30 * ms}}) {
            run.compute(0, function, 4 * time);
            run.compute(1, function, time);
            run.caller = function;
            run.collective("MPI_Allreduce");
        }
    const std::vector<Row> rows = run.table("findings");
    ASSERT_EQ(rows.size(), 1);
    EXPECT_NEAR(rows[0]["saving_s"], 5 * 0.07 * (4 - 2.5), 1e-3);
    EXPECT_EQ(rows[0].text("evidence"),
              "Meanwhile rank 0 ran smooth (0.80 s, against 0.20 s on rank 1), and precondition.");
}

TEST(Findings, BalanceIsJudgedInThePhaseOfTheWaiting) {
    made_up::Run run(2);
    for (int step = 0; step < 20; step++) {
        run.compute(step / 10, "solve", (step < 10 ? 80 : 60) * ms);
        run.compute(1 - step / 10, "solve", (step < 10 ? 20 : 10) * ms);
        run.collective("MPI_Allreduce");
    }
    const std::vector<Row> rows = run.table("findings");
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(rows[0].text("rule"), "uneven_load");
    EXPECT_NE(rows[0].text("evidence").find("from 0.1 to 0.9 s"), std::string::npos) << rows[0].text("evidence");
}

TEST(Findings, AnImbalanceIsStillOneWhereTheLateRankSharesItsCpu) {
    made_up::Run run(2);
    for (int step = 0; step < 20; step++) {
        run.compute(0, "solve", 60 * ms);
        run.ranks[0].now += 60 * ms;
        run.compute(1, "solve", 25 * ms);
        run.collective("MPI_Allreduce");
    }
    run.ranks[0].thread = {.cpu_ns = 1200 * ms, .queued_ns = 1200 * ms, .cpus = "0"};
    for (const Row& row : run.table("findings")) EXPECT_NE(row.text("rule"), "late_partner");
    const analysis::rules::Findings found =
        analysis::rules::rule_named("uneven_load").apply(analysis::rules::Evidence({run.analysis()}));
    ASSERT_EQ(found.size(), 1);
    EXPECT_EQ(found[0].evidence, "Meanwhile rank 0 ran solve (1.20 s, against 0.50 s on rank 1).");
}

TEST(Findings, RanksThatQueueForACpuAreNotToldToRemoveBarriers) {
    made_up::Run run(2);
    run.latency = 1 * ms;
    for (int turn = 0; turn < 500; turn++) run.collective();
    work(run);
    for (RankState& rank : run.ranks) rank.thread = {.cpu_ns = 750 * ms, .queued_ns = 750 * ms, .cpus = "0"};
    const std::vector<Row> rows = run.table("findings");
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(rows[0].text("rule"), "shared_core");
}

// Without its barrier, each turn's waiting either goes, or only moves to the all-reduce that follows.
TEST(Findings, WhatBarriersCostIsFoundByAReplayWithoutThem) {
    for (const bool moves : {false, true}) {
        made_up::Run run(2);
        for (int turn = 0; turn < 100; turn++) {
            run.compute(turn % 2, "solve", 10 * ms);
            run.collective();
            if (moves) run.collective("MPI_Allreduce");
        }
        std::vector<Row> rows = run.table("findings");
        std::erase_if(rows, [](const Row& row) { return row.text("rule") != "barriers"; });
        ASSERT_EQ(rows.size(), moves ? 0 : 1);
        for (const Row& row : rows) EXPECT_NEAR(row["saving_s"], 0.5, 1e-3);
    }
}

analysis::rules::Findings found_by(const char* rule, const model::Run& run) {
    const analysis::Analysis analysis(run);
    const analysis::Query query{analysis};
    return analysis::rules::rule_named(rule).apply(analysis::rules::Evidence(query));
}

std::vector<std::string> rules_that_fire(made_up::Run& run) {
    std::vector<std::string> rules;
    for (const Row& row : run.table("findings")) rules.push_back(row.text("rule"));
    return rules;
}

TEST(Findings, TheSpinningOfBlasIsNoWorkAndShowsWhoseThreadsTheyAre) {
    made_up::Run run(1);
    run.nodes[0].facts.cores = {0};
    run.compute(0, "solve", 200 * ms);
    run.compute(0, "solve/exec_blas_async_wait", 300 * ms);
    RankState& rank = run.ranks[0];
    rank.now += 500 * ms;
    rank.thread = {.cpu_ns = 500 * ms, .queued_ns = 500 * ms, .cpus = "0"};
    rank.other_threads = {{.number = 1, .cpu_ns = 500 * ms, .queued_ns = 500 * ms, .cpus = "0"}};
    rank.sampled_thread = 1;
    const std::vector<Row> rows = run.table("findings");
    ASSERT_EQ(rows.size(), 1);
    EXPECT_NEAR(rows[0]["saving_s"], 1 - 0.2, 2e-3);
    EXPECT_NE(rows[0].text("advice").find("OPENBLAS_NUM_THREADS=1"), std::string::npos) << rows[0].text("advice");
}

TEST(Findings, AListOfTransportsIsBlamedOnlyIfItRulesOutTheFasterOne) {
    for (const auto& [nodes, list, is_blamed] : {std::tuple(1, "tcp,self", true),
                                                 {1, "vader,tcp,self", false},
                                                 {1, "^vader", true},
                                                 {1, "^tcp", false},
                                                 {2, "vader,tcp,self", true},
                                                 {2, "openib,tcp,self", false},
                                                 {2, "^vader", false}}) {
        made_up::Run run(2, nodes);
        run.latency = 20 * ms;
        for (int turn = 0; turn < 20; turn++) run.send(turn % 2, 1 - turn % 2, 1'000'000);
        for (RankState& rank : run.ranks) rank.facts.tcp_sent_bytes = 9'000'000;
        for (Node& node : run.nodes) node.facts.fast_network = "mlx5_0";
        model::Run loaded = model::load_run(run.finish());
        auto& setting = add_row<schema::Setting>(loaded.processes.front());
        setting.name = "OMPI_MCA_btl";
        setting.value = list;
        const analysis::rules::Findings findings = found_by("tcp", loaded);
        ASSERT_EQ(findings.size(), 1);
        EXPECT_EQ(findings[0].advice.find(list) != std::string::npos, is_blamed) << list << " on " << nodes;
    }
}

// Ranks on the hardware threads of one core lose what nothing measures.
TEST(Findings, ACauseWithoutASavingHidesOnlyASmallSymptom) {
    for (const bool is_large : {false, true}) {
        made_up::Run run(2);
        run.latency = 1 * ms;
        for (int turn = 0; turn < (is_large ? 500 : 150); turn++) run.collective();
        work(run);
        run.nodes[0].facts.cores = {0, 0, 2, 2};
        std::vector<std::string> expected{"shared_core"};
        if (is_large) expected.insert(expected.begin(), "barriers");
        EXPECT_EQ(rules_that_fire(run), expected);
    }
}

TEST(Findings, AnImbalanceInAFlatProfileCountsItsSmallFunctionsToo) {
    made_up::Run run(2);
    run.sample_period = 97 * us;
    for (int kernel = 0; kernel <= 100; kernel++) {
        run.caller = "kernel" + std::to_string(kernel);
        run.compute(0, run.caller, (kernel == 0 ? 800 : 8) * ms);
        run.compute(1, run.caller, (kernel == 0 ? 200 : 2) * ms);
        run.collective("MPI_Allreduce");
    }
    const std::vector<Row> rows = run.table("findings");
    ASSERT_EQ(rows.size(), 1);
    EXPECT_NEAR(rows[0]["saving_s"], (1.6 - 0.4) / 2, 1e-3);
}

TEST(Findings, ASavingIsNotSharedWithAScriptThatOnlyWaitsForItsProgram) {
    constexpr Nanoseconds second = 1000 * ms;
    model::Run run;
    run.nodes = {"node"};
    model::Segment& segment = run.segments.emplace_back();
    segment.last_snapshot = second;
    for (const char* name : {"sh", "python"}) {
        model::Process& process = run.processes.emplace_back();
        process.facts = {.name = name, .ended_ns = second};
        process.segment = &segment;
    }
    add_row<schema::OffCpu>(run.processes[0]).since = Nanoseconds(0);
    auto& call = add_row<schema::BlockingCall>(run.processes[1]);
    call.kind = "gil";
    call.time = second;
    model::assign_ranks(run);
    run.code.finish();
    const analysis::rules::Findings findings = found_by("gil", run);
    ASSERT_EQ(findings.size(), 1);
    EXPECT_NEAR(findings[0].saving.value_or(0), 0.5, 1e-6);
}

TEST(Findings, AnOptionThatBindsToNothingIsNotBlamedForABinding) {
    for (const std::string place_of_rank : {"none", "socket"}) {
        made_up::Run run(2);
        place(run, "0", 500 * ms);
        model::Run loaded = model::load_run(run.finish());
        loaded.job.command = {"mpirun", "--bind-to", place_of_rank, "app"};
        const analysis::rules::Findings findings = found_by("shared_core", loaded);
        ASSERT_EQ(findings.size(), 1);
        EXPECT_EQ(findings[0].advice.find(place_of_rank) != std::string::npos, place_of_rank != "none");
    }
}

}  // namespace
}  // namespace parscope::made_up
