// `parscope compare`.
#include <fmt/core.h>
#include <unistd.h>

#include "analysis/compare/check.hpp"
#include "analysis/compare/tables.hpp"
#include "analysis/named.hpp"
#include "analysis/table/format.hpp"
#include "cli/reference.hpp"
#include "cli/report.hpp"
#include "error/error.hpp"
#include "report/text/comparison.hpp"
#include "report/web/many_runs.hpp"

namespace parscope::cli {
namespace {

double percent_in(const std::string& text) {
    const std::string number = text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0));
    return number == "0" ? 0 : positive_number("--fail-over", number);
}

std::vector<compare::Measures> measures_of_all(const Words& paths, const analysis::Scope& scope) {
    std::vector<compare::Measures> runs;
    for (const std::string& path : paths) {
        const model::Run run = narrowed(model::load_run(path, scope.range_to_load()), scope);
        const analysis::Analysis analysis(run);
        if (!scope.is_all()) fmt::print(stderr, "{}: ", table::printable(path));
        check_scope({analysis}, scope);
        runs.push_back(
            compare::measures_of(path.substr(0, std::max<size_t>(path.find_last_not_of('/') + 1, 1)), analysis));
        tell_caveat(analysis, analysis::Basis::waiting);
    }
    compare::match_nameless(runs);
    return runs;
}

}  // namespace

int compare(const Words& words) {
    Options options("parscope compare RUN RUN... [OPTIONS]",
                    "Shows what changed since the first run or, if their numbers of cores differ, how they scale.");
    options.details(
        "Each run is held against the first. With more than two, the words are about the last, and the tables have "
        "all.");
    std::optional<std::string> name, format, html, fail_over;
    TableOptions shape;
    ScopeOptions part;
    bool is_weak = false;
    options.value("-t,--table", "NAME", name, "The table to print");
    options.details("CSV and JSON default to the table `changes`.");
    options.choices(compare::table_kinds(), &compare::TableKind::description);
    options.value("-f,--format", "NAME", format, "text, csv or json");
    options.choices({{"text"}, {"csv"}, {"json"}});
    shape.add_to(options);
    part.add_to(options);
    options.value("--html", "FILE", html, "Write a page with plots, which needs no network");
    options.flag("--weak", is_weak, "The problem grows with the cores, so ideally the time stays the same");
    options.details("That is weak scaling. The default is strong scaling, of one problem.");
    options.value("--fail-over", "PERCENT", fail_over,
                  "Exit with 1 if a run, or with --match a part of it, takes that much longer than the first");
    options.details(
        "That is for CI. A later run that did not finish fails too. A function fails only by three times its "
        "uncertainty or more. The exit status is 2 if there is nothing to check: the first run did not finish, or "
        "nothing matches.");
    const std::optional<Words> paths = options.parse(words);
    if (!paths) return 0;
    const compare::TableKind& kind = analysis::named("table", name.value_or("changes"), compare::table_kinds());
    if (shape.wants_meanings) return describe(kind.about, format);
    if (paths->size() < 2) throw Error("compare takes two runs or more", "Usage: parscope compare BEFORE AFTER");
    const bool is_text = choice_of("format", format.value_or("text"), {"text", "csv", "json"}) == 0;
    const table::Selection selection = shape.selection(is_text);
    const double percent = fail_over ? percent_in(*fail_over) : 0;

    std::vector<compare::Measures> runs = measures_of_all(*paths, part.scope());
    const Words failures = fail_over ? compare::failures(runs, percent, selection.match) : Words();
    const compare::Comparison compared(std::move(runs), is_weak);
    const bool wants_table = name || !is_text || shape.is_given();
    table::Table rows = wants_table ? kind.make(compared) : table::Table();
    if (wants_table) select_rows(rows, selection);
    const std::string text = wants_table ? rendered(rows, selection, format.value_or("text"))
                                         : text::screen_of(compared, table::Style::of(STDOUT_FILENO));
    if (html) web::write_comparison(*html, compared);
    print(html && !wants_table ? fmt::format("Wrote {}.\n", table::printable(*html)) : text);
    for (const std::string& failure : failures) fmt::print(stderr, "parscope: {}\n", table::printable(failure));
    return failures.empty() ? 0 : 1;
}

}  // namespace parscope::cli
