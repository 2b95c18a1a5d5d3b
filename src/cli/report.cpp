// `parscope report`.
#include "cli/report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "analysis/overview/losses.hpp"
#include "analysis/tables.hpp"
#include "cli/loading.hpp"
#include "cli/options.hpp"
#include "cli/reference.hpp"
#include "error/error.hpp"
#include "report/text/gprof.hpp"
#include "report/text/render.hpp"
#include "report/text/source.hpp"
#include "report/text/stored_summary.hpp"

namespace parscope::cli {
namespace {

constexpr size_t usual_text_rows = 40;

struct Request {
    std::optional<std::string> table, by, format, source;
    RankOption ranks;
    ScopeOptions part;
    TableOptions shape;
    bool list = false;
};

std::string list_of_tables() {
    std::string text;
    for (const analysis::TableKind& kind : analysis::table_kinds())
        text += fmt::format("{:<16} {}\n", kind.name, kind.description);
    return text;
}

std::string table_text(analysis::Query query, const Request& request, const std::string& format) {
    const analysis::TableKind& kind = analysis::table_kind(request.table.value_or("summary"));
    const table::Selection selection = request.shape.selection(format == "text");
    query.trim = [&](table::Table& rows) { select_rows(rows, selection); };
    table::Table result = kind(query);
    if (request.by && !kind.takes_by && !result.has(*request.by))
        throw Error(fmt::format("the table '{}' cannot be split by {}", kind.name, *request.by),
                    "--ranks chooses some ranks.");
    select_rows(result, selection);
    return rendered(result, selection, format);
}

void tell_lacks(const format::Path& run, const std::string& gaps, const text::Screen& caveat) {
    if (!gaps.empty())
        fputs(fmt::format("parscope: {} is incomplete. It lacks: {}. See the table `losses`.\n",
                          table::printable(run.string()), gaps)
                  .c_str(),
              stderr);
    fputs(fitted(caveat, run, table::Style::of(STDERR_FILENO)).c_str(), stderr);
}

// Its screen, or one of its two tables.
void print_from(const text::Summary& summary, const format::Path& run, const Request& request,
                const std::string& format) {
    if (!request.table && !request.shape.is_given() && format == "text")
        return print(fitted(summary.screen, run, table::Style::of(STDOUT_FILENO)));
    table::Table rows = request.table == "findings" ? summary.findings : summary.summary;
    const table::Selection selection = request.shape.selection(format == "text");
    select_rows(rows, selection);
    print(rendered(rows, selection, format));
    tell_lacks(run, summary.gaps, summary.caveat);
}

}  // namespace

size_t choice_of(const char* kind, const std::string& given, const Words& names) {
    const auto found = std::ranges::find(names, given);
    if (found == names.end()) throw unknown_name(kind, given, names);
    return found - names.begin();
}

void TableOptions::add_to(Options& options) {
    options.value("--sort", "COLUMN,...", sort,
                  "Sort by these: amounts fall and names rise, unless :asc or :desc follows");
    options.details("Numbers in a text go by their value, so `rank 2` comes before `rank 10`.");
    options.value("--top", "N", top,
                  fmt::format("The first N rows, or 0 for all; by default text has {}", usual_text_rows));
    options.value("--match", "REGEX", match, "Only rows with a text that matches, in upper or lower case");
    options.details("The syntax is Perl's (PCRE2). The very characters of a name, such as `operator()`, match too.");
    options.value("--columns", "NAME,...", columns, "Only these columns");
    options.details("They come in that order and are not shortened. They may be columns that text leaves out.");
    options.flag("--describe", wants_meanings, "Only say what the table's rows and columns mean");
    options.details("That needs no run. With `--format csv` or `json` it gives a row for each column.");
}

table::Selection TableOptions::selection(bool is_text) const {
    return {match.value_or(""), list_in(sort.value_or("")),
            top       ? whole_number("--top", *top, 0, INT32_MAX)
            : is_text ? usual_text_rows
                      : 0,
            list_in(columns.value_or(""))};
}

std::string rendered(const table::Table& rows, const table::Selection& selection, const std::string& format) {
    return format == "json"  ? text::as_json(rows, selection)
           : format == "csv" ? text::as_csv(rows, selection)
                             : text::as_text(rows, selection, table::Style::of(STDOUT_FILENO));
}

table::By grouping_of(const std::optional<std::string>& by) {
    return static_cast<table::By>(by ? 1 + choice_of("grouping", *by, {"node", "rank", "thread"}) : 0);
}

void tell_caveat(const analysis::Analysis& analysis, analysis::Basis basis) {
    const std::string gaps = analysis::tables::gaps_in(analysis);
    tell_lacks(analysis.run.path, gaps, text::caveat_of(analysis, basis));
}

void check_scope(const analysis::Query& query, const analysis::Scope& asked, bool is_in_output) {
    const model::Run& run = query.run();
    analysis::require_start(run, asked.range);
    query.require_ranks();
    if (run.selection && !is_in_output) {
        fputs((table::wrapped(analysis::part_note(run), 0) + '\n').c_str(), stderr);
    } else if (!run.selection && !asked.is_all()) {
        const model::Range shown = run.range.within({0, run.last_snapshot()});
        fmt::print(stderr, "From {:.2f} s to {:.2f} s, the nearest times at which the run has snapshots.\n",
                   seconds(shown.from), seconds(shown.to));
    }
}

int report(const Words& words) {
    Options options("parscope report [RUN] [OPTIONS]",
                    "Prints the summary of a run, or one table. RUN is the newest here unless named.");
    options.details(
        "It reads a running, finished or killed job. If the run is incomplete, a line on standard error says so.");
    Request request;
    options.value("-t,--table", "NAME", request.table, "The table to print");
    options.details(
        "The default is the table `summary`. Without any option that shapes a table, text is the summary's screen.");
    options.choices(analysis::table_kinds(), &analysis::TableKind::description);
    options.flag("--list", request.list, "List the tables");
    options.value("--by", "rank|thread|node|module", request.by,
                  "A row for each, instead of their sum; `module` sums functions by library");
    options.details("`--by module` gives the table `modules`. Not every table can be split.");
    options.value("-f,--format", "NAME", request.format, "text, csv, json, or gprof for the samples in its layout");
    options.details(
        "JSON is an array with an object for each row. In CSV, a text that a spreadsheet would take for a formula "
        "begins with `'`. `gprof` gives a flat profile and a call graph, whose columns of calls are filled only for a "
        "run that was imported from gprof.");
    options.choices({{"text"}, {"csv"}, {"json"}, {"gprof"}});
    request.shape.add_to(options);
    request.ranks.add_to(options);
    request.part.add_to(options);
    options.value("--source", "FUNCTION", request.source, "Print a function's source with the time on each line");
    options.details(
        "A method's class may be left out. The file is looked for where it was compiled, here, and in the job's "
        "folder.");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    if (request.list) {
        print(list_of_tables());
        return 0;
    }
    if (request.shape.wants_meanings)
        return describe(analysis::table_kind(request.table.value_or("summary")).about, request.format);
    const std::string format = request.format.value_or("text");
    choice_of("format", format, {"text", "csv", "json", "gprof"});
    if (request.table) analysis::table_kind(*request.table);
    if (request.by) choice_of("grouping", *request.by, {"node", "rank", "thread", "module"});
    if (request.by == "module") {
        if (const std::string name = request.table.value_or("modules");
            name != "functions" && name != "lines" && name != "modules")
            throw Error(fmt::format("the table '{}' cannot be summed by module", name), "--table functions can.");
        request.table = "modules";
        request.by.reset();
    }
    const table::By by = grouping_of(request.by);
    const bool shapes_table = request.table || request.by || request.shape.is_given();
    if ((request.source || format == "gprof") && (shapes_table || (request.source && format != "text")))
        throw Error(fmt::format("{} goes only with --ranks, --from, --to, --steps and --region",
                                request.source ? "--source" : "--format gprof"));

    const analysis::Scope scope = request.part.scope();
    const auto ranks = request.ranks.ranges();
    const format::Path path = run_named_by(*others, "A table is named with --table.");
    const bool is_in_summary = scope.is_all() && ranks.empty() && !request.by && !request.source && format != "gprof" &&
                               (!request.table || request.table == "summary" || request.table == "findings");
    if (const std::optional<text::Summary> stored = is_in_summary ? text::read_summary(path) : std::nullopt) {
        print_from(*stored, path, request, format);
        return 0;
    }
    const model::RunFiles files(path);
    const model::Run run = narrowed(load_with_news(path, scope.range_to_load()), scope);
    const analysis::Analysis analysis(run);
    const analysis::Query query{analysis, by, ranks};
    check_scope(query, scope, !request.source && !shapes_table && format == "text");
    if (is_in_summary && text::is_worth_storing(analysis, files)) {
        const text::Summary summary = text::summary_of(query);
        print_from(summary, path, request, format);
        store_summary(analysis, files, summary);
        return 0;
    }
    const table::Style style = table::Style::of(STDOUT_FILENO);
    print(request.source                     ? text::source_text(query, *request.source, style)
          : format == "gprof"                ? text::gprof_text(query)
          : shapes_table || format != "text" ? table_text(query, request, format)
                                             : text::summary_text(query, style));
    if (request.source || format == "gprof") {
        tell_caveat(analysis, analysis::Basis::records);
    } else if (shapes_table || format != "text") {
        tell_caveat(analysis, analysis::table_kind(request.table.value_or("summary")).basis);
    }
    return 0;
}

}  // namespace parscope::cli
