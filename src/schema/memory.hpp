// The record types of the heap, of the arrays that MPI moves, and of limits on memory.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

// clang-format off
PARSCOPE_RECORD(Heap, "heap", of_process,
    "The blocks that are followed in one program of a process. It comes before that program's allocations.",
    (), (),
    ((Level, live, "Bytes now"),
     (Level, peak, "The most at one time"),
     (Level, peak_number, "How many new peaks there have been"),
     (Level, least_followed, "The size from which blocks are followed"),
     (LevelIfKnown, largest_refused, "The largest allocation that failed")));

PARSCOPE_RECORD(Allocation, "allocation", of_process,
    "What one place has allocated, or what goes by one name. Its location is the innermost frame, and its parent the "
    "next. A name's parent is the allocation that it lies in.",
    (),
    ((name, "The array's, if the program gave it one"),
     (inside, "The MPI function that allocated")),
    ((Count, allocations, "How many"),
     (Count, bytes, "Their sizes, added up"),
     (Level, live, "Bytes now"),
     (Level, at_peak, "Bytes at the heap's peak of that number"),
     (Level, peak_number, "While this is less than the heap's, `live` is also what it held at the heap's peak"),
     (Level, largest, "One block"),
     (Moment, last, "When it last allocated")));

PARSCOPE_RECORD(AllocationFrame, "frame", of_process,
    "A further caller of an allocation. Its parent is its own caller.",
    (), (), ());

PARSCOPE_RECORD(Array, "array", of_process,
    "An array that MPI sends from or receives into. Its parent is an `allocation`, or its location is an address in "
    "static data, whose function is the variable.",
    (), ((kind, "`heap`, `static`, `stack`, `bottom` or `other`")),
    ((Count, transfers, "How many"),
     (Count, sent_bytes, "From it"),
     (Count, received_bytes, "Into it"),
     (Duration, time, "Of the calls")));

PARSCOPE_RECORD(MemoryLimit, "memory_limit", of_node, "A limit on memory that processes share.",
    (),
    ((kind, "`node` or `cgroup`"),
     (name, "The control group's")),
    ((Level, limit, "In bytes"),
     (Level, used, "Now"),
     (Level, most_used, "At any snapshot"),
     (Count, kills, "Processes that the kernel killed for it")));
// clang-format on

}  // namespace parscope::schema
