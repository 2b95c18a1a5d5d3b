// The record types of numerical libraries, and of the call counts that other tools record.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

// clang-format off
PARSCOPE_RECORD(Math, "math", of_process,
    "One thread's calls of a BLAS, LAPACK, FFTW or cuBLAS function, for one class of sizes. A span's value is its "
    "operations.",
    (call),
    ((function, "As the library names it"),
     (task, "Such as `matrix multiply`"),
     (operations, "How they were counted, which is `nominal`, `typical` or `unknown`"),
     (device, "`gpu` for cuBLAS, and else empty")),
    ((Count, calls, "How many"),
     (Duration, time, "Their time"),
     (Amount, flops, "Their operations"),
     (Amount, m, "Their first sizes, added up"),
     (Amount, n, "Their second"),
     (Amount, k, "Their third"),
     (Real, latest_flops, "Of the latest call"),
     (Length, latest_time, "Its time"),
     (Moment, latest, "Its end"),
     (Moment, since, "When the call in progress began"),
     (Moment, first, "The first call"),
     (Level, up_to_m, "The class's bound on `m`"),
     (Level, up_to_n, "On `n`"),
     (Level, up_to_k, "On `k`"),
     (Optional<Flag>, is_estimated, "Only some calls were timed, and `time` has an estimate for the others")));

PARSCOPE_RECORD(Callee, "callee", of_process,
    "In an imported run, its location is a function whose calls were counted.",
    (), (), ());

PARSCOPE_RECORD(Arc, "arc", of_process, "Calls of its parent's function from its location, which may be unknown.",
    (), (),
    ((Count, calls, "How many")));

PARSCOPE_RECORD(Blocked, "blocked", of_process,
    "The time for which an imported recording says that a function's calls at its location were blocked. Each stretch "
    "is a span.",
    (blocked),
    ((name, "What the recording calls it"),
     (colour, "Its colour there"),
     (function, "The MPI function")),
    ((Duration, time, "That time")));
// clang-format on

}  // namespace parscope::schema
