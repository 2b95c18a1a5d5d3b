// A comparison on one screen.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

std::string screen_of(const compare::Comparison& comparison, table::Style style);

}  // namespace parscope::text
