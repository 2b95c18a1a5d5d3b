// --describe, and `parscope --reference FOLDER`, by which the target `reference` writes the pages in docs/reference.
#include "cli/reference.hpp"

#include <fmt/format.h>

#include <fstream>

#include "analysis/compare/list_tables.hpp"
#include "analysis/compare/sweep_tables.hpp"
#include "analysis/compare/tables.hpp"
#include "analysis/tables.hpp"
#include "cli/report.hpp"
#include "cli/variables.hpp"
#include "error/error.hpp"
#include "schema/losses.hpp"

namespace parscope::cli {
namespace {

using table::ColumnMeaning;
using table::TableMeaning;

constexpr const char* about_all_tables =
    R"(`parscope report --table NAME` prints a table, and `--describe` prints what this page says of it, without a
run.

## In every table

- What was not measured is null: `null` in JSON, empty in CSV and `-` in text, never 0. So are the columns of
  a probe that `--without` left off.
- Text leaves out a column that is all null, and some that are for programs. `--columns` brings them back, and
  CSV and JSON have all.
- A name that ends in `_s` is in seconds, and one that ends in `_bytes` in bytes. A moment, such as `start_s`,
  counts from the start of the job.
- A share is from 0 to 1, and in text a percentage. A flag is true or false. An id is a number that names
  something, and is no amount.
- Counts and times are summed over ranks and threads, unless `--by` keeps those apart.
- `estimated`, and flags such as `wait_estimated`, say that a row holds an estimate. Text marks that with `~`.
- Launchers have no rank, nor have a script's steps outside them. Only the table `processes` and the summary's
  CPU times include those.
)";

constexpr const char* about_all_commands =
    R"(`parscope COMMAND --help` lists a command's options, and `man parscope-COMMAND` has what this page says of it.

A run is the folder that holds a job's measurements. Where none is named, a command takes the newest in the
current folder, or in that of `PARSCOPE_RUNS`. A mistake of usage exits with 2.
)";

constexpr const char* about_all_losses =
    R"(A loss is something that a run could not measure. `parscope report --table losses` lists those of a run, by
the names below, and the summary has the top ones under "Not measured". A probe that `--without` left off is
`left_off:PROBE`. What an imported recording lacks is `not_recorded`, and what it has and parscope leaves out
is `not_imported`.
)";

constexpr const char* head_of_columns = "\n| Column | Unit | Meaning |\n|---|---|---|\n";

std::vector<ColumnMeaning> columns_of(const TableMeaning& about) {
    std::vector<ColumnMeaning> columns(about.columns);
    columns.insert(columns.end(), about.shared.begin(), about.shared.end());
    return columns;
}

std::string replaced(std::string text, std::string_view what, std::string_view by) {
    for (size_t at = 0; (at = text.find(what, at)) != std::string::npos; at += by.size())
        text.replace(at, what.size(), by);
    return text;
}

std::string with_links(std::string text, std::string_view page) {
    constexpr std::string_view lead = "the table `";
    for (size_t at = 0; (at = table::lower_case(text).find(lead, at)) != std::string::npos;) {
        at += lead.size();
        const std::string name = text.substr(at, text.find('`', at) - at);
        text.replace(at - 1, name.size() + 2, fmt::format("[`{0}`]({1}#{0})", name, page));
    }
    return text;
}

std::string markdown_cell(const std::string& text, std::string_view page) {
    return replaced(replaced(with_links(text, page), "|", "\\|"), "\n", "<br>");
}

std::string markdown_of(std::span<const ColumnMeaning> columns) {
    std::string text;
    for (const auto& [name, unit, meaning] : columns)
        text += fmt::format("| `{}` | {} | {} |\n", name, unit, markdown_cell(meaning, ""));
    return text;
}

std::string markdown_of(const std::string& heading, const TableMeaning& about, const std::string& lead = {}) {
    std::string text = fmt::format("\n### {}\n\n{}{}\n", heading, lead, with_links(about.rows, ""));
    if (about.spread != nullptr)
        text +=
            fmt::format("\nIt also has [the spread](#the-spread-over-ranks) of `{}` over the ranks.\n", about.spread);
    return text + head_of_columns + markdown_of(columns_of(about));
}

std::string reference_of_tables() {
    std::vector<analysis::TableKind> kinds(analysis::table_kinds().begin(), analysis::table_kinds().end());
    std::ranges::sort(kinds, {}, [](const analysis::TableKind& kind) { return std::string_view(kind.name); });
    std::string text = fmt::format("# Tables and columns\n\n{}", with_links(about_all_tables, ""));
    text +=
        "\n### The columns of `--by`\n\n`--by node` adds the first. `--by rank` adds `world` and `rank`, and `--by "
        "thread` "
        "adds `thread` to those.\n" +
        (head_of_columns + markdown_of(meanings::places));
    text +=
        "\n### The spread over ranks\n\nSome tables show how one of their times varies between ranks, unless they are "
        "split by rank or thread.\n" +
        (head_of_columns + markdown_of(meanings::spread) + markdown_of(meanings::spread_of_events));
    text += "\n### The flags of a selection\n\nWith `--steps` or `--region`, a table may gain these.\n" +
            (head_of_columns + markdown_of(meanings::selection_flags));

    text += "\n## The tables of a run\n\n| Table | Shows | Takes `--by` |\n|---|---|---|\n";
    for (const analysis::TableKind& kind : kinds)
        text +=
            fmt::format("| [`{0}`](#{0}) | {1} | {2} |\n", kind.name, kind.description, kind.takes_by ? "Yes" : "No");
    for (const analysis::TableKind& kind : kinds) text += markdown_of(fmt::format("`{}`", kind.name), kind.about);

    text += "\n## The tables of `compare`\n\n`parscope compare RUN RUN --table NAME` prints one.\n";
    for (const compare::TableKind& kind : compare::table_kinds()) {
        const bool is_taken = std::ranges::count(kinds, std::string_view(kind.name), &analysis::TableKind::name) != 0;
        text += markdown_of(fmt::format("`{}`{}", kind.name, is_taken ? " of `compare`" : ""), kind.about);
    }
    return text + "\n## The tables of other commands\n" +
           markdown_of("`sweep`", compare::about_sweep, "`parscope sweep` saves it as `sweep.csv`. ") +
           markdown_of("`list`", compare::about_list, "`parscope list` prints it. ") +
           markdown_of("`list` with `--by`", compare::about_list_groups) +
           markdown_of("`timers`", about_timers, "`parscope timers --format csv` prints it. ");
}

std::string markdown_of(const Option& option) {
    std::string meaning = option.sentences();
    for (const Choice& choice : option.listed_choices())
        meaning += fmt::format("\n`{}`: {}.", choice.name, choice.description);
    return fmt::format("| {} | {} |\n", markdown_cell('`' + option.form(", ") + '`', ""),
                       markdown_cell(meaning, "tables.md"));
}

std::string reference_of_commands() {
    std::string text =
        fmt::format("# Commands, options and variables\n\n{}\n| Command | Does |\n|---|---|\n", about_all_commands);
    for (const Command& command : listed_commands())
        text += fmt::format("| [`{0}`](#parscope-{0}) | {1} |\n", command.name, command.description);
    for (const Command& command : listed_commands()) {
        const Synopsis synopsis = synopsis_of(command);
        text += fmt::format("\n## `parscope {}`\n\n```\n{}\n```\n\n{}\n", command.name, synopsis.usage,
                            with_links(synopsis.paragraphs(), "tables.md"));
        std::string rows;
        for (const Option& option : synopsis.options)
            if (option.names.back() != "--help") rows += markdown_of(option);
        if (!rows.empty()) text += "\n| Option | Meaning |\n|---|---|\n" + rows;
        if (!synopsis.notes.empty()) text += "\n```\n" + synopsis.notes + "```\n";
    }
    text += "\n## Variables\n\n| Variable | Value | Meaning |\n|---|---|---|\n";
    for (const auto& [name, value, meaning] : environment_variables)
        text += fmt::format("| `{}` | `{}` | {} |\n", name, value, meaning);
    return text;
}

std::string reference_of_losses() {
    std::string text = fmt::format("# Losses\n\n{}\n| Name | What is missing | Why | What to do |\n|---|---|---|---|\n",
                                   about_all_losses);
    for (const schema::LossDescription& loss : schema::losses)
        if (*loss.what != '\0')
            text += fmt::format("| `{}` | {} | {} | {} |\n", loss.name, markdown_cell(loss.what, "tables.md"),
                                markdown_cell(loss.why, "tables.md"), markdown_cell(loss.remedy, "tables.md"));
    return text;
}

void write_reference(const format::Path& path, const char* source, const std::string& text) {
    std::ofstream file(path);
    file << fmt::format(
        "*Generated by the build's target `reference`, from the declarations in `{}`. Edit only those.*\n\n{}", source,
        text);
    if (!file.flush()) throw system_error("cannot write " + path.string());
}

}  // namespace

int describe(const TableMeaning& about, const std::optional<std::string>& format) {
    std::vector<ColumnMeaning> columns = columns_of(about);
    std::string text;
    for (const std::string& paragraph : list_in(about.rows, '\n')) text += table::wrapped(paragraph, 0) + "\n\n";
    if (about.spread != nullptr) {
        columns.insert(columns.end(), std::begin(meanings::spread), std::end(meanings::spread));
        text += fmt::format("The last four columns spread `{}` over the ranks.\n\n", about.spread);
    }
    table::Table rows{{{"column"}, {"unit"}, {"meaning"}}};
    for (const auto& [name, unit, meaning] : columns) {
        rows.rows.push_back({name, unit, meaning});
        text += fmt::format("{} ({})\n", name, unit);
        for (const std::string& item : list_in(meaning, '\n')) text += "    " + table::wrapped(item, 4) + '\n';
    }
    const bool is_text = choice_of("format", format.value_or("text"), {"text", "csv", "json"}) == 0;
    print(is_text ? text : rendered(rows, {}, format.value_or("")));
    return 0;
}

int reference(const Words& words) {
    if (words.size() != 1) throw Error("this command is for parscope's own use");
    const format::Path folder = words.front();
    create_directories(folder);
    write_reference(folder / "tables.md", "src/analysis", reference_of_tables());
    write_reference(folder / "commands.md", "src/cli", reference_of_commands());
    write_reference(folder / "losses.md", "src/schema/losses.def", reference_of_losses());
    return 0;
}

}  // namespace parscope::cli
