#include "report/text/gpus.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analysis/gpu/devices.hpp"
#include "analysis/gpu/tables.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/tables.hpp"
#include "report/text/progress.hpp"

namespace parscope::cli {
namespace {

// Of the threads that stand for the ranks, in their lives.
std::string host_line(const analysis::Query& query, table::Style style) {
    constexpr double min_share = 0.005;
    std::map<std::string, double> by_kind;
    double all = 0;
    double in_cuda = 0;
    for (const analysis::RankTime& rank : query.rank_times()) {
        all += seconds(rank.process->life().length());
        for (const auto& call : rank.process->metrics<schema::GpuCall>()) {
            if (call.thread != rank.thread) continue;
            by_kind[call.kind] += seconds(call.time);
            in_cuda += seconds(call.time);
        }
    }
    if (all <= 0 || in_cuda < min_share * all) return "";
    std::vector<std::string> parts;
    for (const auto& [kind, words] : {std::pair("synchronise", "synchronising"),
                                      {"copy", "copying"},
                                      {"launch", "launching"},
                                      {"memory", "allocating"}})
        if (by_kind[kind] >= 0.1 * in_cuda && parts.size() < 3)
            parts.push_back(fmt::format("{} {}", words, table::format_duration(by_kind[kind])));
    return fmt::format("{}    {}\n", bar_line("in CUDA", std::min(in_cuda / all, 1.0), "", table::Style::yellow, style),
                       fmt::join(parts, ", "));
}

}  // namespace

std::string gpu_lines(const analysis::Query& query, table::Style style) {
    analysis::GpuUse all;
    double busy = 0;
    double time = 0;
    int64_t count = 0;
    bool is_estimated = false;
    std::set<std::string> models;
    for (const analysis::Gpu& gpu : analysis::gpus_of(query)) {
        const analysis::GpuUse use = gpu.use();
        if (use.workers == 0) continue;
        all.add(use);
        busy += use.busy();
        time += use.time();
        count++;
        is_estimated |= use.is_estimated();
        models.insert(gpu.described != nullptr ? gpu.described->model : "");
    }
    if (time <= 0) return "";
    const std::string model = models.size() == 1 ? table::shortened(table::printable(*models.begin()), 24) : "";
    return fmt::format("\n{}    {}: kernels {}, copies {}\n",
                       bar_line("GPU busy", busy / time, is_estimated ? "~" : "", table::Style::green, style),
                       model.empty() ? table::counted(count, "GPU")
                       : count == 1  ? model
                                     : fmt::format("{} x {}", count, model),
                       table::format_duration(all.kernel_time), table::format_duration(all.transfer_time)) +
           host_line(query, style);
}

// Whatever their sites.
std::string kernel_lines(const analysis::Query& query, table::Style style) {
    constexpr size_t most = 3;
    const table::Rows rows(analysis::tables::kernels(query));
    std::map<std::string, std::tuple<double, double, std::string>> by_signature;
    for (size_t i = 0; i < rows.size(); i++) {
        auto& [time, calls, name] = by_signature[rows.text("signature", i)];
        time += rows.number("time_s", i);
        calls += rows.number("calls", i);
        name = rows.text("name", i);
    }
    std::set<std::tuple<double, double, std::string>, std::greater<>> kernels;
    for (const auto& [signature, kernel] : by_signature) kernels.insert(kernel);
    const double all = rows.sum("time_s");
    std::string text;
    size_t shown = 0;
    for (const auto& [time, calls, name] : kernels) {
        if (shown++ == most || time <= 0.01 * all) break;
        text += fmt::format("  {:>8} {:>4}  {}, {}\n", table::format_duration(time), table::percent(time / all),
                            table::shortened(name, 64), table::counted(std::llround(calls), "call"));
    }
    return text.empty() ? "" : style(table::Style::bold, "Top kernels") + '\n' + text;
}

}  // namespace parscope::cli
