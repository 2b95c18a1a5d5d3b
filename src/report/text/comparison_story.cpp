#include "report/text/comparison_story.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/table/format.hpp"

namespace parscope::comparison {
namespace {

using table::format_duration;

// Two runs of one program differ by about this much.
constexpr double min_change = 0.02;

enum PartNumber { compute, waiting, transfer };
enum FactorNumber { parallel, load_balance, communication, serialisation, of_transfer };

std::string label_of(const Measures& run) { return table::printable(run.name); }

std::string format_times(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 10 ? 2 : ratio < 100 ? 1 : 0); }

std::string format_factor(const Number& factor) { return factor ? fmt::format("{:.2f}", *factor) : "-"; }

std::string format_time(const Measures& run, const Number& time) {
    return time ? (run.is_estimated ? "~" : "") + format_duration(*time) : "-";
}

Number lost_in_part(const Comparison& comparison, size_t part) {
    const Number& before = comparison.first().part_times[part];
    const Number& after = comparison.last().part_times[part];
    return before && after ? Number(*after - *before * comparison.ideal_ratio(comparison.last())) : std::nullopt;
}

bool is_worth_a_line(const Comparison& comparison, size_t part) {
    return std::ranges::any_of(comparison.runs(), [&](const Measures& run) {
        return run.part_times[part] && run.part_times[part].value_or(0) >= 0.005 * comparison.time(run);
    });
}

// The function in which the busiest rank's lead over the mean changed most, in the direction of `sign`.
std::string format_balance(const Comparison& comparison, double sign) {
    const Number& before = comparison.first().factor_values[load_balance];
    const Number& after = comparison.last().factor_values[load_balance];
    if (!before || !after || (*before - *after) * sign < min_change) return {};
    const auto lead = [](const std::optional<Item>& item) { return item && item->most ? *item->most - item->time : 0; };
    const auto gain = [&](const Change& change) {
        return change.key.first == "function" ? sign * (lead(change.after) - lead(change.before) * change.ideal_ratio)
                                              : 0;
    };
    const std::vector<Change> changes = comparison.changes(comparison.last());
    const auto most = std::ranges::max_element(changes, {}, gain);
    const std::string text = fmt::format(" Load balance went from {:.2f} to {:.2f}", *before, *after);
    if (most == changes.end() || !most->change() || gain(*most) < min_change * comparison.time(comparison.last()))
        return text + '.';
    return text + fmt::format(": the busiest rank's lead over the mean in {} went from {} to {}.",
                              format_item(most->key), format_duration(lead(most->before)),
                              format_duration(lead(most->after)));
}

std::string item_behind(const Comparison& comparison, size_t part, double sign) {
    const std::string kind = part == compute ? "function" : parts[part].column == std::string("io_s") ? "file" : "mpi";
    for (const Change& change : comparison.notable_changes(comparison.last()))
        if (change.key.first == kind && change.lost().value_or(0) * sign > 0)
            return ", above all in " + format_item(change.key);
    return {};
}

std::string doubts(const Comparison& comparison) {
    std::string text;
    for (const Measures& run : comparison.runs())
        if (run.status != analysis::Status::finished)
            text += fmt::format("{} {}, so it may have done less work. ", label_of(run),
                                run.status == analysis::Status::running  ? "is still running"
                                : run.status == analysis::Status::killed ? "was killed"
                                                                         : "failed");
        else if (run.is_crowded)
            text += fmt::format("{} had more busy threads than cores. ", label_of(run));
    return text;
}

Grid side_by_side(const Comparison& comparison) {
    const Measures& first = comparison.first();
    const Measures& last = comparison.last();
    Grid grid = {{"", label_of(first), label_of(last), "change"},
                 {first.has_wall ? "Wall" : "Sampled time", format_duration(first.wall), format_duration(last.wall),
                  signed_duration(last.wall - first.wall)}};
    if (comparison.has_spans())
        grid.push_back({"MPI_Init to MPI_Finalize", format_duration(comparison.time(first)),
                        format_duration(comparison.time(last)),
                        signed_duration(comparison.time(last) - comparison.time(first))});
    for (size_t part = 0; part < parts.size(); part++) {
        const Number change = lost_in_part(comparison, part);
        if (is_worth_a_line(comparison, part))
            grid.push_back({std::string("  ") + parts[part].words, format_time(first, first.part_times[part]),
                            format_time(last, last.part_times[part]), change ? signed_duration(*change) : ""});
    }
    if (const Number& before = first.factor_values[parallel], &after = last.factor_values[parallel]; before && after)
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

std::string format_item(const Key& key) {
    const bool is_plain = key.first == "function" || key.first == "mpi";
    return (is_plain ? "" : key.first + ' ') + table::shortened(table::printable(key.second), 60);
}

std::string headline(const Comparison& comparison) {
    const Measures& first = comparison.first();
    const Measures& last = comparison.last();
    const Number speed_up = comparison.speed_up(last);
    if (!speed_up || *speed_up <= 0) return fmt::format("{} and {}", label_of(first), label_of(last));
    if (comparison.is_scaling())
        return fmt::format("From {} to {} ranks{}: a speed-up of {}, where {} is ideal",
                           table::with_commas(first.ranks), table::with_commas(last.ranks),
                           comparison.is_weak() ? ", with as much work for each" : "", format_times(*speed_up),
                           fmt::format("{:.4g}", comparison.ideal_speed_up(last)));
    if (std::abs(*speed_up - 1) < min_change)
        return fmt::format("{} takes about as long as {}", label_of(last), label_of(first));
    return fmt::format(fmt::runtime(*speed_up > 1 ? "{} is {} times as fast as {}" : "{} takes {} times as long as {}"),
                       label_of(last), format_times(std::max(*speed_up, 1 / *speed_up)), label_of(first));
}

std::string explanation(const Comparison& comparison) {
    const double time = comparison.time(comparison.last());
    const double lost = time - comparison.time(comparison.first()) * comparison.ideal_ratio(comparison.last());
    const double sign = lost < 0 ? -1 : 1;
    std::string text = doubts(comparison);
    if (comparison.is_scaling() && lost < 2.5 * min_change * time) return text + "Nothing stops it from scaling yet.";
    size_t part = 0;
    for (size_t other = 1; other < parts.size(); other++)
        if (sign * lost_in_part(comparison, other).value_or(0) > sign * lost_in_part(comparison, part).value_or(0))
            part = other;
    const double in_part = sign * lost_in_part(comparison, part).value_or(0);
    if (std::abs(lost) <= min_change * time || in_part < std::abs(lost) / parts.size())
        return text.substr(0, text.find_last_not_of(' ') + 1);
    const std::string words = part == compute ? "computation" : parts[part].words;
    if (comparison.is_scaling())
        text += fmt::format("What stops it is {}{}: {} more than ideal, where the run takes {} more.", words,
                            item_behind(comparison, part, sign), format_duration(in_part), format_duration(lost));
    else
        text += fmt::format("The mean rank spends {} {} on {}{}.", format_duration(in_part), sign < 0 ? "less" : "more",
                            words, item_behind(comparison, part, sign));
    return text + (part == waiting ? format_balance(comparison, sign) : "");
}

Grid overview_grid(const Comparison& comparison) {
    if (!comparison.is_scaling() && comparison.runs().size() == 2) return side_by_side(comparison);
    const bool has_factors = std::ranges::any_of(
        comparison.runs(), [](const Measures& run) { return run.factor_values[parallel].has_value(); });
    Grid grid = {{"", "ranks", comparison.has_spans() || !comparison.first().has_wall ? "time" : "wall", "speed-up"}};
    if (comparison.is_scaling()) grid[0].insert(grid[0].end(), {"efficiency", "computation"});
    if (has_factors) grid[0].insert(grid[0].end(), {"balance", "serialisation", "transfer"});
    for (const Measures& run : comparison.runs()) {
        const Number speed_up = comparison.speed_up(run);
        std::vector<std::string>& row = grid.emplace_back();
        row = {label_of(run), table::with_commas(run.ranks), format_duration(comparison.time(run)),
               speed_up ? format_times(*speed_up) : "-"};
        if (comparison.is_scaling())
            row.insert(row.end(), {format_factor(comparison.scaling_efficiency(run)),
                                   format_factor(comparison.computation_scaling(run))});
        if (has_factors)
            for (const size_t factor : {load_balance, serialisation, of_transfer})
                row.push_back(format_factor(run.factor_values[factor]));
    }
    return grid;
}

}  // namespace parscope::comparison
