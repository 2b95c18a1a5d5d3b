#include "report/text/top.hpp"

#include <fmt/format.h>

#include <sstream>

#include "analysis/memory/tables.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/tables.hpp"
#include "analysis/table/rows.hpp"
#include "report/text/progress.hpp"
#include "report/text/rank_states.hpp"
#include "report/text/summary.hpp"

namespace parscope::text {
namespace {

using analysis::Query;
using analysis::TimeKind;
using table::Rows;
using table::Style;

using RankKey = std::pair<int, int>;  // world and rank

RankKey key_of(const Rows& rows, size_t row) { return {rows.number("world", row), rows.number("rank", row)}; }

// What each rank is doing: its region, and its MPI call or else its last sample.
std::map<RankKey, std::string> rank_states(const Query& by_rank) {
    std::map<RankKey, std::string> states;
    std::map<const model::Process*, const analysis::PendingCall*> calls;
    for (const analysis::PendingCall& call : by_rank.analysis.wait_for_graph().calls)
        calls.try_emplace(call.process, &call);
    std::map<RankKey, std::pair<double, std::string>> deepest;
    const Rows regions(analysis::tables::regions(by_rank));
    for (size_t i = 0; i < regions.size(); i++)
        if (regions.number("is_active", i) != 0)
            deepest[key_of(regions, i)] =
                std::max(deepest[key_of(regions, i)], {regions.number("depth", i) + 1, regions.text("name", i)});
    for (const analysis::RankTime& rank : by_rank.rank_times()) {
        const RankKey key{rank.process->world.value_or(0), rank.process->rank.value_or(0)};
        const auto call = calls.find(rank.process);
        states[key] =
            (deepest.contains(key) ? table::shortened(deepest[key].second, 24) + ": " : "") +
            (call == calls.end() ? format_outside(by_rank, *rank.process) : format_call(by_rank.run(), *call->second));
    }
    return states;
}

// A line for each rank, over the recent past. Where they do not fit, those that compute most and least.
std::string rank_lines(const Query& whole, const Query& recent, size_t room, Style style) {
    std::map<RankKey, std::string> states = rank_states(whole);
    std::map<RankKey, double> resident;
    const Rows memory(analysis::tables::memory(whole));
    for (size_t i = 0; i < memory.size(); i++)
        if (memory.text("kind", i) == "resident" && memory.has("live_bytes", i))
            resident[key_of(memory, i)] = memory.number("live_bytes", i);

    const Rows times(analysis::tables::breakdown(recent));
    const bool has_gpu = std::ranges::any_of(whole.rank_times(), [](const auto& rank) { return rank.gpu_wait > 0; });
    std::vector<std::pair<double, std::string>> lines;
    for (size_t first = 0; first < times.size(); first++) {
        if (times.text("kind", first) != "compute") continue;
        const RankKey key = key_of(times, first);
        const double compute = times.number("share", first + TimeKind::compute);
        const auto share = [&](size_t kind) {
            const size_t row = first + kind;
            return times.has("share", row) && times.text("kind", row) == analysis::time_kinds[kind].kind
                       ? times.mark("estimated", row) + table::percent(times.number("share", row))
                       : "-";
        };
        lines.emplace_back(
            compute,
            fmt::format("{:>6} {} {:>4} {:>7} {:>8} {:>5} {:>7} {:>6}{} {:>8}  {}\n", key.second,
                        bar_of(compute, 10, Style::green, style), table::percent(compute), share(TimeKind::wait),
                        share(TimeKind::transfer), share(TimeKind::io), share(TimeKind::blocked),
                        share(TimeKind::queued), has_gpu ? fmt::format(" {:>4}", share(TimeKind::gpu_wait)) : "",
                        resident.contains(key) ? table::format_size(resident[key]) : "-", states[key]));
    }
    if (lines.empty()) return {};
    if (lines.size() > room) {
        std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.first; });
        const auto more = static_cast<ptrdiff_t>(lines.size() - room + 1);
        const auto gap = lines.erase(lines.begin() + static_cast<ptrdiff_t>(room / 2),
                                     lines.begin() + static_cast<ptrdiff_t>(room / 2) + more);
        lines.emplace(gap, 0,
                      style(Style::faint, fmt::format("       {} in between", table::counted(more, "rank"))) + '\n');
    }
    std::string text = fmt::format(
        "\n{}\n",
        style(Style::bold,
              fmt::format("  rank compute         waiting transfer files blocked queued{}   memory  now (last {})",
                          has_gpu ? "  GPU" : "", table::format_duration(seconds(recent.analysis.overview.wall)))));
    for (const auto& [compute, line] : lines) text += line;
    return text;
}

// Where a line is too long, what stands beside its first part goes below that.
std::string folded(const std::string& text, size_t width) {
    constexpr size_t first_part = 30;
    std::istringstream lines(text);
    std::string result;
    for (std::string line; std::getline(lines, line); result += line + '\n') {
        const size_t gap = line.rfind("    ");
        if (gap != std::string::npos && gap > first_part && table::cut_off(line, width) != line)
            line.insert(gap, "\n      ");
    }
    return result;
}

}  // namespace

std::string top_text(const Query& query, const analysis::Analysis& recent, size_t height, Style style) {
    constexpr size_t min_ranks = 5;
    const std::string head = folded(head_lines(query, style), style.width);
    const std::string deadlocks = deadlock_lines(query.analysis, style);
    const std::string foot = deadlocks.empty() ? finding_lines(query, style) : '\n' + deadlocks;
    const auto taken = static_cast<size_t>(std::ranges::count(head + foot, '\n')) + 2;
    return head +
           rank_lines({query.analysis, table::By::rank, query.ranks}, {recent, table::By::rank, query.ranks},
                      std::max(height, taken + min_ranks) - taken, style) +
           foot;
}

}  // namespace parscope::text
