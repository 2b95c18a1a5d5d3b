// A comparison's plots, as SVG and HTML that need no script.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::web {

// Any text, as it may stand in an element or an attribute.
std::string escaped(std::string_view text);

// A bar for each run, divided into the parts of its time. In strong scaling it is the time of all ranks together.
std::string parts_plot(const compare::Comparison& comparison);

std::string speed_up_plot(const compare::Comparison& comparison);
std::string factors_plot(const compare::Comparison& comparison);

// Two bars for each change.
std::string changes_plot(const compare::Comparison& comparison, const std::vector<compare::Change>& changes);

}  // namespace parscope::web
