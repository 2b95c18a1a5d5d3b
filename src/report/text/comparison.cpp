#include "report/text/comparison.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/text/comparison_grid.hpp"

namespace parscope::text {

using namespace compare;

namespace {

using table::Style;
using Lines = std::vector<std::string>;

std::string aligned(Grid grid, Style style) {
    constexpr size_t widest = 28;
    std::vector<size_t> widths(grid.front().size());
    for (Lines& row : grid)
        for (size_t i = 0; i < row.size(); i++) {
            row[i] = table::shortened_in_front(row[i], widest);
            widths[i] = std::max(widths[i], table::width_of(row[i]));
        }
    std::string text;
    for (const Lines& row : grid) {
        std::string line = table::padded(row[0], widths[0]);
        for (size_t i = 1; i < row.size(); i++)
            line += std::string(widths[i] + 2 - table::width_of(row[i]), ' ') + row[i];
        text += (text.empty() ? style(Style::faint, line) : line) + '\n';
    }
    return text;
}

Lines change_lines(const Comparison& comparison, Style style) {
    Lines lines;
    for (const Change& change : comparison.notable_changes(comparison.last())) {
        const Item before = change.before.value_or(Item());
        const Item after = change.after.value_or(Item());
        const double lost = change.lost().value_or(0);
        const bool calls_differ = !comparison.is_scaling() && before.calls && after.calls &&
                                  std::abs(*after.calls - *before.calls) > 0.05 * *before.calls;
        const auto time = [](const Item& item) {
            return (item.is_estimated ? "~" : "") + table::format_duration(item.time);
        };
        lines.push_back(fmt::format(
            "  {}  {:>8} to {:<8}  {}{}",
            style(lost > 0 ? Style::red : Style::green, fmt::format("{:>9}", signed_duration(lost))), time(before),
            time(after), format_item(change.key),
            calls_differ ? fmt::format(", {} to {} calls in all", table::with_commas(std::llround(*before.calls)),
                                       table::with_commas(std::llround(*after.calls)))
                         : ""));
    }
    return lines;
}

// Without the words that the two begin and end with, but for the option whose value differs.
std::string format_command(Lines before, Lines after) {
    while (!before.empty() && !after.empty() && before.back() == after.back()) {
        before.pop_back();
        after.pop_back();
    }
    auto same = std::ranges::mismatch(before, after).in1 - before.begin();
    if (same > 0 && same < std::ssize(before) && same < std::ssize(after) && before[same - 1].starts_with('-')) same--;
    const auto rest = [&](const Lines& words) {
        return table::shortened(table::printable(table::shell_line(std::span(words).subspan(same))), 40);
    };
    return rest(before).empty()  ? fmt::format("`{}` was added", rest(after))
           : rest(after).empty() ? fmt::format("`{}` was removed", rest(before))
                                 : fmt::format("`{}` became `{}`", rest(before), rest(after));
}

Lines setting_lines(const Comparison& comparison) {
    const auto shown = [](const std::optional<std::string>& value) {
        return value ? table::shortened(table::printable(*value), 32) : "absent";
    };
    Lines lines;
    for (const Setting& setting : comparison.changed_settings(comparison.last()))
        lines.push_back(fmt::format("  {}: {}", table::shortened(table::printable(setting.key.second), 32),
                                    setting.key == Key{"job", "command"}
                                        ? format_command(comparison.first().command, comparison.last().command)
                                        : fmt::format("from {} to {}", shown(setting.before), shown(setting.after))));
    return lines;
}

std::string section(const std::string& heading, const Lines& lines, size_t max_lines, Style style) {
    if (lines.empty()) return {};
    const std::string count = lines.size() > max_lines ? fmt::format(" ({} of {})", max_lines, lines.size()) : "";
    return fmt::format(
        "{}{}\n{}\n", style(Style::bold, heading), count,
        fmt::join(lines.begin(), lines.begin() + static_cast<ptrdiff_t>(std::min(max_lines, lines.size())), "\n"));
}

}  // namespace

std::string screen_of(const Comparison& comparison, Style style) {
    constexpr ptrdiff_t screen_lines = 23;
    constexpr ptrdiff_t other_lines = 5;
    constexpr size_t max_settings = 3;
    const std::string story = explanation(comparison);
    const std::string head =
        fmt::format("{}\n{}\n{}", style(Style::bold, headline(comparison)),
                    story.empty() ? "" : table::wrapped(story, 0) + '\n', aligned(overview_grid(comparison), style));
    const Lines settings = setting_lines(comparison);
    const ptrdiff_t room = screen_lines - other_lines - std::ranges::count(head, '\n') -
                           static_cast<ptrdiff_t>(std::min(settings.size(), max_settings));
    const std::string lists =
        section(comparison.is_scaling() ? "Time beyond the ideal, of the mean rank" : "What changed, for the mean rank",
                change_lines(comparison, style), std::max<ptrdiff_t>(room, 3), style) +
        section("Settings", settings, max_settings, style);
    return fmt::format("{}\n{}More: add --table changes, --table settings or --html FILE\n", head,
                       lists.empty() ? "" : lists + '\n');
}

}  // namespace parscope::text
