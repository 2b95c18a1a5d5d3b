// The screen that a sweep ends with: its table, a plot and the line to use.
#pragma once

#include "analysis/compare/sweep.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

std::string screen_of(const compare::Sweep& sweep, const compare::Verdict& verdict, table::Style style);

}  // namespace parscope::text
