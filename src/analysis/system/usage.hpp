// What the kernel has counted for a process.
#pragma once

#include "schema/system.hpp"
#include "store/model/run.hpp"

namespace parscope::analysis {

// With the account that it made as it exited, which a collector that was killed with the job has not added.
model::Metrics<schema::Usage> total_usage(const model::Process& process);

}  // namespace parscope::analysis
