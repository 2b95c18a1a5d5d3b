// A comparison on one screen.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/table/format.hpp"

namespace parscope::comparison {

std::string screen_of(const Comparison& comparison, table::Style style);

}  // namespace parscope::comparison
