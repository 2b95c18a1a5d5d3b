// The sampled call stacks of the timeline's rows, as one tree of frames.
#pragma once

#include <set>

#include "analysis/mpi/waiting/tracks.hpp"
#include "report/web/timeline.hpp"

namespace parscope::web {

// Those with enough samples to deserve a row, unlike the helpers that libraries start.
std::set<uint32_t> busy_threads(const model::Process& process);

// Of the frames, it keeps about the `max_frames` heaviest. `shifts` are by node.
void add_stacks(Timeline& timeline, const analysis::Analysis& analysis, const std::vector<analysis::Shift>& shifts,
                size_t max_frames);

}  // namespace parscope::web
