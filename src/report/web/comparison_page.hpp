// A comparison as one HTML file, which needs neither a network nor scripts.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::web {

std::string page_of(const compare::Comparison& comparison);

}  // namespace parscope::web
