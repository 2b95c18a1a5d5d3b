#include "analysis/selection/scope.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <sstream>

#include "analysis/table/format.hpp"
#include "error/error.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {
namespace {

// Spaces around it do not count.
template <class Number>
std::optional<Number> typed_number(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// "4" or "4-7".
template <class Number>
std::optional<std::pair<Number, Number>> typed_range(const std::string& text) {
    const size_t dash = text.find('-');
    const std::optional<Number> first = typed_number<Number>(text.substr(0, dash));
    const std::optional<Number> last = dash == std::string::npos ? first : typed_number<Number>(text.substr(dash + 1));
    return first && last && *first <= *last ? std::optional(std::pair(*first, *last)) : std::nullopt;
}

Nanoseconds time_since_start(const char* option, std::string_view text) {
    constexpr double longest = 1e9;
    const std::optional<double> number =
        typed_number<double>(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0)));
    if (!number || !(*number >= 0 && *number < longest))
        throw Error(fmt::format("{} takes seconds since the job began, such as 2.5, not '{}'", option, text));
    return Nanoseconds(std::llround(*number * 1e9));
}

}  // namespace

std::vector<std::pair<int, int>> ranks_in(const std::string& text) {
    const auto refuse = [&] {
        return Error(fmt::format("--ranks takes numbers and ranges, such as 0,4-7, not '{}'", text));
    };
    std::vector<std::pair<int, int>> ranges;
    std::istringstream items(text);
    for (std::string item; getline(items, item, ',');) {
        if (item.find_first_not_of(' ') == std::string::npos) continue;
        const std::optional<std::pair<int, int>> range = typed_range<int>(item);
        if (!range) throw refuse();
        ranges.push_back(*range);
    }
    if (ranges.empty()) throw refuse();
    return ranges;
}

StepChoice steps_in(const std::string& text) {
    if (text == "setup" || text == "set-up") return {};
    if (text == "all") return {1, StepChoice::to_the_end};
    const auto range = typed_range<int64_t>(text.ends_with('-') ? text + std::to_string(StepChoice::to_the_end) : text);
    if (!range) throw Error(fmt::format("--steps takes 10-20, 15, 10-, all or setup, not '{}'", text));
    if (range->first == 0)
        throw Error("steps are numbered from 1", "What comes before the first is selected by --steps setup.");
    return {range->first, range->second};
}

Range range_between(const std::optional<std::string>& from, const std::optional<std::string>& to) {
    Range range;
    if (from) range.from = time_since_start("--from", *from);
    if (to) range.to = time_since_start("--to", *to);
    if (range.to <= std::max<Nanoseconds>(range.from, 0)) throw Error("--to must be later than --from");
    return range;
}

void require_start(const Run& run, Range asked) {
    const Nanoseconds last = run.last_snapshot();
    if (asked.from > 0 && asked.from >= last)
        throw Error(fmt::format("--from is past the end of the run, which is at {:.2f} s", seconds(last)));
}

std::string describe_part(const Run& run, std::optional<Range> range) {
    if (range.value_or(run.range).is_all()) return {};
    const Range shown = range.value_or(run.range).within({0, run.last_snapshot()});
    const int decimals = shown.length() < 10'000'000 ? 4 : shown.length() < 100'000'000 ? 3 : 2;
    const bool has_gaps = run.selection && run.selection->is_region;
    return fmt::format("{0}{1} {2:.{5}f} s {3} {4:.{5}f} s", run.selection ? run.selection->title + ", " : "the time ",
                       has_gaps ? "between" : "from", seconds(shown.from), has_gaps ? "and" : "to", seconds(shown.to),
                       decimals);
}

std::string part_note(const Run& run) {
    return table::printable(fmt::format("Only {}. {}", describe_part(run), run.selection->caveat));
}

}  // namespace parscope::analysis
