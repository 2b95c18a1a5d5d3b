// A comparison as one HTML file, which needs neither a network nor scripts.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::comparison {

std::string page_of(const Comparison& comparison);

}  // namespace parscope::comparison
