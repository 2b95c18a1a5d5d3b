// The losses that no reader of a run may be left unaware of.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis::tables {

// In words, what is missing from the run's files or damaged in them. Empty if nothing is. Blocks count only once they
// have been read, so ask after the work.
std::string gaps_in(const Analysis& analysis);

// Whether a block that has been read so far was damaged.
bool has_met_damage(const Run& run);

// The names of the probes that timed only some of their tiny calls in any rank, with commas between them.
std::string stepped_down_probes(const Run& run);

// The table `losses` in a few words for each row, such as "ranks (2)". It leaves out details, and what the caveat says.
std::vector<std::string> notable_losses(const Query& query);

}  // namespace parscope::analysis::tables
