#include "report/text/comparison_grid.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/table/format.hpp"

namespace parscope::text {

using namespace compare;

namespace {

using table::format_duration;

std::string format_factor(const Number& factor) { return factor ? fmt::format("{:.2f}", *factor) : "-"; }

std::string format_time(const Measures& run, const Number& time) {
    return time ? (run.is_estimated ? "~" : "") + format_duration(*time) : "-";
}

bool is_worth_a_line(const Comparison& comparison, size_t part) {
    return std::ranges::any_of(comparison.runs(), [&](const Measures& run) {
        return run.part_times[part] && run.part_times[part].value_or(0) >= 0.005 * comparison.time(run);
    });
}

Grid side_by_side(const Comparison& comparison) {
    const Measures& first = comparison.first();
    const Measures& last = comparison.last();
    const bool can_time = comparison.can_time(last);
    Grid grid = {{"", label_of(first), label_of(last), "change"},
                 {first.has_wall ? "Wall" : "Sampled time", format_duration(first.wall), format_duration(last.wall),
                  signed_duration(last.wall - first.wall)}};
    if (comparison.has_spans())
        grid.push_back({"MPI_Init to MPI_Finalize", format_duration(comparison.time(first)),
                        format_duration(comparison.time(last)),
                        signed_duration(comparison.time(last) - comparison.time(first))});
    if (!can_time)
        for (std::vector<std::string>& row : std::span(grid).subspan(1)) row.back().clear();
    for (size_t part = 0; part < time_kinds.size(); part++) {
        const Number change = comparison.lost_in(part);
        if (is_worth_a_line(comparison, part))
            grid.push_back({std::string("  ") + time_kinds[part].name, format_time(first, first.part_times[part]),
                            format_time(last, last.part_times[part]), change ? signed_duration(*change) : ""});
    }
    if (first.step && last.step)
        grid.push_back({"Time per step", format_duration(*first.step), format_duration(*last.step),
                        can_time ? signed_duration(*last.step - *first.step) : ""});
    if (const Number& before = first.factor_values[Factor::parallel], &after = last.factor_values[Factor::parallel];
        before && after)
        grid.push_back({"Parallel efficiency", format_factor(before), format_factor(after),
                        fmt::format("{:+.2f}", *after - *before)});
    if (const Number& before = first.peak_rss, &after = last.peak_rss;
        before && after && *before > 0 && std::abs(*after / *before - 1) >= 0.1)
        grid.push_back({"Peak memory", table::format_size(*before), table::format_size(*after),
                        fmt::format("{:+.0f}%", 100 * (*after / *before - 1))});
    return grid;
}

}  // namespace

std::string signed_duration(double seconds) {
    return (seconds < 0 ? "-" : seconds > 0 ? "+" : "") + format_duration(std::abs(seconds));
}

std::string aligned(Grid grid, table::Style style, size_t widest) {
    std::vector<size_t> widths(grid.front().size());
    for (std::vector<std::string>& row : grid)
        for (size_t i = 0; i < row.size(); i++) {
            row[i] = table::shortened_in_front(row[i], widest);
            widths[i] = std::max(widths[i], table::width_of(row[i]));
        }
    std::string text;
    for (const std::vector<std::string>& row : grid) {
        std::string line = table::padded(row[0], widths[0]);
        for (size_t i = 1; i < row.size(); i++)
            line += std::string(widths[i] + 2 - table::width_of(row[i]), ' ') + row[i];
        line.erase(line.find_last_not_of(' ') + 1);
        text += (text.empty() ? style(table::Style::faint, line) : line) + '\n';
    }
    return text;
}

Grid overview_grid(const Comparison& comparison) {
    if (!comparison.is_scaling() && comparison.runs().size() == 2) return side_by_side(comparison);
    const bool has_factors = std::ranges::any_of(
        comparison.runs(), [](const Measures& run) { return run.factor_values[Factor::parallel].has_value(); });
    Grid grid = {{"", "cores", comparison.has_spans() || !comparison.first().has_wall ? "time" : "wall", "speed-up"}};
    if (comparison.is_scaling()) grid[0].insert(grid[0].end(), {"efficiency", "computation"});
    if (has_factors) grid[0].insert(grid[0].end(), {"balance", "serialisation", "transfer"});
    for (const Measures& run : comparison.runs()) {
        const Number speed_up = comparison.speed_up(run);
        std::vector<std::string>& row = grid.emplace_back();
        row = {label_of(run), table::with_commas(run.cores), format_duration(comparison.time(run)),
               speed_up             ? format_ratio(*speed_up)
               : run.has_finished() ? "-"
                                    : name_of(run.status)};
        if (comparison.is_scaling())
            row.insert(row.end(), {format_factor(comparison.scaling_efficiency(run)),
                                   format_factor(comparison.computation_scaling(run))});
        if (has_factors)
            for (const size_t factor : {Factor::load_balance, Factor::serialisation, Factor::transfer})
                row.push_back(format_factor(run.factor_values[factor]));
    }
    return grid;
}

}  // namespace parscope::text
