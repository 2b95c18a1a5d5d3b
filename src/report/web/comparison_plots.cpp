#include "report/web/comparison_plots.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/table/format.hpp"
#include "report/text/comparison_grid.hpp"

namespace parscope::web {

using namespace compare;

namespace {

struct Curve {
    std::string name;
    std::vector<Number> values;  // one for each run
};

struct Axis {
    double min = 0;
    double max = 1;
    bool is_logarithmic = false;
    std::vector<double> ticks;

    double share(double value) const {
        return is_logarithmic ? std::log(value / min) / std::log(max / min) : (value - min) / (max - min);
    }
};

template <class Formula>
Curve curve_of(const Comparison& comparison, std::string name, Formula formula) {
    Curve curve{std::move(name)};
    for (const Measures& run : comparison.runs()) curve.values.emplace_back(formula(run));
    return curve;
}

// The curves differ in dashes and marks as well as in colour.
std::string mark(size_t curve, double x, double y) {
    constexpr std::array shapes = {"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l5 8h-10z",
                                   "m0-5l5 5l-5 5l-5-5z", "m0 5l5-8h-10z"};
    return fmt::format(R"(<path class="mark" d="M{:.1f} {:.1f}{}"/>)", x, y, shapes[curve % shapes.size()]);
}

std::string line_plot(const Comparison& comparison, const std::string& title, const Axis& up,
                      const std::vector<Curve>& curves) {
    constexpr double left = 48, right = 484, top = 12, bottom = 232, min_gap = 36;
    const Axis across{static_cast<double>(comparison.first().ranks), static_cast<double>(comparison.last().ranks),
                      true};
    const auto x_of = [&](const Measures& run) { return left + across.share(run.ranks) * (right - left); };
    const auto y_of = [&](double value) { return bottom - up.share(value) * (bottom - top); };
    std::string svg = fmt::format(R"(<svg viewBox="0 0 510 276" role="img" aria-label="{}">)", title);
    for (const double tick : up.ticks)
        svg += fmt::format(
            R"(<path class="grid" d="M{0} {2:.1f}H{1}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5:g}</text>)",
            left, right, y_of(tick), left - 10, y_of(tick) + 4, tick);
    double labelled = -min_gap;
    for (const Measures& run : comparison.runs()) {
        if (x_of(run) - labelled < min_gap) continue;
        labelled = x_of(run);
        svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", labelled, bottom + 20,
                           table::with_commas(run.ranks));
    }
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">ranks</text>)", (left + right) / 2, bottom + 38);
    std::string legend;
    for (size_t i = 0; i < curves.size(); i++) {
        std::string line;
        std::string marks;
        for (size_t run = 0; run < curves[i].values.size(); run++) {
            const Number& value = curves[i].values[run];
            if (!value || (up.is_logarithmic && *value <= 0)) continue;
            line +=
                fmt::format("{}{:.1f} {:.1f}", line.empty() ? 'M' : 'L', x_of(comparison.runs()[run]), y_of(*value));
            marks += mark(i, x_of(comparison.runs()[run]), y_of(*value));
        }
        if (line.empty()) continue;
        svg += fmt::format(R"(<g class="curve{}"><path class="line" d="{}"/>{}</g>)", i, line, marks);
        legend +=
            fmt::format(R"(<li><svg viewBox="0 0 32 12" class="curve{}"><path class="line" d="M0 6H32"/>{}</svg>{})", i,
                        mark(i, 16, 6), curves[i].name);
    }
    return fmt::format(R"({}</svg><ul class="legend">{}</ul>)", svg, legend);
}

std::string bar(const std::string& style, double share, const std::string& title) {
    return fmt::format(R"(<i class="{}" style="width:{:.2f}%" title="{}"></i>)", style, 100 * share, escaped(title));
}

}  // namespace

std::string escaped(std::string_view text) {
    std::string result;
    for (const char letter : table::printable(text))
        result += std::string_view("<>&\"'").find(letter) == std::string_view::npos
                      ? std::string(1, letter)
                      : fmt::format("&#{};", static_cast<int>(letter));
    return result;
}

std::string parts_plot(const Comparison& comparison) {
    double longest = 0;
    for (const Measures& run : comparison.runs()) longest = std::max(longest, comparison.spent(run));
    if (longest <= 0) return {};
    std::string html = R"(<div class="bars">)";
    std::set<size_t> seen;
    for (const Measures& run : comparison.runs()) {
        html += fmt::format(R"(<span>{}</span><div class="bar">)", escaped(run.name));
        for (size_t part = 0; part < time_kinds.size(); part++) {
            const double time = comparison.spent_in(run, part);
            if (time < 0.001 * longest) continue;
            seen.insert(part);
            html += bar(fmt::format("part{}", part), time / longest,
                        fmt::format("{}: {}", time_kinds[part].name, table::format_duration(time)));
        }
        html += fmt::format("</div><b>{}</b>", run.part_times[TimeKind::compute]
                                                   ? table::format_duration(comparison.spent(run))
                                                   : "not measured");
    }
    html += R"(</div><ul class="legend">)";
    for (const size_t part : seen) html += fmt::format(R"(<li><i class="part{}"></i>{})", part, time_kinds[part].name);
    return html + "</ul>";
}

std::string speed_up_plot(const Comparison& comparison) {
    const std::vector curves = {
        curve_of(comparison, "measured", [&](const Measures& run) { return comparison.speed_up(run); }),
        curve_of(comparison, "ideal", [&](const Measures& run) { return comparison.ideal_speed_up(run); })};
    Axis up{1, 2, true};
    for (const Curve& curve : curves)
        for (const Number& value : curve.values) {
            if (!value || *value <= 0) continue;
            up.min = std::min(up.min, std::exp2(std::floor(std::log2(*value))));
            up.max = std::max(up.max, std::exp2(std::ceil(std::log2(*value))));
        }
    const auto doublings = static_cast<int>(std::lround(std::log2(up.max / up.min)));
    for (int i = 0; i <= doublings; i += 1 + doublings / 9) up.ticks.push_back(std::ldexp(up.min, i));
    return line_plot(comparison, "Speed-up by the number of ranks", up, curves);
}

std::string factors_plot(const Comparison& comparison) {
    std::vector curves = {
        curve_of(comparison, "efficiency", [&](const Measures& run) { return comparison.scaling_efficiency(run); }),
        curve_of(comparison, "computation", [&](const Measures& run) { return comparison.computation_scaling(run); })};
    for (const auto& [name, factor] : {std::pair("load balance", Factor::load_balance),
                                       {"serialisation", Factor::serialisation},
                                       {"transfer", Factor::transfer}})
        curves.push_back(
            curve_of(comparison, name, [number = factor](const Measures& run) { return run.factor_values[number]; }));
    Axis up;
    for (const Curve& curve : curves)
        for (const Number& value : curve.values) up.max = std::max(up.max, std::ceil(value.value_or(0) * 4) / 4);
    const double step = std::ceil(up.max / 2) / 4;
    for (int i = 0; i * step <= up.max; i++) up.ticks.push_back(i * step);
    return line_plot(comparison, "Efficiency and its factors by the number of ranks", up, curves);
}

std::string changes_plot(const Comparison& comparison, const std::vector<Change>& changes) {
    const auto times_of = [](const Change& change) {
        return std::pair(change.before.value_or(Item()).time * change.ideal_ratio, change.after.value_or(Item()).time);
    };
    double longest = 0;
    for (const Change& change : changes) longest = std::max({longest, times_of(change).first, times_of(change).second});
    const std::string before = comparison.is_scaling() ? "ideal" : comparison.first().name;
    const std::string& after = comparison.last().name;
    std::string html = R"(<div class="bars">)";
    for (const Change& change : changes) {
        const auto [from, to] = times_of(change);
        html += fmt::format(R"(<span>{}</span><div class="pair">{}{}</div><b class="{}">{}</b>)",
                            escaped(format_item(change.key)),
                            bar("before", from / longest, before + ": " + table::format_duration(from)),
                            bar("after", to / longest, after + ": " + table::format_duration(to)),
                            to > from ? "bad" : "good", text::signed_duration(change.lost().value_or(0)));
    }
    return html +
           fmt::format(R"(</div><ul class="legend"><li><i class="before"></i>{}<li><i class="after"></i>{}</ul>)",
                       escaped(before), escaped(after));
}

}  // namespace parscope::web
