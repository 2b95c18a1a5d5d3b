// A comparison as a check that passes or fails.
#pragma once

#include "analysis/compare/measures.hpp"

namespace parscope::compare {

// Why later runs fail against the first: each that did not finish, or takes over `percent` longer. That is its wall
// time, or with `match` that of the items whose names match. Throws if there is nothing to check.
std::vector<std::string> failures(const std::vector<Measures>& runs, double percent, const std::string& match);

}  // namespace parscope::compare
