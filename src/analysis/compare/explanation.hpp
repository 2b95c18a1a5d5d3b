// A comparison in words, for the screen and for the page. They are about its first run and its last.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::compare {

std::string headline(const Comparison& comparison);

// Where the time went, or what stops scaling. It begins with any reason to doubt the comparison, and may be empty.
std::string explanation(const Comparison& comparison);

std::string label_of(const Measures& run);
std::string format_ratio(double ratio);

// Such as 0.000312, 4.50 and 12,345.
std::string format_amount(double amount);

// Such as "region solve".
std::string format_item(const Key& key);

}  // namespace parscope::compare
