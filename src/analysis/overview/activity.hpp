// How a time that is known only at snapshots is placed between them.
#pragma once

#include "analysis/overview/overview.hpp"

namespace parscope::analysis::tables {

// Exact at a snapshot, and on a straight line between two. None is spent outside `life`.
double spent_until(const std::vector<model::RunningTotal>& history, Range life, Nanoseconds time);

}  // namespace parscope::analysis::tables
