// The sampled call stacks of the timeline's rows, as one tree of frames.
#pragma once

#include <set>

#include "analysis/mpi/waiting/tracks.hpp"
#include "report/web/timeline.hpp"

namespace parscope::web {

// Those with enough samples to deserve a row, unlike the helpers that libraries start.
std::set<uint32_t> busy_threads(const model::Process& process);

// `shifts` are by node.
void add_stacks(Timeline& timeline, const analysis::Analysis& analysis, const std::vector<analysis::Shift>& shifts);

// The others become one callee of each frame that is kept.
void keep_heaviest_frames(Timeline& timeline, size_t count);

}  // namespace parscope::web
