#include "report/text/source.hpp"

#include <fmt/core.h>

#include "analysis/code/debug_packages.hpp"
#include "analysis/code/loops.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/tables.hpp"
#include "error/error.hpp"
#include "report/text/source_files.hpp"

namespace parscope::text {
namespace {

using table::Style;

struct Amount {
    double self = 0;
    double total = 0;
    std::string loop;  // words for the one that begins there
};
using LineAmounts = std::map<int64_t, Amount>;

std::string listing(const analysis::Query& query, const std::string& file, const LineAmounts& amounts,
                    table::Style style) {
    constexpr int64_t context = 4;
    const bool is_time = query.analysis.profile().weighs_time;
    const auto [source, is_newer] = read_source(query.run(), file);
    std::string text = style(Style::bold, table::printable(file)) + '\n';
    if (source.empty()) text += "The file cannot be read here. Run this in the folder that holds it.\n";
    if (is_newer) text += "The file was written after the run began, so its lines may have moved.\n";
    text += style(Style::faint, fmt::format("{:>12} {:>12} {:>6}", is_time ? "self_s" : "self_events",
                                            is_time ? "total_s" : "total_events", "line")) +
            '\n';

    double greatest = 0;
    for (const auto& [line, amount] : amounts) greatest = std::max(greatest, amount.total);
    const auto number = [&](double amount) {
        return amount == 0 ? "" : fmt::format("{:.{}f}", amount, is_time ? 3 : 0);
    };
    const int64_t last =
        std::max(amounts.rbegin()->first, std::min<int64_t>(amounts.rbegin()->first + context, std::ssize(source)));
    for (int64_t line = std::max<int64_t>(amounts.begin()->first - context, 1); line <= last; line++) {
        const auto sampled = amounts.find(line);
        if (line > std::ssize(source) && sampled == amounts.end()) continue;
        const Amount amount = sampled == amounts.end() ? Amount() : sampled->second;
        std::string row = fmt::format("{:>12} {:>12} {:>6}  {}", number(amount.self), number(amount.total), line,
                                      line <= std::ssize(source) ? source[line - 1] : "");
        row.erase(row.find_last_not_of(' ') + 1);
        text += (amount.total > greatest / 4 ? style(Style::red, row) : row) + '\n';
        if (!amount.loop.empty()) text += style(Style::blue, fmt::format("{:>34}^ {}", "", amount.loop)) + '\n';
    }
    return text;
}

std::string loop_words(const table::Rows& loops, size_t row, const std::string& unit) {
    const auto amount = [&](const char* column) {
        const double number = loops.number(column + unit, row);
        return unit == "_s" ? table::format_duration(number) : table::counted(static_cast<int64_t>(number), "event");
    };
    return fmt::format("loop of depth {}: {} total, {} self{}{}", loops.number("depth", row), amount("total"),
                       amount("self"), loops.has("summary", row) ? "; " : "", loops.text("summary", row));
}

}  // namespace

std::string source_text(const analysis::Query& query, const std::string& function, table::Style style) {
    const table::Table lines = analysis::tables::lines(query);
    const std::string unit = query.analysis.profile().weighs_time ? "_s" : "_events";
    std::map<std::string, std::map<std::string, LineAmounts>> functions;
    for (const table::Row& row : lines.rows) {
        const auto value = [&](const std::string& column) -> const table::Value& {
            return row[lines.position(column)];
        };
        auto& files = functions[table::text_in(value("function"))];
        if (table::is_null(value("line"))) continue;
        Amount& amount = files[table::text_in(value("file"))][std::get<int64_t>(value("line"))];
        amount.self += table::number_in(value("self" + unit));
        amount.total += table::number_in(value("total" + unit));
    }
    const table::Rows loops(analysis::tables::loops(query));
    for (size_t row = 0; row < loops.size(); row++) {
        if (!loops.has("line", row)) continue;
        auto& amounts = functions[loops.raw("function", row)][loops.raw("file", row)];
        std::string& words = amounts[std::get<int64_t>(loops.at("line", row))].loop;
        if (words.empty()) words = loop_words(loops, row, unit);
    }
    // A name may be given without its class, namespace or module.
    std::vector<std::string> names;
    std::vector<std::string> meant;
    for (const auto& [name, files] : functions) {
        names.push_back(name);
        if (name.ends_with("::" + function) || name.ends_with('.' + function)) meant.push_back(name);
    }
    if (functions.contains(function)) meant = {function};
    if (meant.empty()) {
        const std::string nearest = nearest_name(function, names);
        throw Error(
            fmt::format("no function '{}' was sampled", function),
            nearest.empty() ? "--table functions lists those that were." : fmt::format("Did you mean '{}'?", nearest));
    }
    std::string text;
    for (const std::string& name : meant)
        for (const auto& [file, amounts] : functions[name])
            text += (text.empty() ? "" : "\n") + table::printable(name) + " in " + listing(query, file, amounts, style);
    if (!text.empty()) return text;
    std::set<uint32_t> binaries;
    for (const auto& [name, binary] : query.run().code.functions)
        if (name == meant.front() && binary != 0) binaries.insert(binary);
    throw Error(fmt::format("'{}' has no source lines: there is no debug information", meant.front()),
                analysis::remedy_for_lines(query.run().code, binaries));
}

}  // namespace parscope::text
