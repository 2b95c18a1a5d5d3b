// The calling thread's part in parallel regions, whichever runtime reports it.
//
// A thread writes only its own metrics. It notes when it is busy, and the thread that opens a region notes how long
// that lasts, so a reader finds the idle time as what is left.
#pragma once

#include <cstdint>

namespace parscope::openmp {

// By the thread that meets the construct, around all of it.
void open_region();
void close_region();

// By each thread of the team, which is busy from then on. `code` is an address that stands for the region.
void join_team(uintptr_t code, uint32_t threads);

// Stands for a region that was opened by a jump from the body of the present one, and so has no address of its own.
uintptr_t code_within_present_region();

// Returns what it was. Outside regions it does nothing.
bool set_busy(bool is_busy);

// As `set_busy`, for a wait that is to enter a critical or ordered section.
bool wait_for_lock();

void count_task();

}  // namespace parscope::openmp
