// Only some tiny file calls are timed, so the estimate for a process that does little else may exceed its threads'
// life.
#pragma once

#include "store/model/run.hpp"

namespace parscope::model {

// Then this scales the estimated times down, to what the measured ones leave.
void fit_estimated_file_times(Process& process);

}  // namespace parscope::model
