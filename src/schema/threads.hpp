// The record type of OpenMP's parallel regions.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

// clang-format off
PARSCOPE_RECORD(ParallelRegion, "openmp", of_process,
    "One thread in a parallel region, which is its location, for one size of team. The spans `region` are on the "
    "thread that opens it, and their value is the team's size.",
    (region, busy), ((name, "Always `OpenMP`")),
    ((Count, calls, "How often this thread opened it"),
     (Count, joins, "How often it took part"),
     (Count, tasks, "The tasks that it ran"),
     (Duration, time, "From opening to closing"),
     (Moment, time_since, "When the open one began"),
     (Duration, busy, "Its own work"),
     (Moment, busy_since, "When that last began"),
     (Duration, nested, "In regions inside this one"),
     (Moment, nested_since, "When that last began"),
     (Duration, in_mpi, "The part of its work inside MPI"),
     (Duration, at_locks, "Waiting for locks and critical sections"),
     (Level, threads, "The team's size"),
     (Level, at_once, "The most threads that worked at one time"),
     (Flag, is_nested, "It was opened inside another"),
     (Flag, is_outside_mpi, "It ran before MPI began, or after it ended"),
     (Flag, is_within, "Its location is that of the region around it"),
     (Optional<Flag>, is_estimated, "It was timed only now and then, and the times have an estimate for the rest")));
// clang-format on

}  // namespace parscope::schema
