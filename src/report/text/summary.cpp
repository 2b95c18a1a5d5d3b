#include "report/text/summary.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <sstream>

#include "analysis/code/tables.hpp"
#include "analysis/imported.hpp"
#include "analysis/io/tables.hpp"
#include "analysis/mpi/tables.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/regions.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/tables.hpp"
#include "report/text/gpus.hpp"
#include "report/text/progress.hpp"
#include "report/text/rank_states.hpp"
#include "report/web/bundle.hpp"

namespace parscope::cli {
namespace {

using analysis::Query;
using analysis::Status;
using table::format_duration;
using table::printable;
using table::Rows;
using table::Style;

constexpr size_t top_rows = 3;
constexpr ptrdiff_t screen_lines = 23;

double all_time(const Rows& summary) {
    return summary.number("compute_s") + summary.number("mpi_s") + summary.number("io_s");
}

// "Open MPI v4.1.4, package: ..." and "MPICH Version:\t4.0.2" become a name and a number.
std::string format_library(const std::string& version) {
    std::istringstream words(version);
    std::string text;
    for (std::string word; words >> word;) {
        if (word.size() > 1 && word[0] == 'v' && isdigit(static_cast<unsigned char>(word[1])) != 0) word.erase(0, 1);
        if (word.starts_with("Version") || word == "version" || word == ":") continue;
        text += (text.empty() ? "" : " ") + word.substr(0, word.find(','));
        if (isdigit(static_cast<unsigned char>(word[0])) != 0) break;
    }
    return table::shortened(printable(text), 40);
}

std::string headline(const Query& query, const Rows& summary, Style style) {
    const analysis::Overview& overview = query.analysis.overview;
    const model::Run& run = query.run();
    const format::Process* first = overview.ranks.empty() ? nullptr : &overview.ranks.front().process->facts;
    const auto ranks = static_cast<int64_t>(summary.number("ranks"));
    std::string text = style(Style::bold, printable(first != nullptr          ? first->name
                                                    : run.job.command.empty() ? ""
                                                                              : run.job.command.front()));
    if (run.job.imported && first != nullptr && first->name.empty()) text = "A program";
    if (first != nullptr)
        text += fmt::format(" {} {}", first->mpi || first->launcher_rank ? "on" : "in",
                            table::counted(ranks, first->mpi || first->launcher_rank ? "rank" : "process"));
    if (first != nullptr && summary.has("nodes"))
        text += ", " + table::counted(static_cast<int64_t>(summary.number("nodes")), "node");
    if (run.worlds.size() > 1) text += fmt::format(", {} {}jobs", run.worlds.size(), run.has_mpi ? "MPI " : "");
    if (first != nullptr && first->mpi && !first->mpi->library.empty())
        text += ", " + format_library(first->mpi->library);
    if (run.job.imported)
        return fmt::format("{}: imported from {}{}{}\n", text, table::shortened(summary.text("imported_from"), 50),
                           overview.ending.empty() ? "" : ", ", overview.ending);
    const Status status = overview.status;
    text += ": " + style(status == Status::finished  ? Style::green
                         : status == Status::running ? Style::blue
                                                     : Style::red,
                         name_of(status));
    return text + (overview.ending.empty() ? "" : ", " + overview.ending) + '\n';
}

std::string wall_line(const Rows& summary) {
    if (!summary.has("wall_s")) return {};
    const double wall = summary.number("wall_s");
    const int decimals = wall < 0.1 ? 3 : wall < 1000 ? 2 : 0;
    const double unit = std::pow(10, decimals);
    const auto rounded = [&](double time) { return std::round(time * unit) / unit; };
    std::string text = fmt::format("Wall {:.{}f} s", rounded(wall), decimals);
    if (summary.has("mpi_span_s")) {
        // Rounded at the boundaries, so that the parts add up as printed.
        const double begin = rounded(summary.number("launch_s"));
        const double end = std::min(rounded(summary.number("launch_s") + summary.number("mpi_span_s")), rounded(wall));
        text += fmt::format(" = launch {1:.{0}f} + MPI_Init to MPI_Finalize {2:.{0}f} + exit {3:.{0}f}", decimals,
                            begin, end - begin, rounded(wall) - end);
    }
    if (!summary.has("user_s")) return text + '\n';
    return text + fmt::format("    user {}, system {}\n", format_duration(summary.number("user_s")),
                              format_duration(summary.number("system_s")));
}

// The split of MPI-IO, or else the file that took longest.
std::string format_file(const Query& query, const Rows& summary) {
    if (summary.number("file_system_s") > summary.number("io_s") / 10) {
        const Rows calls(analysis::tables::mpi_io(query));
        return fmt::format("MPI-IO: {}{} file system, {} waiting, {} exchange", calls.sum("estimated") > 0 ? "~" : "",
                           format_duration(calls.sum("file_system_s")), format_duration(calls.sum("wait_s")),
                           format_duration(calls.sum("exchange_s")));
    }
    const Rows files(analysis::tables::files(query));
    if (files.size() == 0) return {};
    const std::string path = files.text("path");
    const size_t name = path.rfind('/', path.size() - (path.ends_with("/*") ? 3 : 1));
    const double read = files.number("read_bytes");
    const double written = files.number("written_bytes");
    return fmt::format("Longest: {}{}", table::shortened(name == 0 ? path : path.substr(name + 1), 32),
                       read + written == 0 ? ""
                                           : fmt::format(", {} {}", table::format_size(std::max(read, written)),
                                                         read > written ? "read" : "written"));
}

std::string bars(const Query& query, const Rows& summary, Style style) {
    constexpr double min_shown = 0.005;
    const double all = all_time(summary);
    const double in_files = summary.number("io_s") + summary.number("file_system_s");
    const bool has_mpi = query.run().has_mpi;
    const bool has_files = in_files >= min_shown * all || summary.number("file_system_s") > 0;
    const Rows efficiency(analysis::tables::efficiency(query));
    const bool has_threads = efficiency.has("openmp_parallel");
    std::string alone = has_threads && !has_mpi
                            ? fmt::format("\nParallel efficiency {:.2f} = serial work {:.2f} x OpenMP regions {:.2f}\n",
                                          efficiency.number("parallel"), efficiency.number("openmp_serial"),
                                          efficiency.number("openmp_regions"))
                            : "";
    if (all <= 0 || (!has_mpi && !has_files)) return alone;
    const double transfer = std::max(summary.number("transfer_s") - summary.number("file_system_s"), 0.0);
    const double rest = summary.number("mpi_s") - summary.number("wait_s") - summary.number("transfer_s");
    std::vector<std::string> lines = {
        bar_line("compute", summary.number("compute_s") / all, summary.mark("estimated"), Style::green, style)};
    const bool is_split = summary.has("wait_s");
    if (has_mpi && !is_split) {
        lines.push_back(bar_line("in MPI", rest / all, summary.mark("estimated"), Style::red, style));
    } else if (has_mpi) {
        lines.push_back(
            bar_line("waiting", summary.number("wait_s") / all, summary.mark("wait_estimated"), Style::red, style));
        lines.push_back(bar_line("transfer", transfer / all, summary.mark("wait_estimated"), Style::yellow, style));
    }
    if (has_files)
        lines.push_back(bar_line("file I/O", in_files / all, "", Style::blue, style) + "    " +
                        format_file(query, summary));
    if (is_split && rest / all >= min_shown) lines.push_back(bar_line("other MPI", rest / all, "", Style::blue, style));
    if (has_mpi && efficiency.has("parallel")) {
        lines[is_split ? 1 : 0] += fmt::format("    Parallel efficiency {:.2f}", efficiency.number("parallel"));
        lines[is_split ? 2 : 1] +=
            has_threads ? fmt::format("    = MPI {:.2f} x OpenMP {:.2f}", efficiency.number("mpi_parallel"),
                                      efficiency.number("openmp_parallel"))
                        : fmt::format("    = load balance {:.2f} x communication {:.2f}",
                                      efficiency.number("load_balance"), efficiency.number("communication"));
    }
    return fmt::format("\n{}{}", fmt::join(lines, "\n"), alone.empty() ? "\n" : alone);
}

std::string function_lines(Query query, Style style) {
    query.may_estimate = true;
    const Rows functions(analysis::tables::functions(query));
    const bool is_time = query.analysis.profile().weighs_time;
    const std::string self = is_time ? "self_s" : "self_events";
    const bool is_estimated = !query.analysis.profile().is_whole && query.ranks.empty();
    std::string text;
    for (size_t i = 0, shown = 0; i < functions.size() && shown < (query.run().has_mpi ? top_rows : 2 * top_rows);
         i++) {
        if (functions.number("share", i) < 0.01) break;
        if (!functions.has("module", i) && functions.text("function", i).starts_with("MPI")) continue;
        if (shown++ == 0)
            text = style(Style::bold,
                         is_time ? "Top functions" : "Top functions by " + printable(query.run().job.sample_on)) +
                   (is_estimated ? ", estimated from some ranks (--table functions reads all)" : "") + '\n';
        text += fmt::format(
            "  {:>8} {:>4}  {}\n",
            (is_estimated ? "~" : "") + (is_time ? format_duration(functions.number(self, i))
                                                 : table::with_commas(std::llround(functions.number(self, i)))),
            table::percent(functions.number("share", i)), table::shortened(functions.text("function", i), 80));
    }
    return text;
}

// By their own time, without that of the regions inside them. That of many threads may be no share of a rank's.
std::string region_lines(const Query& query, const Rows& summary, Style style) {
    table::Table all_regions = analysis::tables::regions_without_mpi_ends(query);
    all_regions.order = {{"self_s", true}};
    const Rows regions(std::move(all_regions));
    // An imported run without MPI does not split its time.
    const double all =
        summary.has("compute_s") ? all_time(summary) : summary.number("wall_s") * summary.number("ranks");
    std::string text;
    for (size_t i = 0; i < std::min(regions.size(), top_rows) && regions.number("self_s", i) > 0.01 * all; i++)
        text += fmt::format("{}  {:>8} {:>4}  {}, {}\n", i == 0 ? style(Style::bold, "Top regions") + '\n' : "",
                            regions.mark("self_estimated", i) + format_duration(regions.number("self_s", i)),
                            regions.number("self_s", i) <= all ? table::percent(regions.number("self_s", i) / all) : "",
                            table::shortened(regions.text("name", i), 60),
                            table::counted(std::llround(regions.number("calls", i)), "call"));
    return text;
}

std::string site_lines(const Query& query, const Rows& summary, Style style) {
    const Rows sites(analysis::tables::sites(query));
    const double all = all_time(summary);
    std::string text;
    for (size_t i = 0, shown = 0; i < sites.size() && shown < top_rows && all > 0; i++) {
        const std::string function = sites.text("function", i);
        if (function.starts_with("MPI_Init") || function == "MPI_Finalize" || function == "MPI_Session_init" ||
            function == "MPI_Session_finalize" || function == "MPI_Abort")
            continue;
        if (shown > 0 && sites.number("time_s", i) < 0.001 * all) break;
        if (shown++ == 0) text = style(Style::bold, "Top MPI calls") + '\n';
        text += fmt::format(
            "  {:>8} {:>4}  {}{}{}, {}\n", sites.mark("estimated", i) + format_duration(sites.number("time_s", i)),
            table::percent(sites.number("time_s", i) / all), function,
            sites.text("caller", i) == "(unknown)" ? "" : " in " + table::shortened(sites.text("caller", i), 50),
            table::with_line("", sites.text("file", i), std::llround(sites.number("line", i))),
            sites.number("calls", i) == 0 ? "unfinished"
                                          : table::counted(std::llround(sites.number("calls", i)), "call"));
    }
    return text;
}

// For a command that the user is to type.
std::string run_word(const model::Run& run) {
    std::error_code error;
    const format::Path near = proximate(run.path, error);
    std::string path = near.empty() || near.string().starts_with("..") ? run.path : near;
    if (path.starts_with('-')) path.insert(0, "./");
    return printable(table::shell_word(path));
}

std::string closing_lines(Query query, const Rows& summary, Style style) {
    query.may_estimate = true;
    const Rows losses(analysis::tables::losses(query));
    std::vector<std::string> lost;
    for (size_t i = 0; i < losses.size(); i++) {
        const std::string name = losses.text("name", i);
        if (name == "cut_stacks" || name == "trace_stall_ns" || name == "brief_spans" || name == "unread_events")
            continue;
        if (lost.size() == top_rows) {
            lost.back() += " and more (--table losses)";
            break;
        }
        lost.push_back(losses.text("what", i) +
                       (name == "source_lines" ? " (no debug information)"
                        : losses.number("count", i) > 1 || name == "missing_ranks"
                            ? fmt::format(" ({})", table::with_commas(std::llround(losses.number("count", i))))
                            : ""));
    }
    std::string text = lost.empty() ? "" : fmt::format("Not measured: {}. ", fmt::join(lost, "; "));
    const double all = all_time(summary);
    if (all > 0 && summary.has("measuring_s")) {
        // Much of what a brief process pays comes before its time begins to count, so a share would mislead.
        const double cost = summary.number("measuring_s");
        text +=
            fmt::format("Cost of measuring: about {}.",
                        cost > all / 4 ? table::format_duration(cost) : table::percent(std::max(cost / all, 0.001)));
    }
    if (summary.number("estimated") + summary.number("wait_estimated") != 0) text += " ~ marks an estimate.";
    return '\n' + caveat_lines(query.analysis, style) +
           (text.empty() ? "" : style(Style::faint, table::wrapped(text, 0, style.width)) + '\n') +
           fmt::format(
               fmt::runtime(pages::bundle().empty() ? "More: parscope report {} --list\n" : "More: parscope view {}\n"),
               run_word(query.run()));
}

}  // namespace

std::string caveat_lines(const analysis::Analysis& analysis, Style style) {
    const model::Run& run = analysis.run;
    const std::string caveat = analysis.caveat();
    if (caveat.empty()) return {};
    if (!analysis.waiting().is_partial()) return table::wrapped(caveat, 0, style.width) + '\n';
    return fmt::format("{}\nTo read it all, alone or under mpirun: parscope analyze {}{}\n",
                       table::wrapped(caveat, 0, style.width), run_word(run),
                       run.range.is_all() ? "" : ", with the same --from and --to");
}

std::string finding_lines(const Query& query, Style style) {
    const Rows findings(analysis::tables::findings(query));
    std::string text;
    for (size_t i = 0; i < std::min(findings.size(), top_rows); i++) {
        const std::string saving =
            findings.has("saving_s", i)
                ? fmt::format(" That would save about {}.", format_duration(findings.number("saving_s", i)))
                : "";
        text +=
            fmt::format("{}{}. {}\n", i == 0 ? "\n" : "", i + 1,
                        table::wrapped(fmt::format("{} {} {}{}", style(Style::bold, findings.text("title", i) + "."),
                                                   findings.text("evidence", i), findings.text("advice", i), saving),
                                       3, style.width));
    }
    return text;
}

std::string head_lines(const Query& query, Style style) {
    const Rows summary(analysis::tables::summary(query));
    return headline(query, summary, style) + wall_line(summary) + bars(query, summary, style) +
           gpu_lines(query, style) + headway_lines(query, style);
}

std::string summary_text(const Query& query, Style style) {
    constexpr size_t max_places = 4;
    const Rows summary(analysis::tables::summary(query));
    const Status status = query.analysis.overview.status;
    std::string text = headline(query, summary, style) + wall_line(summary);
    const std::string deadlocks = deadlock_lines(query.analysis, style);
    const bool was_cut_short =
        status == Status::killed || (status == Status::failed && !query.analysis.wait_for_graph().calls.empty());
    if ((was_cut_short || !deadlocks.empty()) && !query.rank_times().empty())
        text += fmt::format(
            "\n{}{}\n{}", deadlocks,
            style(Style::bold, status == Status::running ? "Where the ranks stand" : "Where the ranks stood"),
            standing_lines(query, max_places));
    // No advice on speed helps a job that cannot go on.
    text += bars(query, summary, style) + gpu_lines(query, style) + headway_lines(query, style) +
            (deadlocks.empty() ? finding_lines(query, style) : "");
    const std::string closing = closing_lines(query, summary, style);
    std::array tops = {function_lines(query, style), kernel_lines(query, style), region_lines(query, summary, style),
                       site_lines(query, summary, style)};
    // The longest list gives up its last row, and with the last of those its heading.
    const auto lines = [](const std::string& part) { return std::ranges::count(part, '\n'); };
    const ptrdiff_t room = std::max<ptrdiff_t>(screen_lines - 1 - lines(text) - lines(closing), 0);
    const auto joined = [&] { return fmt::format("{}", fmt::join(tops, "")); };
    while (lines(joined()) > room) {
        std::string& longer = *std::ranges::max_element(tops, {}, lines);
        longer.erase(lines(longer) <= 2 ? 0 : longer.rfind('\n', longer.size() - 2) + 1);
    }
    return text + (joined().empty() ? "" : '\n' + joined()) + closing;
}

}  // namespace parscope::cli
