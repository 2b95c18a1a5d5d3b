// A comparison's plots, as SVG and HTML that need no script.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::comparison {

// Any text, as it may stand in an element or an attribute.
std::string escaped(std::string_view text);

// A bar for each run, divided into the parts of its time. In strong scaling it is the time of all ranks together.
std::string parts_plot(const Comparison& comparison);

std::string speed_up_plot(const Comparison& comparison);
std::string factors_plot(const Comparison& comparison);

// Two bars for each change.
std::string changes_plot(const Comparison& comparison, const std::vector<Change>& changes);

}  // namespace parscope::comparison
