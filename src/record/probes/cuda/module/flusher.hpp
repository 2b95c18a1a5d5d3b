// The module's thread. It fetches the records five times a second, so that a running or killed job has them, and asks
// the driver about the devices, which a callback may not. Other threads ask it to flush and wait for a bounded time,
// since one that calls `exit` in a signal handler may hold CUPTI's locks.
#pragma once

#include <cstdint>

namespace parscope::cuda {

bool start_flusher();

// Until the first the driver cannot be asked, and until the second there is nothing to fetch.
void note_driver();
void note_context();

// Whether records have been held back for a second. It is true once for each such second.
bool take_overdue();

// These three are safe in a signal handler.
bool flush_and_wait(bool is_forced, Nanoseconds timeout_ns);  // false if it gave up
void pause_flusher();                                         // it then flushes only when asked
void end_flusher();

}  // namespace parscope::cuda
