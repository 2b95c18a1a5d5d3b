// The record types of annotations: regions, marks, parameters, matrices and progress.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

inline constexpr int tile_side = 7;
using BlockTile = Grid<Level, tile_side>;

// clang-format off
PARSCOPE_RECORD(Region, "region", of_process,
    "A region on one thread, inside its parent. A sum is read before the moment that belongs to it, and the moment is "
    "cleared first, so that no time is ever in both.",
    (region),
    ((name, "As the program gave it"),
     (kind, "`region`, `routine` or `loop`"),
     (file, "Its source file"),
     (colour, "As the program gave it")),
    ((Count, calls, "How often it began"),
     (Count, timed, "The calls that were timed, and have ended"),
     (Duration, time, "Their time"),
     (Duration, self, "The part of it outside inner regions"),
     (Duration, mpi, "The part inside MPI"),
     (Moment, since, "When the open call began"),
     (Moment, self_since, "When that was last the innermost"),
     (Length, mpi_before, "The thread's time in MPI then"),
     (Length, least, "The shortest call"),
     (Length, greatest, "The longest"),
     (Count, nested, "The calls inside itself"),
     (Optional<Count>, untimed, "Those of them that were not timed"),
     (Optional<Count>, samples, "The calls that the timed ones stand for, once not all are timed"),
     (Optional<Duration>, sampled, "Their time, weighted likewise"),
     (Flag, is_thinned, "Not every call is timed"),
     (Optional<Level>, also_open, "Further open calls inside itself"),
     (LevelIfKnown, line, "In its source file"),
     (Moment, first, "Its first call"),
     (Optional<Amount>, flops, "The operations that the program has reported"),
     (Optional<Duration>, flops_time, "The time of the calls that reported some"),
     (Optional<Real>, latest_flops, "Those of the latest such call"),
     (Optional<Length>, latest_time, "Its time"),
     (Flag, is_unnamed, "`MPI_Pcontrol` had no name after all"),
     (Optional<Duration>, lasted, "The timed calls, each from its beginning to its end, even if they overlap")));

PARSCOPE_RECORD(RegionCaller, "caller", of_process, "Its location is a further caller of its parent.",
    (), (),
    ((Moment, set, "Not used")));

PARSCOPE_RECORD(RegionStyle, "region-style", of_process, "A property of the regions of one name.",
    (),
    ((name, "Theirs"),
     (property, "`colour`, `link` or `role`"),
     (value, "As the program gave it")),
    ((Moment, set, "When it last did")));

PARSCOPE_RECORD(Unbalanced, "unbalanced", of_process,
    "A call that did not fit the open regions. Its parent, if any, is a region that was left open.",
    (),
    ((call, "The annotation"),
     (name, "The name that it gave"),
     (file, "Its source file")),
    ((Count, count, "How often"),
     (Moment, first, "The first time"),
     (Moment, latest, "The last"),
     (LevelIfKnown, line, "In its source file")));

PARSCOPE_RECORD(Mark, "mark", of_process, "The instant marks of one text. Each is a span.",
    (mark), ((text, "As the program gave it")),
    ((Count, count, "How many"),
     (Moment, first, "The first"),
     (Moment, latest, "The last"),
     (LevelIfKnown, line, "Not used")));

PARSCOPE_RECORD(Parameter, "parameter", of_process, "One value of a parameter of the program's own.",
    (),
    ((name, "Its name"),
     (value, "As text"),
     (default_, "What holds without it")),
    ((Moment, set, "When it last had that value")));

PARSCOPE_RECORD(MpeEvents, "mpe-events", of_process, "How the program described one of MPE's states or events.",
    (),
    ((name, "Its name"),
     (colour, "Its colour")),
    ((Level, start, "The number of the event that begins it"),
     (Level, end, "Of the one that ends it")));

PARSCOPE_RECORD(Matrix, "matrix", of_process, "A matrix of blocks, whose states the program reports.",
    (), ((name, "Its name")),
    ((Level, rows, "Of blocks"),
     (Level, columns, "Of blocks"),
     (Level, declared, "When it last was, in microseconds since `origin`"),
     (Level, declarations, "How often it was"),
     (Moment, origin, "When it first was")));

PARSCOPE_RECORD(BlockState, "block-state", of_process, "A state that blocks may be in.",
    (), ((name, "As the program gave it")),
    ((Level, number, "What stands for it in `blocks`")));

PARSCOPE_RECORD(Blocks, "blocks", of_process, "Seven by seven blocks of its parent matrix.",
    (), (),
    ((Level, row, "The first"),
     (Level, column, "The first"),
     (BlockTile, b, "256 × the microseconds from the matrix's `origin` until it was set, plus its state's number")));

PARSCOPE_RECORD(Progress, "progress", of_process | of_node | with_history,
    "How far a task has come, by the program's annotations or, for a node, by its log.",
    (), ((name, "The task's")),
    ((Real, done, "As last reported"),
     (Moment, updated, "When that was"),
     (Real, total, "What it ends at, or 0"),
     (Real, first_done, "The first report since it last began anew"),
     (Moment, started, "When that was"),
     (Level, reports, "How many since"),
     (Level, cut_short, "How often it began anew before it was done")));

PARSCOPE_RECORD(ProgressLog, "progress-log", of_node, "The log that progress is read from.",
    (), (),
    ((Flag, is_open, "It could be opened"),
     (Level, lines, "How many were read")));

PARSCOPE_RECORD(TimeLimit, "time-limit", of_node, "When the scheduler will end the job.",
    (), ((source, "Who says so")),
    ((Moment, end, "That time"),
     (Moment, asked, "When the scheduler was asked"),
     (Length, left, "What it answered")));
// clang-format on

// One of Blocks::b, which is 0 until it is set. It holds its time, since ranks may set one block in turn.
struct BlockSetting {
    static constexpr int state_bits = 8;
    int64_t microseconds = 0;  // since the matrix's origin
    int64_t state = 0;

    constexpr int64_t pack() const { return microseconds << state_bits | state; }
    static constexpr BlockSetting unpack(int64_t value) {
        return {value >> state_bits, value & ((1 << state_bits) - 1)};
    }
};

// A task that is cut short this often is bounded, as a solver's iterations are. Once may be a restart.
inline constexpr int cuts_of_a_bounded_task = 2;

// Threads may report a little out of order, so a small step back is no new beginning.
template <class Time>
void advance(Progress::Metrics<WrittenIn<Time>>& task, double done, double total, Time now) {
    if (task.reports != 0 && done == task.done && total == task.total) return;
    if (task.reports == 0 || (done < task.done && (done <= task.first_done || done < task.done / 2))) {
        task.cut_short += task.reports != 0 && task.done < task.total ? 1 : 0;
        task.reports = 0;
        task.first_done = done;
        task.started = now;
    }
    task.reports++;
    task.total = total;
    task.updated = now;
    task.done = done;
}

}  // namespace parscope::schema
