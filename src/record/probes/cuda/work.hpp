// What the devices have done, as CUPTI delivers it: late, in batches, and on any thread.
#pragma once

#include "record/probes/cuda/recorder.hpp"

namespace parscope::cuda {

void add_work(const Work* work, size_t count, const Moment& now);
void forget_work();

}  // namespace parscope::cuda
