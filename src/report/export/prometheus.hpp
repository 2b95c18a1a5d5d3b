// Tables as gauges, in Prometheus's text format.
#pragma once

#include <map>

#include "analysis/analysis.hpp"

namespace parscope::exporting {

using MetricLabels = std::map<std::string, std::string>;

// From NAME=VALUE. It throws if Prometheus allows no such name.
std::pair<std::string, std::string> metric_label(const std::string& text);

// The columns that the tables declare as gauges. What was not measured has no series. Every series has `common`, which
// adds to parscope's own labels or replaces them. It throws if one of those is also a column's label.
std::string as_prometheus(const analysis::Query& query, MetricLabels common);

}  // namespace parscope::exporting
