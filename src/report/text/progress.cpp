#include "report/text/progress.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>

#include "analysis/code/tables.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/regions/tables.hpp"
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
    const auto end = static_cast<time_t>(seconds(query.run().job.started_ns) + progress.number("end_s", row));
    std::tm local{};
    localtime_r(&end, &local);
    return fmt::format(", about {} left: ends at {}", table::format_duration(left),
                       left < half_a_day ? fmt::format("{:%H:%M:%S}", local) : fmt::format("{:%H:%M on %d %b}", local));
}

std::string task_lines(const Query& query, Style style) {
    constexpr size_t max_shown = 2;
    const bool is_running = query.analysis.overview.status == analysis::Status::running;
    const Rows progress(analysis::tables::progress(query));
    std::string text;
    for (size_t i = 0, shown = 0; i < progress.size() && shown < max_shown; i++) {
        const double done = progress.number("done", i);
        const double total = progress.number("total", i);
        if (total <= 0 || done >= total) continue;
        shown++;
        text += fmt::format("{}    {}: {} of {}{}\n",
                            bar_line("progress", progress.number("share", i), "", Style::blue, style),
                            table::shortened(progress.text("name", i), 24), format_amount(done), format_amount(total),
                            is_running && progress.has("remaining_s", i) ? format_ending(query, progress, i) : "");
    }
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
    const std::string text = task_lines(query, style) + rate_line(query);
    return text.empty() ? "" : '\n' + text;
}

}  // namespace parscope::text
