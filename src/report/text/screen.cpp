#include "report/text/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <sstream>

namespace parscope::text {
namespace {

ptrdiff_t line_count(const std::string& text) { return std::ranges::count(text, '\n'); }

std::string without_colours(std::string text) {
    for (size_t at = 0; (at = text.find("\x1b[", at)) != std::string::npos;) {
        const size_t end = text.find_first_not_of("0123456789", at + 2);
        if (end == std::string::npos || text[end] != 'm') break;
        text.erase(at, end + 1 - at);
    }
    return text;
}

std::vector<std::string> each_line_of(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream in(text);
    for (std::string line; getline(in, line);) lines.push_back(line);
    return lines;
}

// How many of a terminal's lines it takes, since that breaks the long ones.
ptrdiff_t height_of(const std::string& text, size_t width) {
    size_t height = 0;
    for (const std::string& line : each_line_of(without_colours(text)))
        height += 1 + (std::max<size_t>(table::width_of(line), 1) - 1) / width;
    return static_cast<ptrdiff_t>(height);
}

std::string wrapped_lines(const std::string& text, size_t indent, table::Style style) {
    std::string lines;
    for (const std::string& line : each_line_of(text))
        lines += line.substr(0, indent) +
                 table::wrapped(line.substr(std::min(indent, line.size())), indent, style.width) + '\n';
    return lines;
}

// Each is like "34% solve". Nothing if none that fits has a name.
std::string fitted_phases(const std::string& phases, table::Style style) {
    std::string text;
    bool has_name = false;
    for (const std::string& phase : each_line_of(phases)) {
        if (!text.empty() && strlen("Phases: , ") + text.size() + phase.size() > style.width) break;
        text += (text.empty() ? "" : ", ") + phase;
        has_name |= !phase.substr(phase.find(' ') + 1).starts_with('(');
    }
    return has_name ? style(table::Style::bold, "Phases:") + ' ' + text + '\n' : "";
}

// The longest list gives up its last row, and with the last of those its heading.
std::string fitted_lists(Screen lists, const std::string& rest, size_t width) {
    const ptrdiff_t room = std::max<ptrdiff_t>(screen_lines - 1 - height_of(rest, width), 0);
    const auto joined = [&] {
        std::string text;
        for (const ScreenPart& list : lists) text += list.text;
        return text;
    };
    const auto length = [](const ScreenPart& list) { return std::pair(line_count(list.text), list.fit == Fit::list); };
    while (height_of(joined(), width) > room) {
        std::string& longer = std::ranges::max_element(lists, {}, length)->text;
        longer.erase(line_count(longer) <= 2 ? 0 : longer.rfind('\n', longer.size() - 2) + 1);
    }
    return joined().empty() ? "" : '\n' + joined();
}

// Those after the first give way where the screen would overflow, and a line says so.
std::string fitted_findings(std::string findings, ptrdiff_t room, table::Style style) {
    std::string text = wrapped_lines(findings, strlen("1. "), style);
    while (height_of(text, style.width) > room && line_count(findings) > 2) {
        findings.erase(findings.rfind('\n', findings.size() - 2) + 1);
        text = wrapped_lines(findings, strlen("1. "), style) + "   There are more: --table findings\n";
    }
    return text;
}

std::string run_word(const std::filesystem::path& run) {
    std::error_code error;
    const std::filesystem::path near = proximate(run, error);
    std::string path = near.empty() || near.string().starts_with("..") ? run : near;
    if (path.starts_with('-')) path.insert(0, "./");
    return table::printable(table::shell_word(path));
}

}  // namespace

std::string fitted(const Screen& screen, const std::filesystem::path& run, table::Style style) {
    std::string text;
    Screen lists;
    std::string findings;
    size_t place_of_findings = 0;
    size_t place_of_lists = 0;
    for (const ScreenPart& part : screen) {
        const std::string own = style.has_colour ? part.text : without_colours(part.text);
        switch (part.fit) {
            case Fit::as_is: text += own; break;
            case Fit::prose: text += wrapped_lines(own, 0, style); break;
            case Fit::numbered:
                findings = own;
                place_of_findings = text.size();
                break;
            case Fit::note: text += style(table::Style::faint, table::wrapped(own, 0, style.width)) + '\n'; break;
            case Fit::phases: text += fitted_phases(own, style); break;
            case Fit::run_name: text += run_word(run); break;
            case Fit::list:
            case Fit::main_list: lists.push_back({part.fit, own}); place_of_lists = text.size();
        }
    }
    findings = fitted_findings(findings, screen_lines - height_of(text, style.width), style);
    text.insert(place_of_lists, fitted_lists(lists, text + findings, style.width));
    return text.insert(place_of_findings, findings);
}

table::Table as_table(const Screen& screen) {
    table::Table table{{{"fit", table::Unit::id}, {"text"}}};
    for (const ScreenPart& part : screen) table.rows.push_back({table::integer(part.fit), part.text});
    return table;
}

std::optional<Screen> screen_in(const table::Table& table) {
    if (table.columns.size() != 2) return std::nullopt;
    Screen screen;
    for (const table::Row& row : table.rows) {
        const auto* fit = std::get_if<int64_t>(&row.front());
        const std::string& text = table::text_in(row.back());
        const auto is_printable = [](const std::string& line) { return table::printable(line) == line; };
        if (fit == nullptr || *fit < 0 || *fit > static_cast<int64_t>(Fit::main_list) ||
            !std::ranges::all_of(each_line_of(without_colours(text)), is_printable))
            return std::nullopt;
        screen.push_back({static_cast<Fit>(*fit), text});
    }
    return screen;
}

}  // namespace parscope::text
