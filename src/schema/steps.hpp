// The record types from which a reader finds a program's steps: the calls that come again and again, in their tree.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

inline constexpr int marks_side = 3;
using MarkedCounts = Grid<Level, marks_side>;
using MarkedMoments = Grid<Moment, marks_side>;
using MarkedLengths = Grid<Length, marks_side>;

// clang-format off
PARSCOPE_RECORD(CallTree, "call-tree", of_process, "The root of the call stacks of one kind of event on one thread.",
    (), ((source, "`MPI calls`, `parallel regions`, `kernels` or `writes`")),
    ((Flag, is_given_up, "There were too many stacks, or too many writes, so the counts have stopped")));

PARSCOPE_RECORD(Recurring, "recurring", of_process,
    "A call at its location, by way of its parent. It takes a turn when an event is inside it and the one before was "
    "not, or when it is the event itself.",
    (), ((call, "The function, if it is the event itself")),
    ((Level, turns, "How many it has taken"),
     (Level, brief, "Those that followed the one before with next to no computation"),
     (Moment, time, "The latest"),
     (Length, in_mpi, "The thread's time in MPI until then"),
     (Length, in_files, "And in files")));

PARSCOPE_RECORD(TurnMarks, "turn-marks", of_process, "Its parent's metrics at nine earlier turns, in order.",
    (), (),
    ((MarkedCounts, turns, "0 for a mark that is not made yet"),
     (MarkedCounts, brief, "As in `recurring`"),
     (MarkedMoments, time, "Likewise"),
     (MarkedLengths, in_mpi, "Likewise"),
     (MarkedLengths, in_files, "Likewise")));
// clang-format on

inline constexpr const char* steps_by_mpi = "MPI calls";
inline constexpr const char* steps_by_regions = "parallel regions";
inline constexpr const char* steps_by_kernels = "kernels";
inline constexpr const char* steps_by_writes = "writes";

// A job of many ranks follows the steps of only about 16. The stride is odd, so that they are not all of one kind.
constexpr bool follows_steps(int rank, int ranks) { return ranks <= 16 || rank % (ranks / 16 | 1) == 0; }

}  // namespace parscope::schema
