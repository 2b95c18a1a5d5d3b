#include "report/text/comparison.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <sstream>

#include "report/text/comparison_grid.hpp"
#include "report/text/screen.hpp"

namespace parscope::text {

using namespace compare;

namespace {

using table::Style;
using Lines = std::vector<std::string>;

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

// The stretches in which two lists of words differ, each with the option whose value it is.
std::vector<std::pair<Lines, Lines>> differences(const Lines& before, const Lines& after) {
    constexpr size_t max_words = 1000;
    if (std::max(before.size(), after.size()) > max_words) return {{before, after}};
    // How many words the two have in common, from each pair of places on.
    std::vector common(before.size() + 1, std::vector<int>(after.size() + 1));
    for (size_t i = before.size(); i-- > 0;)
        for (size_t j = after.size(); j-- > 0;)
            common[i][j] =
                before[i] == after[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    std::vector<std::pair<Lines, Lines>> found;
    std::string option;
    for (size_t i = 0, j = 0;; option = before[i++], j++) {
        Lines gone;
        Lines added;
        while (i < before.size() ? j == after.size() || before[i] != after[j] : j < after.size())
            if (j == after.size() || (i < before.size() && common[i + 1][j] >= common[i][j + 1]))
                gone.push_back(before[i++]);
            else
                added.push_back(after[j++]);
        if (!gone.empty() && !added.empty() && option.starts_with('-') && !gone.front().starts_with('-'))
            for (Lines* words : {&gone, &added}) words->insert(words->begin(), option);
        if (!gone.empty() || !added.empty()) found.emplace_back(gone, added);
        if (i == before.size()) return found;
    }
}

// Of long texts, it keeps the part that differs.
std::pair<std::string, std::string> cut_to_difference(const std::string& before, const std::string& after) {
    constexpr size_t widest = 70;
    const size_t same = std::ranges::mismatch(before, after).in1 - before.begin();
    const size_t start =
        std::max(before.size(), after.size()) > widest ? before.find_last_of("/ ", same == 0 ? 0 : same - 1) : 0;
    const auto rest = [&](const std::string& text) {
        const bool is_cut = start != std::string::npos && start != 0;
        return table::shortened(table::printable(is_cut ? "…" + text.substr(start) : text), widest);
    };
    return {rest(before), rest(after)};
}

std::string format_words(const Lines& before, const Lines& after) {
    Lines parts;
    for (const auto& [gone, added] : differences(before, after)) {
        const auto [from, to] = cut_to_difference(table::shell_line(gone), table::shell_line(added));
        parts.push_back(gone.empty()    ? fmt::format("`{}` was added", to)
                        : added.empty() ? fmt::format("`{}` was removed", from)
                                        : fmt::format("`{}` became `{}`", from, to));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

Lines words_in(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

std::string format_setting(const Comparison& comparison, const Setting& setting) {
    if (setting.key == Key{"job", "command"})
        return format_words(comparison.first().command, comparison.last().command);
    const bool is_compiler = setting.key.first == "compiler";
    if (is_compiler && setting.before && setting.after)
        return format_words(words_in(*setting.before), words_in(*setting.after));
    // Only debug information names a compiler.
    const char* absent = is_compiler ? "not recorded" : "absent";
    if (is_compiler)
        return table::printable(
            fmt::format("from {} to {}", setting.before.value_or(absent), setting.after.value_or(absent)));
    const auto [from, to] = cut_to_difference(setting.before.value_or(absent), setting.after.value_or(absent));
    return fmt::format("from {} to {}", from, to);
}

// Each that matters is at least named, however many they are.
std::string setting_lines(const Comparison& comparison, Style style) {
    constexpr size_t usual_lines = 3;
    constexpr size_t max_lines = 6;
    const std::vector<Setting> settings = comparison.changed_settings(comparison.last());
    std::string text;
    Lines named;
    size_t shown = 0;
    for (const Setting& setting : settings) {
        const std::string name = table::shortened(table::printable(setting.key.second), 40);
        if (shown < (setting.matters ? max_lines : usual_lines)) {
            text += fmt::format("  {}\n", table::wrapped(name + ": " + format_setting(comparison, setting), 4, 96));
            shown++;
        } else if (setting.matters) {
            named.push_back(name);
        }
    }
    if (!named.empty())
        text += fmt::format("  {}\n", table::wrapped(fmt::format("also {}", fmt::join(named, ", ")), 4, 96));
    if (settings.empty()) return {};
    shown += named.size();
    return fmt::format("{}{}\n{}", style(Style::bold, "Settings"),
                       shown < settings.size() ? fmt::format(" ({} of {})", shown, settings.size()) : "", text);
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
    constexpr ptrdiff_t other_lines = 4;
    const std::string story = explanation(comparison);
    const std::string head =
        fmt::format("{}\n{}\n{}", style(Style::bold, headline(comparison)),
                    story.empty() ? "" : table::wrapped(story, 0) + '\n', aligned(overview_grid(comparison), style));
    const std::string settings = setting_lines(comparison, style);
    const ptrdiff_t room =
        screen_lines - other_lines - std::ranges::count(head, '\n') - std::ranges::count(settings, '\n');
    const std::string lists =
        section(comparison.is_scaling() ? "Time lost against ideal scaling, per rank" : "What changed, per rank",
                change_lines(comparison, style), std::max<ptrdiff_t>(room, 3), style) +
        settings;
    return fmt::format("{}\n{}More: add --table changes, --table settings or --html FILE\n", head,
                       lists.empty() ? "" : lists + '\n');
}

}  // namespace parscope::text
