// `parscope list`.
#include <fmt/core.h>
#include <unistd.h>

#include "analysis/compare/explanation.hpp"
#include "analysis/compare/list_tables.hpp"
#include "analysis/table/rows.hpp"
#include "cli/reference.hpp"
#include "cli/report.hpp"
#include "error/error.hpp"
#include "record/launch/environment.hpp"
#include "report/web/many_runs.hpp"
#include "store/format/names.hpp"

namespace parscope::cli {
namespace {

// Empty if the user has no place for it.
format::Path list_cache(const format::Path& folder) {
    const format::Path chosen = launch::value_of("XDG_CACHE_HOME");
    const format::Path home = launch::value_of("HOME");
    if (!chosen.is_absolute() && !home.is_absolute()) return {};
    std::error_code ignored;
    return (chosen.is_absolute() ? chosen : home / ".cache") / "parscope" /
           fmt::format("list-{:016x}", hash_value(canonical(folder, ignored)));
}

void tell_of_analysing(size_t runs) {
    constexpr size_t few = 30;
    if (runs > few)
        fmt::print(stderr, "parscope: analysing {} runs that have no stored summary. The next list will be quick.\n",
                   table::with_commas(static_cast<int64_t>(runs)));
}

std::string line_of_totals(const compare::Survey& survey) {
    const table::Rows all(compare::listed_in_all(survey));
    const std::string runs = table::counted(std::ssize(survey.runs), "run");
    if (!all.has("wasted")) return runs + ".\n";
    return fmt::format("{} took {} core-hours, and wasted {} of them.\n", runs,
                       compare::format_amount(all.number("core_hours")), table::percent(all.number("wasted")));
}

void tell_unreadable(const Words& faults) {
    constexpr size_t max_told = 3;
    if (faults.empty()) return;
    fmt::print(stderr, "parscope: {} could not be read, and {} skipped{}\n", table::counted(std::ssize(faults), "run"),
               faults.size() == 1 ? "was" : "were", faults.size() > max_told ? ". The first are:" : ":");
    for (size_t i = 0; i < std::min(faults.size(), max_told); i++)
        fmt::print(stderr, "  {}\n", table::printable(faults[i]));
}

}  // namespace

int list(const Words& words) {
    Options options("parscope list [DIR] [OPTIONS]",
                    "Prints a row for each run under DIR, which is otherwise PARSCOPE_RUNS or this folder.");
    options.details(
        "The rows are those of the table `list`. Nothing is written into a run. One that has no stored summary is "
        "analysed once, and a running job each time. A run that is damaged, or that you may not read, is counted on "
        "standard error and skipped. Hidden folders are not searched, and a link is followed only if it leads straight "
        "to a run.");
    std::optional<std::string> by, format, html;
    TableOptions shape;
    options.value("--by", "program|user|account|node", by, "A row for each, the one that wastes most first");
    options.value("-f,--format", "NAME", format, "text, csv or json");
    options.choices({{"text"}, {"csv"}, {"json"}});
    shape.add_to(options);
    options.value("--html", "FILE", html, "Write a page, which needs no network");
    const std::optional<Words> folders = options.parse(words);
    if (!folders) return 0;
    if (shape.wants_meanings) return describe(by ? compare::about_list_groups : compare::about_list, format);
    if (folders->size() > 1) throw Error("list takes one folder", "It finds the runs in all folders under that.");
    if (by) choice_of("grouping", *by, {compare::list_groupings.begin(), compare::list_groupings.end()});
    const bool is_text = choice_of("format", format.value_or("text"), {"text", "csv", "json"}) == 0;
    const table::Selection selection = shape.selection(is_text);
    std::string folder = folders->empty() ? launch::value_of(format::runs_variable) : folders->front();
    if (folder.empty()) folder = ".";

    const compare::Survey survey = compare::survey_of(folder, list_cache(folder), tell_of_analysing);
    if (html) web::write_list(*html, std::filesystem::canonical(folder), survey);
    if (html && !by && !format && !shape.is_given()) {
        print(fmt::format("Wrote {}.\n", table::printable(*html)));
    } else if (is_text && survey.runs.empty()) {
        print(fmt::format("There is no run under {}.\n", table::printable(folder)));
    } else {
        table::Table rows = by ? compare::listed_by(survey, *by) : compare::listed_runs(survey);
        select_rows(rows, selection);
        print(rendered(rows, selection, format.value_or("text")) +
              (is_text && !shape.match ? line_of_totals(survey) : ""));
    }
    tell_unreadable(survey.unreadable);
    return 0;
}

}  // namespace parscope::cli
