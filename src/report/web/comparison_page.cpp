#include "report/web/comparison_page.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/table/format.hpp"
#include "report/text/comparison_grid.hpp"
#include "report/web/comparison_plots.hpp"

namespace parscope::web {

using namespace compare;

namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="parscope">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #f4f6f9; --card: #fff; --line: #e0e5ec; --ink: #1a2230; --faint: #5d6979;
  --accent: #2567c9; --good: #177455; --bad: #c02c2c }
@media (prefers-color-scheme: dark) { :root { --page: #0f141b; --card: #181f29; --line: #2a3442; --ink: #e4e9f0;
  --faint: #98a4b4; --accent: #6ea8f7; --good: #55c9a2; --bad: #ff8080 } }
body { max-width: 72rem; margin: auto; padding: 1.5rem 1rem; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif }
h1 { margin: 0 0 .4rem; font-size: 1.4rem } h2 { margin: 0 0 .8rem; font-size: .95rem }
h1, p, td:first-child, .bars span, .settings td { overflow-wrap: anywhere }
main { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem; margin-top: 1rem }
section { min-width: 0; overflow-x: auto; padding: 1rem; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px }
.wide { grid-column: 1 / -1 } @media (max-width: 50rem) { section { grid-column: 1 / -1 } }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .5rem; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap }
th, .legend, small { color: var(--faint); font-weight: 500 }
tr > :first-child, .settings td, .settings th { min-width: 9rem; text-align: left; white-space: pre-wrap }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr auto; gap: .5rem .8rem; align-items: center }
.bars b { text-align: right } .good { color: var(--good) } .bad { color: var(--bad) }
.bar { display: flex; height: 1.6rem } .pair i { display: block; height: .55rem; margin: 2px 0; min-width: 1px }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1rem; margin: .8rem 0 0; padding: 0; list-style: none }
.legend li { display: flex; gap: .35rem; align-items: center } .legend i { width: .9rem; height: .9rem }
.legend svg { width: 2rem; overflow: visible }
.part0 { background: #2a9d78 } .part2 { background: #e9a23b } .part3 { background: #9168cc }
.part1 { background: repeating-linear-gradient(135deg, #fff5 0 1.5px, #0000 1.5px 5px) #d94545 }
.part4, .before { background: repeating-linear-gradient(45deg, #fff6 0 1.5px, #0000 1.5px 4px) #8d99a8 }
.part5 { background: #4e8fd6 } .part6 { background: #d583b4 } .part7 { background: #8fb84e }
.after { background: var(--accent) }
text { fill: var(--faint); font-size: 12px } .grid { stroke: var(--line) }
.line { fill: none; stroke: currentColor; stroke-width: 2 } .mark { fill: currentColor }
.curve0 { color: var(--accent) } .curve1 { color: #2a9d78; stroke-dasharray: 6 4 }
.curve2 { color: #d94545; stroke-dasharray: 2 3 } .curve3 { color: #9168cc; stroke-dasharray: 9 3 2 3 }
.curve4 { color: #e9a23b; stroke-dasharray: 12 5 }
</style>
)";

std::string html_table(const text::Grid& grid) {
    std::string html = "<table>";
    for (const auto& row : grid) {
        html += "<tr>";
        for (const std::string& cell : row) html += (&row == grid.data() ? "<th>" : "<td>") + escaped(cell);
    }
    return html + "</table>";
}

std::string card(const std::string& title, const std::string& body, const char* style = "") {
    return body.empty() ? "" : fmt::format("<section class=\"{}\"><h2>{}</h2>{}</section>\n", style, title, body);
}

std::string items_table(const Comparison& comparison, const std::vector<Change>& changes, const std::string& kind) {
    constexpr size_t max_rows = 20;
    constexpr double min_share = 0.002;
    const auto time = [](const std::optional<Item>& item) {
        return item && item->is_timed ? (item->is_estimated ? "~" : "") + table::format_duration(item->time) : "-";
    };
    const auto calls = [](const std::optional<Item>& item) {
        return item && item->calls ? table::with_commas(std::llround(*item->calls)) : "-";
    };
    const bool is_sampled = kind == "function";
    text::Grid grid = {{"", "before", "after", comparison.is_scaling() ? "beyond ideal" : "change"}};
    if (is_sampled)
        grid[0].emplace_back("uncertainty");
    else
        grid[0].insert(grid[0].end(), {"calls before", "calls after"});
    size_t left_out = 0;
    for (const Change& change : changes) {
        if (change.key.first != kind) continue;
        const bool is_slight = time_of(change.before).value_or(0) < min_share * comparison.time(comparison.first()) &&
                               time_of(change.after).value_or(0) < min_share * comparison.time(comparison.last());
        if (is_slight || grid.size() > max_rows) {
            left_out++;
            continue;
        }
        const Number lost = change.lost();
        grid.push_back({table::shortened(table::printable(change.key.second), 200), time(change.before),
                        time(change.after), lost ? text::signed_duration(*lost) : "-"});
        if (is_sampled)
            grid.back().push_back(lost ? "±" + table::format_duration(change.uncertainty()) : "-");
        else
            grid.back().insert(grid.back().end(), {calls(change.before), calls(change.after)});
    }
    if (grid.size() == 1) return {};
    return html_table(grid) +
           (left_out == 0 ? "" : fmt::format("<p><small>And {} more, which --table changes lists.</small>", left_out));
}

std::string settings_html(const Comparison& comparison) {
    text::Grid grid = {{"", "source", "before", "after"}};
    for (const Setting& setting : comparison.changed_settings(comparison.last()))
        grid.push_back({setting.key.second, setting.key.first, setting.before.value_or("absent"),
                        setting.after.value_or("absent")});
    return grid.size() == 1 ? "No setting differs." : html_table(grid);
}

}  // namespace

std::string page_of(const Comparison& comparison) {
    constexpr size_t max_bars = 10;
    const bool is_scaling = comparison.is_scaling();
    const bool is_tall = is_scaling || comparison.runs().size() > 2;
    std::string cards = card("Runs", html_table(text::overview_grid(comparison)), is_tall ? "wide" : "");
    if (is_scaling)
        cards +=
            card("Speed-up", speed_up_plot(comparison)) + card("Efficiency and its factors", factors_plot(comparison));
    cards +=
        card(is_scaling && !comparison.is_weak() ? "Time of all ranks together, which perfect scaling keeps the same"
                                                 : "Time of the mean rank",
             parts_plot(comparison), is_tall ? "wide" : "");
    std::vector<Change> notable = comparison.notable_changes(comparison.last());
    notable.resize(std::min(notable.size(), max_bars));
    if (!notable.empty())
        cards += card(is_scaling ? "What does not scale" : "What changed", changes_plot(comparison, notable), "wide");
    cards += card("Settings", settings_html(comparison), "wide settings");
    const std::vector<Change> changes = comparison.changes(comparison.last());
    for (const auto& [kind, title] :
         {std::pair("function", "Functions"), {"region", "Regions"}, {"mpi", "MPI calls"}, {"file", "Files"}})
        cards += card(title, items_table(comparison, changes, kind), "wide");
    return fmt::format(
        "{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>{2}\n<main>\n{3}</main>\n<p><small>Before is {4}, and after is {5}. "
        "Times "
        "are those of the mean rank, and calls those of all. ~ marks an estimate.</small>\n</html>\n",
        page_head, escaped(headline(comparison)), escaped(explanation(comparison)), cards,
        escaped(comparison.first().name), escaped(comparison.last().name));
}

}  // namespace parscope::web
