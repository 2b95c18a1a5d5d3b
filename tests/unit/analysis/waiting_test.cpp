#include <gtest/gtest.h>

#include <utility>

#include "analysis/made_up_run.hpp"
#include "analysis/tables.hpp"

namespace parscope::made_up {
namespace {

using schema::PartKind;

constexpr double exactly = 1e-9;

Row row_of(Run& run, const std::string& function) {
    for (const Row& row : run.table("mpi"))
        if (row.text("function") == function) return row;
    throw std::out_of_range(function);
}

double loss(Run& run, const std::string& name) {
    for (const Row& row : run.table("losses"))
        if (row.text("name") == name) return row["count"];
    return 0;
}

TEST(Waiting, AReceiveWaitsUntilTheSendBegins) {
    made_up::Run run(2);
    run.compute(0, "prepare", 50 * ms);
    run.send(0, 1);
    EXPECT_NEAR(row_of(run, "MPI_Recv")["wait_s"], 0.05, exactly);
    EXPECT_NEAR(row_of(run, "MPI_Recv")["transfer_s"], 2e-6, exactly);
    const Row wait = run.table("waits").front();
    EXPECT_EQ(
        std::tuple(wait.text("kind"), wait["rank"], wait["cause_rank"], wait.text("cause_function"), wait["estimated"]),
        std::tuple("late_sender", 1, 0, "prepare", 0));
}

TEST(Waiting, ASendThatIsOverBeforeItsReceiveWaitsForNothing) {
    made_up::Run run(2);
    run.compute(1, "prepare", 50 * ms);
    run.send(0, 1);
    EXPECT_EQ(row_of(run, "MPI_Send")["wait_s"] + row_of(run, "MPI_Recv")["wait_s"], 0);
}

TEST(Waiting, ALargeSendIsHeldUntilItsReceiverEntersMpiAgain) {
    made_up::Run run(2);
    const format::Part receive = run.message(PartKind::receive, 1, 0, 1 << 20);
    run.call(1, "MPI_Irecv", run.ranks[1].now + us);
    run.compute(1, "elsewhere", 40 * ms);
    const Nanoseconds entered = run.ranks[1].now;
    run.compute(0, "prepare", 10 * ms + us);
    run.call(0, "MPI_Send", entered + ms, {run.message(PartKind::send, 0, 1, 1 << 20)});
    run.call(1, "MPI_Wait", entered + ms, {receive});
    EXPECT_NEAR(row_of(run, "MPI_Send")["wait_s"], 0.03, exactly);
    EXPECT_EQ(run.table("waits").front().text("kind"), "late_receiver");
    EXPECT_EQ(run.table("waits").front().text("cause_function"), "elsewhere");
}

TEST(Waiting, ReceivesGetMessagesInTheOrderOfPostingNotOfCompleting) {
    made_up::Run run(2);
    const Nanoseconds start = run.ranks[0].now;
    run.call(1, "MPI_Irecv", start + us);
    run.call(1, "MPI_Irecv", start + 2 * us);
    run.call(0, "MPI_Send", start + us, {run.message(PartKind::send, 0, 1)});
    run.compute(0, "prepare", 20 * ms + us);
    run.call(0, "MPI_Send", run.ranks[0].now + us, {run.message(PartKind::send, 0, 1)});
    for (const Nanoseconds posted : {start + us, start}) {
        format::Part receive = run.message(PartKind::receive, 1, 0);
        receive.posted = posted;
        run.call(1, "MPI_Wait", std::max(run.ranks[0].now, run.ranks[1].now) + us, {receive});
    }
    EXPECT_NEAR(row_of(run, "MPI_Wait")["wait_s"], 0.02, exactly);
}

TEST(Waiting, OnlyThePollsOfALoopAreWaitingNotItsWork) {
    made_up::Run run(2);
    const format::Part receive = run.message(PartKind::receive, 1, 0);
    run.compute(0, "prepare", 30 * ms);
    run.call(0, "MPI_Send", run.ranks[0].now + us, {run.message(PartKind::send, 0, 1)});
    run.poll(1, 1000, 10 * ms, 20 * ms);
    run.call(1, "MPI_Test", run.ranks[1].now + 2 * us, {receive});
    EXPECT_NEAR(row_of(run, "MPI_Test")["wait_s"], 0.01, exactly);
}

TEST(Waiting, ABroadcastWaitsForItsRootAlone) {
    made_up::Run run(3);
    run.compute(0, "read", 10 * ms);
    run.compute(2, "dawdle", 30 * ms);
    run.broadcast(0);
    EXPECT_NEAR(row_of(run, "MPI_Bcast")["wait_s"], 0.01, exactly);
}

TEST(Waiting, AChainIsBlamedOnItsStart) {
    made_up::Run run(3);
    run.compute(0, "first", 90 * ms);
    run.send(0, 1);
    run.compute(1, "second", 10 * ms);
    run.send(1, 2);
    std::map<std::pair<double, std::string>, double> causes;
    for (const Row& row : run.table("waits"))
        if (row["rank"] == 2) causes[{row["cause_rank"], row.text("cause_function")}] += row["wait_s"];
    EXPECT_NEAR((causes[{0, "first"}]), 0.09, 0.001);
    EXPECT_NEAR((causes[{1, "second"}]), 0.01, 0.001);
}

TEST(Waiting, ADelayThatIsPassedOnAStepLaterIsBlamedOnItsStart) {
    made_up::Run run(4);
    for (int step = 0; step < 20; step++) {
        if (step % 5 == 0) run.compute(0, "refine", 10 * ms);
        run.compute_all("solve", 30 * ms);
        run.exchange({{1}, {0, 2}, {1, 3}, {2}});
    }
    const std::vector<Row> waits = run.table("waits");
    for (const Row& row : std::span(waits).first(3)) {
        EXPECT_EQ(std::pair(row["cause_rank"], row.text("cause_function")), std::pair(0.0, std::string("refine")));
        EXPECT_NEAR(row["wait_s"], 0.04, 0.001);
    }
}

TEST(Waiting, RanksThatTakeTurnsBlameEachOtherAndNotThemselves) {
    made_up::Run run(3);
    for (int turn = 0; turn < 30; turn++) {
        run.compute(turn % 3, "work", 10 * ms);
        run.send(turn % 3, (turn + 1) % 3);
    }
    const std::vector<Row> waits = run.table("waits");
    for (const Row& row : std::span(waits).first(6)) {
        EXPECT_NE(row["cause_rank"], row["rank"]);
        EXPECT_NEAR(row["wait_s"], 0.1, 0.012);
    }
}

TEST(Waiting, TheCauseIsWhereTheRanksDifferThoughTheyTakeTurnsAndShareHelpers) {
    made_up::Run run(3);
    for (int step = 0; step < 30; step++) {
        run.compute(step % 3, "step/refine/sweep/memcpy", 5 * ms);
        run.compute_all("step/solve/sweep/memcpy", 20 * ms);
        run.collective();
    }
    for (const Row& row : run.table("waits")) EXPECT_EQ(row.text("cause_function"), "refine");
    EXPECT_NEAR(run.sum("waits", "wait_s"), 0.3, exactly);
}

TEST(Waiting, ADelayWithoutSamplesIsPlacedBeforeTheNextCall) {
    made_up::Run run(2);
    run.ranks[0].now += 50 * ms;
    run.send(0, 1);
    const Row wait = run.table("waits").front();
    EXPECT_EQ(std::pair(wait.text("cause_function"), wait.text("cause_before")),
              std::pair(std::string("main"), std::string("MPI_Send")));
}

TEST(Waiting, WhatCannotBeSplitIsNullAndALoss) {
    made_up::Run run(2);
    run.call(0, "MPI_File_write_all", run.ranks[0].now + ms);
    run.call(1, "MPI_Recv", run.ranks[1].now + ms, {run.message(PartKind::receive, 1, 0)});
    EXPECT_TRUE(row_of(run, "MPI_File_write_all").is_null("wait_s"));
    EXPECT_TRUE(row_of(run, "MPI_Recv").is_null("transfer_s"));
    EXPECT_EQ(loss(run, "unmatched_messages"), 1);
    EXPECT_EQ(loss(run, "unsplit_calls"), 2);
}

TEST(Efficiency, TellsImbalanceFromTakingTurnsAndFromTheNetwork) {
    made_up::Run run(2);
    run.latency = 10 * ms;
    run.compute(0, "first", 60 * ms);
    run.send(0, 1);
    run.compute(1, "second", 30 * ms);
    const Row row = run.table("efficiency").front();
    EXPECT_NEAR(row["load_balance"], 45.0 / 60, 1e-6);
    EXPECT_NEAR(row["serialisation"], 60.0 / 90, 1e-6);
    EXPECT_NEAR(row["transfer"], 90.0 / 100, 1e-6);
    EXPECT_NEAR(row["parallel"], 45.0 / 100, 1e-6);
    const std::vector<Row> path = run.table("critical-path");
    EXPECT_EQ(std::pair(path[0].text("function"), path[0]["rank"]), std::pair(std::string("first"), 0.0));
    EXPECT_EQ(std::pair(path[1].text("function"), path[1]["rank"]), std::pair(std::string("second"), 1.0));
}

TEST(CriticalPath, ExplainsTimeWithoutSamples) {
    for (const Nanoseconds period : {ms, 1000 * ms}) {
        made_up::Run run(2);
        run.sample_period = period;
        run.compute_all("solve", 60 * ms);
        run.collective();
        const table::Table path = analysis::table_kind("critical-path")({run.analysis()});
        EXPECT_EQ(run.table("critical-path").front().text("function"), period == ms ? "solve" : "(not sampled)");
        EXPECT_EQ(path.note.starts_with("`(not sampled)` is"), period != ms);
    }
}

TEST(Efficiency, GainsNothingInMpiInitThoughACallCameBeforeIt) {
    made_up::Run run(2);
    for (const int rank : {0, 1}) {
        const Nanoseconds started = std::exchange(run.ranks[rank].now, ms);
        run.call(rank, "MPI_Initialized", ms + us);
        run.call(rank, "MPI_Init", started);
    }
    run.compute(0, "first", 60 * ms);
    run.send(0, 1);
    run.compute(1, "second", 30 * ms);
    EXPECT_NEAR(run.table("efficiency").front()["ideal_span_s"], 0.09, 1e-5);
}

format::Awaited from(Rank peer) { return {PartKind::receive, schema::Needs::all, peer, 5, 0, 77}; }
format::Awaited to(Rank peer) { return {PartKind::send, schema::Needs::all, peer, 5, 0, 77}; }

size_t cycle_of(Run& run) {
    const auto& deadlocks = run.analysis().wait_for_graph().deadlocks;
    return deadlocks.empty() ? 0 : deadlocks.front().cycle.size();
}

TEST(WaitForGraph, ACycleThroughMessagesAndABarrierIsADeadlock) {
    made_up::Run run(4);
    run.stay_in(0, "MPI_Recv", {from(1)});
    run.stay_in(1, "MPI_Recv", {from(2)});
    run.stay_in(2, "MPI_Send", {to(3)});
    run.stay_in(3, "MPI_Barrier", {{PartKind::collective, schema::Needs::all, schema::no_peer, 4, 1, 77}});
    EXPECT_EQ(cycle_of(run), 4);
    EXPECT_EQ(run.table("now")[3].text("waits_for"), "0-2");
    EXPECT_NEAR(run.sum("waits", "wait_s"), 4 * 2.0, 1e-6);
}

TEST(WaitForGraph, AMessageOnItsWayIsNoDeadlock) {
    made_up::Run run(2);
    run.stay_in(0, "MPI_Recv", {from(1)});
    run.stay_in(1, "MPI_Send", {to(0)});
    EXPECT_EQ(cycle_of(run), 0);
}

TEST(WaitForGraph, AWildcardIsNoDeadlockWhileAnyRankRuns) {
    made_up::Run run(3);
    run.stay_in(0, "MPI_Recv", {from(schema::any_peer)});
    run.stay_in(1, "MPI_Recv", {from(0)});
    EXPECT_EQ(cycle_of(run), 0);
}

}  // namespace
}  // namespace parscope::made_up
