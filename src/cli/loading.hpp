// Reads a run whose collectors have more to store: one that has just ended, or one that runs and has put work off.
#pragma once

#include <functional>

#include "store/model/sealed.hpp"

namespace parscope::cli {

// A collector makes its log as it starts, and writes into it a little later.
bool has_unheard_nodes(const model::Run& run);

// Loads it anew until every node has been heard and it `is_complete`, or for 5 s. It notes its `files` before
// each time.
model::Run load_when(const format::Path& path, const std::function<bool(const model::Run&)>& is_complete,
                     model::RunFiles* files = nullptr);

// If its collectors have to be asked for news, it waits for their answer.
model::Run load_with_news(const format::Path& path, model::Range range = {});

}  // namespace parscope::cli
