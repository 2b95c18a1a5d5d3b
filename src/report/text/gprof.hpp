// The flat profile and the call graph in gprof's layout. Samples count no calls, so those columns are empty.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::text {

std::string gprof_text(const analysis::Query& query);

}  // namespace parscope::text
