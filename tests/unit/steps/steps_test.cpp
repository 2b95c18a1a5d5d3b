// The choice of a program's steps, on made-up turns in the shapes that real applications have.
#include "analysis/steps/steps.hpp"

#include <gtest/gtest.h>

#include "analysis/made_up_run.hpp"
#include "schema/steps.hpp"

namespace parscope::analysis {
namespace {

using made_up::ms;
using Times = std::vector<int>;  // milliseconds after MPI_Init

Times every(int period, int first, int count) {
    Times times;
    for (int turn = 0; turn < count; turn++) times.push_back(first + turn * period);
    return times;
}

// Each function gives the run a location.
model::Run computing_for(int length, made_up::Run& made) {
    for (const char* function : {"a", "b", "c", "d", "e"}) made.compute_all(function, length * ms / 5);
    return model::load_run(made.finish());
}

// Two ranks, whose calls take their turns at the times that a test gives.
class MadeUpTurns {
public:
    explicit MadeUpTurns(int length) : run_(computing_for(length, made_)) {
        for (Process& process : run_.processes) {
            auto& tree = add<schema::CallTree>(process, nullptr);
            tree.source = schema::steps_by_mpi;
            auto& main = add<schema::Recurring>(process, &tree);
            main.turns = 1;
            callers_.push_back(&main);
        }
    }

    // The calls that follow are made by another function, which is entered once.
    void enter_function() {
        for (const int rank : {0, 1}) {
            auto& call = add<schema::Recurring>(run_.processes[rank], callers_[rank]->parent);
            call.turns = 1;
            callers_[rank] = &call;
        }
    }

    // The same for a function that the present one calls.
    void call_function() {
        for (const int rank : {0, 1}) {
            auto& call = add<schema::Recurring>(run_.processes[rank], callers_[rank]);
            call.turns = 1;
            callers_[rank] = &call;
        }
    }

    void call_on(int rank, int location, const Times& times, const char* name = "", bool has_marks = true) {
        constexpr size_t page_size = schema::marks_side * schema::marks_side;
        Process& process = run_.processes[rank];
        auto& call = add<schema::Recurring>(process, callers_[rank]);
        call.location = LocationId(location);
        call.call = name;
        model::Row<schema::TurnMarks>* page = nullptr;
        for (size_t turn = 0; turn < times.size(); turn++) {
            call.turns++;
            call.time = process.facts.mpi->init_returned_ns + times[turn] * ms;
            if (!has_marks) continue;
            if (turn % page_size == 0) page = &add<schema::TurnMarks>(process, &call);
            page->turns[turn % page_size] = call.turns;
            page->time[turn % page_size] = call.time;
        }
    }

    void call(int location, const Times& times) {
        for (const int rank : {0, 1}) call_on(rank, location, times);
    }

    Steps steps() const { return find_steps(Analysis(run_)); }
    std::pair<int, bool> count_and_guess() const { return {steps().total, steps().is_guess}; }

private:
    template <class Record>
    static model::Row<Record>& add(Process& process, const model::Series* parent) {
        auto row = std::make_unique<model::Row<Record>>();
        row->record_type = model::record_type_of<Record>;
        row->parent = parent;
        row->series_number = process.series.size() + 1;
        return static_cast<model::Row<Record>&>(*process.series.emplace_back(std::move(row)));
    }

    made_up::Run made_{2};
    model::Run run_;
    std::vector<const model::Series*> callers_;  // by rank
};

// OpenFOAM's PIMPLE has its whole loop in `main`.
TEST(Steps, CorrectorsBetweenTheTestsOfALoopAreNoSteps) {
    MadeUpTurns turns(1760);
    turns.call(1, every(60, 1, 30));
    turns.call(2, every(60, 2, 29));
    turns.call(3, every(10, 5, 174));
    EXPECT_EQ(turns.count_and_guess(), std::pair(29, true));
}

TEST(Steps, OutputAtTheFirstStepAndEveryTenthIsNoStep) {
    MadeUpTurns turns(2020);
    turns.call(1, every(100, 1, 21));
    turns.call(2, every(100, 2, 21));
    turns.call(3, every(10, 5, 200));
    EXPECT_EQ(turns.count_and_guess(), std::pair(200, false));
}

// Gerris solves several times as it starts.
TEST(Steps, ACallThatIsRepeatedAtTheStartAddsNoSteps) {
    MadeUpTurns turns(4060);
    turns.call(1, every(200, 1, 21));
    turns.call(2, every(20, 2, 200));
    turns.call_function();
    Times solves = every(20, 10, 200);
    solves.insert(solves.begin() + 2, {32, 34, 36});
    turns.call(3, solves);
    EXPECT_EQ(turns.steps().total, 200);
}

// Guile compiles Meep's loop as it runs, which then has another stack.
TEST(Steps, AShortLoopCountsTooIfItMakesTheSameCall) {
    for (const int first : {1, 2}) {
        MadeUpTurns turns(3020);
        turns.call(first, every(5, 5, 34));
        turns.enter_function();
        turns.call(1, every(5, 180, 566));
        EXPECT_EQ(turns.steps().total, first == 1 ? 600 : 566);
    }
}

TEST(Steps, TheFirstTurnsCountThoughTheCompilingMadeThemUneven) {
    MadeUpTurns turns(3300);
    Times start = every(1, 401, 33);
    start.insert(start.begin(), 5);
    turns.call(1, start);
    turns.enter_function();
    turns.call(1, every(1, 434, 2800));
    EXPECT_EQ(turns.steps().total, 2834);
}

// LAMMPS's rRESPA rebuilds its lists when that is needed.
TEST(Steps, WorkThatBeginsLongAfterThemIsNoStep) {
    MadeUpTurns turns(1010);
    turns.call(1, every(10, 5, 100));
    turns.call(2, {506, 526, 606, 636, 716, 746, 796, 876, 896, 946, 996});
    EXPECT_EQ(turns.count_and_guess(), std::pair(100, true));
}

TEST(Steps, RareWorkWithStepsBeforeItAndAfterItIsNoStep) {
    MadeUpTurns turns(510);
    turns.call(1, every(10, 5, 50));
    turns.call(2, {86, 96, 216, 306, 406});
    EXPECT_EQ(turns.count_and_guess(), std::pair(50, true));
}

TEST(Steps, AFewStepsAreToldFromTheSolverBesideThem) {
    MadeUpTurns turns(510);
    turns.call(1, every(10, 5, 50));
    turns.call(2, {86, 156, 266, 326, 426, 496});
    EXPECT_EQ(turns.count_and_guess(), std::pair(6, false));
}

TEST(Steps, AThermostatsTwoPartsAtEveryNthStepAreNoSteps) {
    MadeUpTurns turns(3010);
    turns.call(1, every(10, 5, 300));
    Times pairs;
    for (const int time : every(200, 6, 15)) pairs.insert(pairs.end(), {time, time + 20});
    turns.call(2, pairs);
    EXPECT_EQ(turns.steps().total, 300);
}

// pw.x begins its first iteration again if its threshold was too large.
TEST(Steps, ATurnThatMayBeASecondTryMakesThemAGuess) {
    for (const int first : {0, 1}) {
        MadeUpTurns turns(910);
        turns.call(1, every(100, 5, 9));
        turns.call(2, every(100, 15, 9));
        for (const int rank : {0, 1}) turns.call_on(rank, 3, every(100, 25 + 100 * first, 9 - first), "", false);
        EXPECT_EQ(turns.count_and_guess(), std::pair(9, first == 1));
    }
}

TEST(Steps, RanksThatMakeDifferentCallsNumberThemAlike) {
    MadeUpTurns turns(2100);
    turns.call_on(0, 1, every(100, 100, 20), "MPI_Gather");
    turns.call_on(1, 2, every(100, 99, 20), "MPI_Send");
    const Steps steps = turns.steps();
    ASSERT_EQ(steps.ranks.size(), 2);
    EXPECT_EQ(steps.ranks[1].marks.back().done, 20);
    EXPECT_EQ(mark_at(steps.ranks[0].marks, 10).time - mark_at(steps.ranks[1].marks, 10).time, ms);
}

TEST(Steps, ARankThatAlsoReceivesTheOrderToStopHasNoStepMore) {
    MadeUpTurns turns(2100);
    turns.call_on(0, 1, every(100, 5, 20), "MPI_Send");
    turns.call_on(1, 2, every(100, 6, 21), "MPI_Recv");
    const Steps steps = turns.steps();
    ASSERT_EQ(steps.ranks.size(), 2);
    for (const RankSteps& rank : steps.ranks) EXPECT_EQ(rank.marks.back().done, 20);
}

}  // namespace
}  // namespace parscope::analysis
