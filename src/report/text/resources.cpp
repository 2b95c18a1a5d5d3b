#include "report/text/resources.hpp"

#include <fmt/format.h>

#include "analysis/system/request.hpp"

namespace parscope::text {
namespace {

// An option that holds only with others begins with those.
std::string options_to_change(const table::Rows& request) {
    std::vector<std::string> options;
    for (size_t i = 0; i < request.size(); i++) {
        if (!request.has("option", i) || request.at("had", i) == request.at("advised", i)) continue;
        const std::string option = request.text("option", i);
        std::erase_if(options, [&](const std::string& earlier) { return option.starts_with(earlier); });
        options.push_back(option);
    }
    if (options.empty()) return {};
    return fmt::format("{}: {}", request.sum("estimated") > 0 ? "Next time, try" : "Next time",
                       fmt::join(options, " "));
}

}  // namespace

std::string resource_lines(const analysis::Query& query, const table::Rows& summary) {
    const size_t width = table::Style().width;
    if (!summary.has("threads")) return {};
    const auto counted = [&](const char* column, const char* thing) {
        return table::counted(static_cast<int64_t>(summary.number(column)), thing);
    };
    std::string line =
        fmt::format("Used {:.1f} {}, {}", summary.number("cores_used"),
                    summary.has("cores") ? "of " + counted("cores", "core") : "cores", counted("threads", "thread"));
    if (summary.has("memory_bytes"))
        line += fmt::format(", peak memory {}{}", summary.number("memory_estimated") != 0 ? "about " : "",
                            table::format_size(summary.number("memory_bytes")));
    const bool is_over = query.ranks.empty() && query.analysis.overview.status != analysis::Status::running;
    if (!is_over || analysis::allocation_of(query.run()).scheduler == analysis::Scheduler::none) return line + '\n';
    const std::string next = options_to_change(table::Rows(analysis::tables::request(query)));
    if (next.empty()) return line + '\n';
    if (line.size() + 4 + next.size() <= width) return line + "    " + next + '\n';
    return line + '\n' + (next.size() <= width ? next : "Next time: see --table request") + '\n';
}

}  // namespace parscope::text
