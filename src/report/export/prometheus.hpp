// Tables as gauges, in Prometheus's text format.
#pragma once

#include <map>

#include "analysis/table/table.hpp"

namespace parscope::interchange {

using MetricLabels = std::map<std::string, std::string>;

// A table's part in the metrics. Each figure becomes the metric parscope_PREFIX_FIGURE, with its unit spelled out.
struct Gauges {
    std::string prefix;
    std::string description;
    table::Table table;
    std::vector<std::string> labels;   // columns; so are `node`, `world` and `rank`, where the table has them
    std::vector<std::string> figures;  // columns; one that the table lacks is left out
    size_t most = 0;                   // unless 0, only so many things, which have most of the first figure
};

// From NAME=VALUE. It throws if Prometheus allows no such name.
std::pair<std::string, std::string> metric_label(const std::string& text);

// Every series has `common`. It throws if one of those is also a column's label. What was not measured has no series.
std::string as_prometheus(const std::vector<Gauges>& parts, const MetricLabels& common);

}  // namespace parscope::interchange
