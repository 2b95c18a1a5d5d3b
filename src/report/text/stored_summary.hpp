// The summary that a finished run keeps, so that it is printed again without reading the run.
#pragma once

#include "report/text/summary.hpp"
#include "store/model/sealed.hpp"

namespace parscope::text {

// Nothing unless it is what `summary_of` would give now, for all ranks and the whole run.
std::optional<Summary> read_summary(const format::Path& run);

// Whether it can be stored, and the run has had one or takes a noticeable time to read.
bool is_worth_storing(const analysis::Analysis& analysis, const model::RunFiles& files);

// Where that can be done.
void store_summary(const analysis::Analysis& analysis, const model::RunFiles& before_loading, const Summary& summary);

}  // namespace parscope::text
