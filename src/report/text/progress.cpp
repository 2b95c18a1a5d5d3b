#include "report/text/progress.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>

#include "analysis/code/tables.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/regions/tables.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/table/rows.hpp"

namespace parscope::text {
namespace {

using analysis::Query;
using table::Rows;
using table::Style;

std::string format_amount(double amount) {
    return amount == std::round(amount) && std::abs(amount) < 1e15 ? table::with_commas(std::llround(amount))
                                                                   : fmt::format("{:.4g}", amount);
}

std::string format_ending(const Query& query, const Rows& progress, size_t row) {
    constexpr double half_a_day = 12 * 3600;
    const double left = progress.number("remaining_s", row);
    const double now = progress.number("end_s", row) - left;
    const auto end = static_cast<time_t>(seconds(query.run().job.started_ns) + progress.number("end_s", row));
    std::tm local{};
    localtime_r(&end, &local);
    return fmt::format("\n{:<10}about {} left ({} to {}): ends at {}", "", table::format_duration(left),
                       table::format_duration(progress.number("earliest_end_s", row) - now),
                       table::format_duration(progress.number("latest_end_s", row) - now),
                       left < half_a_day ? fmt::format("{:%H:%M:%S}", local) : fmt::format("{:%H:%M on %d %b}", local));
}

// "step 4,120, 8.3 ms each".
std::string step_line(const Query& query, const Rows& progress) {
    const analysis::Steps& steps = query.analysis.steps();
    if (!steps.step_s) return "";
    const bool is_found = progress.size() == 1 && progress.number("is_found") != 0;
    if (progress.size() != 0 && !is_found) return "";
    const char* mark = steps.is_guess ? "~" : "";
    const bool is_running = query.analysis.overview.status == analysis::Status::running;
    const double set_up = seconds(steps.ranks.front().marks.front().time);
    const std::string& function = steps.loops.back().function;
    std::string text =
        fmt::format("{:<10}{}, {} each", "steps",
                    steps.skipped != 0 ? fmt::format("steps {}{} to {}", mark, table::with_commas(steps.skipped + 1),
                                                     table::with_commas(steps.skipped + steps.count))
                                       : fmt::format("step {}{}", mark, table::with_commas(steps.count)),
                    table::format_duration(*steps.step_s));
    if (is_running && is_found && progress.number("is_stalled") != 0)
        return text + fmt::format("; none for {}\n", table::format_duration(seconds(query.analysis.overview.wall) -
                                                                            progress.number("updated_s")));
    if (is_running && is_found && !progress.has("total") && progress.has("done_at_limit"))
        return text + fmt::format("; about {} fit in the time limit\n",
                                  format_amount(std::floor(progress.number("done_at_limit"))));
    if (steps.skipped == 0) text += fmt::format(", after {} of set-up", table::format_duration(set_up));
    return text + (function.empty() ? "" : " (" + table::shortened(table::printable(function), 36) + ')') + '\n';
}

std::string task_lines(const Query& query, const Rows& progress, Style style) {
    constexpr size_t max_shown = 2;
    const bool is_running = query.analysis.overview.status == analysis::Status::running;
    std::string text;
    size_t under_way = 0;
    for (size_t i = 0; i < progress.size(); i++) {
        const double done = progress.number("done", i);
        const double total = progress.number("total", i);
        if (total <= 0 || done >= total || ++under_way > max_shown) continue;
        text += fmt::format("{}    {}: {} of {}{}\n",
                            bar_line("progress", progress.number("share", i), "", Style::blue, style),
                            table::shortened(progress.text("name", i), 24), format_amount(done), format_amount(total),
                            !is_running                             ? ""
                            : progress.has("remaining_s", i)        ? format_ending(query, progress, i)
                            : progress.number("is_stalled", i) != 0 ? ", and not advancing"
                                                                    : "");
    }
    if (under_way > max_shown)
        text += fmt::format("{:<10}and {} more under way: see --table progress\n", "", under_way - max_shown);
    return text;
}

std::string format_rate(double gflops) {
    return gflops < 999 ? fmt::format("{:.3g}", gflops) : table::with_commas(std::llround(gflops));
}

std::string rate_line(const Query& query) {
    constexpr size_t max_shown = 3;
    constexpr double min_share = 0.02;
    const bool is_running = query.analysis.overview.status == analysis::Status::running;
    const Rows tasks(analysis::tables::math_tasks(query));
    const double all = analysis::ranks_time(query);
    std::vector<std::string> rates;
    for (size_t i = 0; i < tasks.size() && rates.size() < max_shown; i++)
        if (tasks.has("gflops", i) && tasks.number("time_s", i) >= min_share * all)
            rates.push_back(
                fmt::format("{}{} {}", table::shortened(tasks.text("task", i), 24),
                            tasks.text("device", i) == "gpu" ? " on GPUs" : "",
                            format_rate(tasks.number(
                                is_running && tasks.has("latest_gflops", i) ? "latest_gflops" : "gflops", i))));
    return rates.empty() ? "" : fmt::format("GFLOP/s{}: {}\n", is_running ? ", latest" : "", fmt::join(rates, ", "));
}

}  // namespace

std::string bar_of(double share, int width, Style::Code colour, Style style) {
    std::string full;
    std::string empty;
    for (int i = 0; i < width; i++) (i < std::lround(share * width) ? full += "█" : empty += "░");
    return style(colour, full) + style(Style::faint, empty);
}

std::string bar_line(const std::string& name, double share, const char* mark, Style::Code colour, Style style) {
    constexpr int width = 20;
    return fmt::format("{:<10}{} {:>5}", name, bar_of(share, width, colour, style), mark + table::percent(share));
}

std::string progress_lines(const Query& query, Style style) {
    const Rows progress(analysis::tables::progress(query));
    const std::string text = step_line(query, progress) + task_lines(query, progress, style) + rate_line(query);
    return text.empty() ? "" : '\n' + text;
}

}  // namespace parscope::text
