// Whether some of a world's calls in progress can never end.
#pragma once

#include "analysis/mpi/wait_for_graph.hpp"

namespace parscope::analysis {

std::optional<Deadlock> find_deadlock(const model::World& world, std::span<const PendingCall> calls);

}  // namespace parscope::analysis
