#include "report/text/sweep.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/compare/sweep_tables.hpp"
#include "analysis/table/rows.hpp"
#include "report/text/comparison_grid.hpp"

namespace parscope::text {
namespace {

Grid grid_of_trials(const table::Rows& trials, bool by_step) {
    struct Shown {
        const char* heading;
        const char* column;
        std::string (*spell)(double);
        const char* estimated_if = nullptr;
    };
    const auto count = [](double number) { return table::with_commas(std::llround(number)); };
    const std::array shown = {
        Shown{"cores", "cores", count},
        Shown{"time", "time_s", table::format_duration},
        Shown{"step", "step_s", table::format_duration, "estimated"},
        Shown{"speed-up", "speed_up", compare::format_ratio, "speed_up_estimated"},
        Shown{"efficiency", "efficiency", table::percent, "speed_up_estimated"},
        by_step ? Shown{"core-h/1,000 steps", "core_hours_per_1000_steps", compare::format_amount, "estimated"}
                : Shown{"core-hours", "core_hours", compare::format_amount},
        Shown{"runs", "runs", count}};
    Grid grid = {{""}};
    for (size_t i = 0; i < trials.size(); i++) grid.push_back({trials.raw("trial", i)});
    for (const auto& [heading, column, spell, estimated_if] : shown) {
        if (trials.sum(column) == 0) continue;
        grid[0].emplace_back(heading);
        for (size_t i = 0; i < trials.size(); i++)
            grid[i + 1].push_back(trials.has(column, i)
                                      ? (estimated_if != nullptr ? trials.mark(estimated_if, i) : "") +
                                            spell(trials.number(column, i))
                                      : "-");
    }
    grid[0].emplace_back();
    for (size_t i = 0; i < trials.size(); i++)
        grid[i + 1].push_back(trials.number("runs", i) == 0         ? trials.raw("status", i)
                              : trials.number("is_advised", i) != 0 ? "advised"
                              : trials.number("is_fastest", i) != 0 ? "fastest"
                                                                    : "");
    return grid;
}

std::string plot_of_trials(const table::Rows& trials, table::Style style) {
    constexpr double full = 48;
    constexpr size_t widest_label = 40;
    double greatest = 0;
    size_t width = 0;
    for (size_t i = 0; i < trials.size(); i++) {
        greatest = std::max({greatest, trials.number("speed_up", i), trials.number("ideal_speed_up", i)});
        width = std::clamp(table::width_of(trials.raw("trial", i)), width, widest_label);
    }
    if (greatest <= 0) return {};
    std::string text = fmt::format("\n{} (░ is the gap to ideal scaling)\n", style(table::Style::bold, "Speed-up"));
    for (size_t i = 0; i < trials.size(); i++) {
        if (!trials.has("speed_up", i)) continue;
        const auto length = [&](const char* column) {
            return std::max(std::lround(full * trials.number(column, i) / greatest), 1L);
        };
        std::string bar;
        for (long at = 0; at < std::max(length("speed_up"), length("ideal_speed_up")); at++)
            bar += at < length("speed_up") ? "█" : "░";
        text += fmt::format("{}  {} {}\n", table::padded(table::shortened(trials.raw("trial", i), width), width),
                            style(trials.number("is_advised", i) != 0 ? table::Style::green : table::Style::blue, bar),
                            compare::format_ratio(trials.number("speed_up", i)));
    }
    return text;
}

}  // namespace

std::string screen_of(const compare::Sweep& sweep, const compare::Verdict& verdict, table::Style style) {
    constexpr size_t widest_label = 80;
    const table::Rows trials(sweep_table(sweep, verdict));
    std::string text =
        aligned(grid_of_trials(trials, verdict.yardstick == compare::Yardstick::step), style, widest_label);
    if (verdict.first) text += style(table::Style::faint, table::wrapped(method_of(sweep, verdict), 0)) + '\n';
    text += plot_of_trials(trials, style) + '\n';
    for (const std::string& remark : remarks_on(sweep, verdict)) text += table::wrapped(remark, 2) + '\n';
    if (!text.ends_with("\n\n")) text += '\n';
    for (const auto& [heading, why, line] : advice_of(sweep, verdict))
        text += fmt::format("{}\n  {}\n  {}\n", style(table::Style::bold, heading), why, table::printable(line));
    return verdict.advised ? text : text + "No trial can be advised.\n";
}

}  // namespace parscope::text
