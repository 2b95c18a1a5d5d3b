// CUPTI's activity records: the buffers that it fills, and what is read from them.
#pragma once

#include "record/probes/cuda/module/cupti.hpp"

namespace parscope::cuda {

// If it returns false, it has told the recorder why, and some kinds may be enabled.
bool start_activity();
void stop_activity();

// Not from a callback.
void flush_activity(bool is_forced);

// How many buffers CUPTI holds, how many of those are being read, and how many it has given back so far.
uint32_t buffers_lent();
uint32_t buffers_being_read();
uint32_t buffers_returned();

}  // namespace parscope::cuda
