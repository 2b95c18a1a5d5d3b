// The time breakdown, the top lists and the losses, on made-up runs.
#include <gmock/gmock.h>

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/explanation.hpp"
#include "analysis/compare/sweep.hpp"
#include "analysis/io/tables.hpp"
#include "analysis/io/use.hpp"
#include "analysis/made_up_run.hpp"
#include "analysis/overview/losses.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/table/rows.hpp"
#include "report/text/screen.hpp"
#include "report/text/summary.hpp"
#include "schema/gpu.hpp"
#include "store/model/file_times.hpp"
#include "store/model/selection.hpp"

namespace parscope::made_up {
namespace {

using testing::ElementsAre;

void call_on_all(made_up::Run& run, const std::string& function, Nanoseconds time) {
    for (int rank = 0; rank < std::ssize(run.ranks); rank++) run.call(rank, function, run.ranks[rank].now + time);
}

TEST(Breakdown, CallsThatCannotBeSplitAreOtherMpiInTheBarsAndOverTime) {
    made_up::Run run(2);
    run.latency = 500 * ms;
    call_on_all(run, "MPI_Win_flush", 1000 * ms);
    run.take_snapshot();
    run.compute(0, "solve", 1000 * ms);
    run.collective();

    std::map<std::string, double> times;
    for (const Row& row : run.table("breakdown")) times[row.text("kind")] = row["time_s"];
    EXPECT_NEAR(times["compute"], 1, 1e-6);
    EXPECT_NEAR(times["wait"], 1, 1e-6);
    EXPECT_NEAR(times["transfer"], 1, 1e-6);
    EXPECT_NEAR(times["other_mpi"], 2, 1e-6);
    EXPECT_NEAR(run.sum("breakdown", "share"), 1, 1e-9);
    for (const std::string kind : {"compute", "wait", "transfer", "other_mpi"})
        EXPECT_NEAR(run.sum("activity", kind + "_s"), times[kind], 1e-6) << kind;
    EXPECT_NEAR(run.table("activity").front()["other_mpi_share"], 1, 1e-6);
    EXPECT_NEAR(run.table("activity").back()["other_mpi_share"], 0, 1e-6);
}

TEST(Breakdown, HasEachRanksOwnShares) {
    made_up::Run run(2);
    run.compute(0, "solve", 1000 * ms);
    run.compute(1, "solve", 250 * ms);
    run.collective();
    const std::vector<Row> rows = run.table("breakdown", table::By::rank);
    ASSERT_EQ(rows.size(), 10);
    EXPECT_NEAR(rows[0]["share"], 1, 1e-4);
    EXPECT_EQ(rows[6]["rank"], 1);
    EXPECT_EQ(rows[6].text("name"), "waiting");
    EXPECT_NEAR(rows[6]["share"], 0.75, 1e-4);
}

TEST(Hotspots, MpiInitializedIsNoStartUpAndMpiFinalizeIsNoHotspot) {
    made_up::Run before(2);
    made_up::Run after(2);
    call_on_all(before, "MPI_Initialized", 100 * ms);
    call_on_all(after, "MPI_Initialized", 300 * ms);
    after.compute(0, "solve", 400 * ms);

    std::vector<std::string> names;
    for (const Row& row : after.table("hotspots")) names.push_back(row.text("name"));
    EXPECT_THAT(names, ElementsAre("solve", "MPI_Initialized"));
    EXPECT_NEAR(after.table("hotspots").back()["share"], 0.6, 1e-6);

    const compare::Comparison both(
        {compare::measures_of("before", before.analysis()), compare::measures_of("after", after.analysis())}, false);
    names.clear();
    for (const compare::Change& change : both.notable_changes(both.last())) names.push_back(change.key.second);
    // MPI_Finalize has grown as much, and the first run has no samples to hold `solve` against.
    EXPECT_THAT(names, ElementsAre("MPI_Initialized"));
}

TEST(Hotspots, KernelsOfOneNameAreToldApartByTheirSignatures) {
    made_up::Run made(1);
    made.compute(0, "solve", 10 * us);
    model::Run run = model::load_run(made.finish());
    for (const auto& [symbol, time] :
         {std::pair("_Z4axpyIfEvv", 200 * ms), {"_Z4axpyIdEvv", 400 * ms}, {"_Z4axpyIfEvv", 400 * ms}}) {
        auto& kernel = add_row<schema::Kernel>(run.processes.front());
        kernel.name = "axpy";
        kernel.symbol = symbol;
        kernel.calls = 1;
        kernel.time = time;
    }
    const analysis::Analysis analysis(run);
    const table::Rows rows(analysis::tables::hotspots({analysis}));
    ASSERT_EQ(rows.size(), 2);
    EXPECT_EQ(rows.text("name", 0) + rows.text("name", 1), "axpyaxpy");
    EXPECT_NEAR(rows.number("share", 0), 0.6, 1e-9);
    EXPECT_EQ(rows.number("calls", 0), 2);
}

// Rank 1 is never sampled in its barrier, as with an MPI that yields its CPU while it waits.
TEST(Phases, UnsampledTimeInMpiBelongsToThePhaseThatMadeTheCall) {
    made_up::Run run(2);
    run.compute_all("read_input", 500 * ms);
    run.compute_all("solve/exchange", 10 * ms);
    run.compute(0, "solve", 390 * ms);
    run.caller = "exchange";
    run.collective();
    std::map<std::string, double> times;
    for (const Row& row : run.table("phases", table::By::rank))
        if (row["rank"] == 1) times[row.text("function")] = row["time_s"];
    EXPECT_NEAR(times["read_input"], 0.5, 2e-3);
    EXPECT_NEAR(times["solve"], 0.4, 2e-3);
    EXPECT_NEAR(times["(not sampled)"], 0, 2e-3);
}

// 100 steps of 10 ms.
analysis::Steps even_steps() {
    return {.step_s = 0.01,
            .steady_step_s = 0.01,
            .total = 100,
            .landmark = "app+0x10",
            .ranks = {{.marks = {{0, 0}, {100, 1000 * ms}}}}};
}

TEST(Steps, ThoseOfASelectionAreKnownWithoutReadingTheRunAgain) {
    made_up::Run made(1);
    model::Run run = model::load_run(made.finish());
    run.range = {100 * ms, 300 * ms};
    run.selection = std::make_shared<model::Selection>(model::Selection{
        .steps = 20, .earlier_steps = 10, .all_steps = std::make_shared<analysis::Steps>(even_steps())});
    const analysis::Analysis analysis(run);
    EXPECT_EQ(analysis.steps().total, 100);
    EXPECT_EQ(analysis.steps().count, 20);
}

// The lone rank shows no steps, but has a rarer call in common with the run on two cores.
TEST(Sweep, ALoneRanksStepIsReckonedUnlessMoreCoresWouldBeOverTwiceAsEfficient) {
    const compare::TrialSteps two{even_steps(), {{"output", 0.1}}, 2};
    for (const double slowness : {1.8, 3.9, 4.1, 24.0}) {
        const compare::TrialSteps lone{{}, {{"output", 0.1 * slowness}}, 1};
        const compare::CommonSteps common({&lone, &two});
        EXPECT_TRUE(common.is_foreign(lone));
        EXPECT_NEAR(common.step_of(lone).value_or(-1), slowness < 4 ? 0.01 * slowness : -1, 1e-9) << slowness;
    }
}

TEST(Sweep, ATrialThatFinishesWithoutStepsBeatsOneThatIsCutLater) {
    const compare::TrialRun finished{.measures = {.wall = 2.8, .span = 2.2}};
    const compare::TrialRun cut{.measures = {.wall = 4, .span = 3.5}, .steps = {even_steps(), {}, 2}, .was_cut = true};
    const compare::Verdict verdict =
        compare::verdict_of({.trials = {{.ranks = 1, .runs = {finished}}, {.ranks = 2, .runs = {cut}}}, .seconds = 3});
    EXPECT_EQ(verdict.fastest, 0U);
    EXPECT_EQ(verdict.advised, 0U);
    EXPECT_FALSE(verdict.scores[1].measure);
}

TEST(Comparison, SaysWhereTheRunsMadeUnlikeNumbersOfSteps) {
    const auto explained = [](int64_t steps, int ranks, bool is_guess) {
        return compare::explanation(compare::Comparison(
            {{.name = "a", .ranks = 2, .wall = 1, .steps = 40},
             {.name = "b", .ranks = ranks, .wall = 5, .steps = steps, .are_steps_a_guess = is_guess}},
            false));
    };
    EXPECT_THAT(explained(200, 2, false), testing::StartsWith("a shows 40 steps and b 200."));
    EXPECT_THAT(explained(200, 2, true), testing::StartsWith("a shows 40 steps and b ~200."));
    EXPECT_EQ(explained(41, 2, false), "");
    // One rank alone may show only every Nth step.
    EXPECT_EQ(explained(4, 1, true), "");
}

TEST(Screen, APhaseKeepsItsClassAndItsMethod) {
    made_up::Run run(1);
    run.compute(0, "Foam::Matrix<Foam::Vector>::solve", 300 * ms);
    run.compute(0, "Foam::Mesh::move", 200 * ms);
    EXPECT_THAT(text::summary_text({run.analysis()}, {}),
                testing::HasSubstr("Phases: 60% Matrix<Foam::Vector>::solve, 40% Mesh::move\n"));
}

TEST(Screen, TheMainListIsTheLastToGiveWay) {
    using text::Fit;
    const std::string above(19, '\n');
    for (const bool is_first : {true, false})
        EXPECT_EQ(text::fitted({{Fit::as_is, above},
                                {is_first ? Fit::main_list : Fit::list, "Functions\nsolve\ndot\n"},
                                {is_first ? Fit::list : Fit::main_list, "Calls\nMPI_Bcast\nMPI_Wait\n"}},
                               "", {}),
                  above + (is_first ? "\nFunctions\nsolve\n" : "\nCalls\nMPI_Bcast\n"));
}

TEST(Files, AnEstimatedTimeFitsIntoTheLifeOfItsProcess) {
    made_up::Run made(1);
    made.compute(0, "write", 500 * ms);
    model::Run run = model::load_run(made.finish());
    const Nanoseconds life = run.processes.front().life().length();
    for (const bool is_estimated : {false, true}) {
        auto& file = add_row<schema::File>(run.processes.front());
        file.kind = "file";
        file.path = is_estimated ? "/tiny" : "/big";
        file.writing = is_estimated ? life : life / 5;
        file.is_estimated = is_estimated;
    }
    model::fit_estimated_file_times(run.processes.front());
    const analysis::Analysis analysis(run);
    const table::Rows files(analysis::tables::files({analysis}));
    EXPECT_NEAR(files.number("time_s", 0), 0.8 * seconds(life), 1e-6);
    EXPECT_NEAR(files.number("time_s", 1), 0.2 * seconds(life), 1e-6);
}

TEST(Losses, DroppedLongSpansAreNotableAndBriefOnesAreNot) {
    made_up::Run run(1);
    run.compute(0, "solve", 10 * ms);
    run.ranks[0].facts.losses = {
        {"brief_spans", 9000}, {"events_dropped", 700}, {"missed_static:b", 2}, {"missed_static:a", 1}};
    const std::vector<std::string> notable = analysis::tables::notable_losses({run.analysis()});
    EXPECT_THAT(notable, testing::IsSupersetOf({"static programs: b, a (3)", "events (700)"}));
    EXPECT_THAT(notable, testing::Each(testing::Not(testing::HasSubstr("brief"))));
}

}  // namespace
}  // namespace parscope::made_up
