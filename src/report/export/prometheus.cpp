#include "report/export/prometheus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/table/format.hpp"
#include "analysis/table/totals.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"

namespace parscope::exporting {
namespace {

// A table's part in the metrics. Each of `values` becomes the metric parscope_PREFIX_COLUMN, with its unit spelled out.
struct Gauges {
    std::string prefix;
    std::string description;
    table::Table table;
    std::vector<std::string> labels;  // columns; so are `node`, `world` and `rank`, where the table has them
    std::vector<std::string> values;  // columns; one that the table lacks is left out
    size_t max_rows = 0;              // unless 0, only so many things, which have most of the first value
};

std::vector<Gauges> gauges_of(const analysis::Query& query) {
    const model::Run& run = query.run();
    const char* const about_job = "What ran, and how it stands";
    const table::Table job{
        {{"command"}, {"status"}, {"info", table::Unit::number}, {"start_time_s", table::Unit::seconds}},
        {{table::shell_line(run.job.command), run.job.imported ? "imported" : name_of(query.analysis.overview.status),
          1.0, run.coverage.has_date ? seconds(run.job.started_ns) : table::Value()}}};
    std::vector<Gauges> parts{{"job", about_job, job, {"command", "status"}, {"info"}},
                              {"job", about_job, job, {}, {"start_time_s"}}};
    for (const analysis::TableKind& kind : analysis::table_kinds()) {
        if (*kind.gauges.values == '\0') continue;
        analysis::Query own = query;
        if (!kind.takes_by) own.by = table::By::nothing;
        // A metric's name may not hold that of a type.
        std::string prefix = kind.name == std::string_view("summary") ? "job" : kind.name;
        std::ranges::replace(prefix, '-', '_');
        parts.push_back({prefix, kind.description, kind(own), table::column_names(kind.gauges.labels),
                         table::column_names(kind.gauges.values), kind.gauges.max_rows});
    }
    return parts;
}

// With a comma before it. An empty label is the same as none.
std::string label_text(const std::string& name, const std::string& value) {
    if (value.empty()) return {};
    std::string text = "," + name + "=\"";
    for (const char letter : table::as_utf8(value))
        text += letter == '\n'                    ? "\\n"
                : letter == '"' || letter == '\\' ? std::string{'\\', letter}
                                                  : std::string{letter};
    return text + '"';
}

std::string labels_of(const table::Table& table, const table::Row& row, const std::vector<std::string>& columns) {
    std::string text;
    for (const std::string& column : columns) {
        if (!table.has(column)) continue;
        const table::Value& value = row[table.position(column)];
        const auto* whole = std::get_if<int64_t>(&value);
        text += label_text(column, whole != nullptr ? std::to_string(*whole) : table::text_in(value));
    }
    return text;
}

// The endings _total and _count are kept for other types than gauges.
std::string metric_name(const std::string& prefix, const table::Column& column) {
    std::string name = column.name == "total" ? "goal" : column.name == "count" ? "amount" : column.name;
    if (name.ends_with("_s")) name += "econds";
    if (column.unit == table::Unit::share) name += "_ratio";
    return fmt::format("parscope_{}_{}", prefix, name);
}

// The labels of the things to keep.
std::set<std::string> greatest_things(const Gauges& part) {
    std::map<std::string, double> sums;
    const auto gauge = std::ranges::find_if(part.values, [&](const std::string& name) { return part.table.has(name); });
    for (const table::Row& row : part.table.rows)
        sums[labels_of(part.table, row, part.labels)] +=
            gauge == part.values.end() ? 0 : table::number_in(row[part.table.position(*gauge)]);
    std::multimap<double, std::string, std::greater<>> ranking;
    for (const auto& [labels, sum] : sums) ranking.emplace(sum, labels);
    std::set<std::string> kept;
    for (const auto& [sum, labels] : ranking)
        if (part.max_rows == 0 || kept.size() < part.max_rows) kept.insert(labels);
    return kept;
}

std::string gauges_text(const Gauges& part, const std::string& common) {
    const std::vector<std::string> places = {"node", "world", "rank"};
    const std::set<std::string> kept = greatest_things(part);
    std::vector<std::pair<std::string, const table::Row*>> rows;
    for (const table::Row& row : part.table.rows)
        if (const std::string labels = labels_of(part.table, row, part.labels); kept.contains(labels))
            rows.emplace_back(labels_of(part.table, row, places) + labels, &row);

    std::string text;
    for (const std::string& gauge : part.values) {
        if (!part.table.has(gauge)) continue;
        const size_t position = part.table.position(gauge);
        const table::Column& column = part.table.columns[position];
        // Rows that differ in no label must be one series.
        std::map<std::string, double> series;
        for (const auto& [labels, row] : rows) {
            const double value = table::number_in((*row)[position]);
            if (table::is_null((*row)[position]) || !std::isfinite(value)) continue;
            const auto [entry, is_new] = series.try_emplace(common + labels, value);
            if (!is_new)
                entry->second =
                    column.combine == table::Combine::sum ? entry->second + value : std::max(entry->second, value);
        }
        if (series.empty()) continue;
        const std::string name = metric_name(part.prefix, column);
        text += fmt::format("# HELP {0} {1}: {2}\n# TYPE {0} gauge\n", name, part.description, gauge);
        for (const auto& [labels, value] : series)
            text += fmt::format("{}{} {}\n", name, labels.empty() ? "" : '{' + labels.substr(1) + '}', value);
    }
    return text;
}

}  // namespace

std::pair<std::string, std::string> metric_label(const std::string& text) {
    const size_t sign = text.find('=');
    const std::string name = text.substr(0, sign);
    const auto is_allowed = [](unsigned char letter) { return isalnum(letter) != 0 || letter == '_'; };
    if (sign == std::string::npos || name.empty() || !std::ranges::all_of(name, is_allowed) ||
        isdigit(static_cast<unsigned char>(name[0])) != 0 || name.starts_with("__"))
        throw Error(fmt::format("--label takes NAME=VALUE, not '{}'", text),
                    "A name has letters, digits and underscores, and begins with neither a digit nor two underscores.");
    return {name, text.substr(sign + 1)};
}

std::string as_prometheus(const analysis::Query& query, MetricLabels common) {
    const format::Path folder = weakly_canonical(absolute(query.run().path));
    common.try_emplace("run", (folder.has_filename() ? folder : folder.parent_path()).filename());
    const std::vector<Gauges> parts = gauges_of(query);
    std::string shared;
    for (const auto& [name, value] : common) {
        const bool is_place = name == "node" || name == "world" || name == "rank";
        for (const Gauges& part : parts)
            if (std::ranges::count(part.labels, name) != 0 ||
                (is_place && part.table.has(name) && !part.table.rows.empty()))
                throw Error(fmt::format("some metrics already have a label '{}'", name), "Give yours another name.");
        shared += label_text(name, value);
    }
    std::string text;
    for (const Gauges& part : parts) text += gauges_text(part, shared);
    return text;
}

}  // namespace parscope::exporting
