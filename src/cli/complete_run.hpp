// Reads a run that has just ended. Other nodes' collectors finish by themselves, a moment later.
#pragma once

#include <functional>

#include "store/model/run.hpp"

namespace parscope::cli {

// A collector makes its log as it starts, and writes into it a little later.
bool has_unheard_nodes(const model::Run& run);

// Loads it anew until every node has been heard and it `is_complete`, or for 5 s.
model::Run load_when(const format::Path& path, const std::function<bool(const model::Run&)>& is_complete);

}  // namespace parscope::cli
