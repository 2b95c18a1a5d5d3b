// The losses that no reader of a run may be left unaware of.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis::tables {

// In words, what is missing from the run's files or damaged in them. Empty if nothing is. Blocks count only once they
// have been read, so ask after the work.
std::string gaps_in(const Analysis& analysis);

}  // namespace parscope::analysis::tables
