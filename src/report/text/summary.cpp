#include "report/text/summary.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstring>
#include <sstream>

#include "analysis/code/tables.hpp"
#include "analysis/io/tables.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/losses.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/selection/scope.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/table/totals.hpp"
#include "analysis/tables.hpp"
#include "report/text/progress.hpp"
#include "report/text/rank_states.hpp"
#include "report/text/resources.hpp"

namespace parscope::text {
namespace {

using analysis::Query;
using analysis::Status;
using analysis::TimeKind;
using table::format_duration;
using table::printable;
using table::Rows;
using table::Style;

constexpr size_t top_rows = 3;

std::string headline(const Query& query, const Rows& summary, Style style) {
    const analysis::Overview& overview = query.analysis.overview;
    const model::Run& run = query.run();
    const format::Process* first = overview.ranks.empty() ? nullptr : &overview.ranks.front().process->facts;
    const auto ranks = static_cast<int64_t>(summary.number("ranks"));
    std::string text = style(Style::bold, printable(first != nullptr          ? first->name
                                                    : run.job.command.empty() ? ""
                                                                              : run.job.command.front()));
    if (run.job.imported && first != nullptr && first->name.empty()) text = "A program";
    if (summary.has("workers"))
        text += " with " + table::counted(static_cast<int64_t>(summary.number("workers")), "worker");
    else if (first != nullptr)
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

std::string wall_line(const Query& query, const Rows& summary) {
    if (!summary.has("wall_s")) return {};
    const double wall = summary.number("wall_s");
    const int decimals = wall < 0.1 ? 3 : wall < 1000 ? 2 : 0;
    const double unit = std::pow(10, decimals);
    const auto rounded = [&](double time) { return std::round(time * unit) / unit; };
    std::string text = fmt::format("Wall {:.{}f} s", rounded(wall), decimals);
    if (summary.has("mpi_span_s") && !(query.run().selection && summary.number("mpi_span_s") == wall)) {
        // Rounded at the boundaries, so that the parts add up as printed.
        const double begin = rounded(summary.number("launch_s"));
        const double end = std::min(rounded(summary.number("launch_s") + summary.number("mpi_span_s")), rounded(wall));
        text += fmt::format(" = launch {:.{}f} + ", begin, decimals);
        if (query.analysis.overview.status == Status::running && end == rounded(wall))
            text += fmt::format("since MPI_Init {:.{}f}", end - begin, decimals);
        else
            text += fmt::format("MPI_Init to MPI_Finalize {1:.{0}f} + exit {2:.{0}f}", decimals, end - begin,
                                rounded(wall) - end);
    }
    if (!summary.has("user_s")) return text + '\n';
    return text + fmt::format("    user {}, system {}\n", format_duration(summary.number("user_s")),
                              format_duration(summary.number("system_s")));
}

// "LAMMPS_NS::Dump::write" is "Dump::write".
std::string without_namespaces(const std::string& name) {
    const size_t start = name.starts_with("(rest of ") ? strlen("(rest of ") : 0;
    std::vector<size_t> scopes;  // where each ends, but for those in a template's arguments
    int depth = 0;
    for (size_t i = start; i < name.size() && (i == start || depth != 0 || name[i] != '('); i++) {
        depth += name[i] == '<' ? 1 : name[i] == '>' ? -1 : 0;
        if (depth == 0 && name.compare(i, 2, "::") == 0) scopes.push_back(i + 2);
    }
    return scopes.size() < 2 ? name : name.substr(0, start) + name.substr(scopes[scopes.size() - 2]);
}

// Nothing if they rest on few samples, or if most of the time is in code without a named caller.
std::string phase_lines(Query query) {
    constexpr double min_samples = 50;
    constexpr double min_share = 0.03;
    query.may_estimate = true;
    const Rows phases(analysis::tables::phases(query));
    std::string text;
    if (phases.size() == 0 ||
        (!phases.has("within") && phases.text("function").starts_with('(') && phases.number("share") > 0.5))
        return {};
    for (size_t i = 0; i < phases.size() && phases.number("share", i) >= min_share; i++)
        text += fmt::format("{} {}\n", table::percent(phases.number("share", i)),
                            table::shortened(without_namespaces(phases.text("function", i)), 48));
    return phases.sum("samples") >= min_samples ? text : "";
}

// The split of MPI-IO, or else the file that took longest.
std::string format_file(const Query& query, const Rows& summary) {
    if (summary.number("file_system_s") > summary.number("io_s") / 10) {
        const Rows calls(
            totals(analysis::tables::mpi_io(query), {"file_system_s", "wait_s", "exchange_s", "estimated"}));
        return fmt::format("MPI-IO: {}{} file system, {} waiting, {} exchange", calls.mark("estimated"),
                           format_duration(calls.number("file_system_s")), format_duration(calls.number("wait_s")),
                           format_duration(calls.number("exchange_s")));
    }
    const Rows files(analysis::tables::files(query));
    if (files.size() == 0) return {};
    const std::string path = files.text("path");
    const size_t name = path.rfind('/', path.size() - (path.ends_with("/*") ? 3 : 1));
    const bool stays_whole = name == 0 || path.starts_with("/dev/");
    const double read = files.number("read_bytes");
    const double written = files.number("written_bytes");
    return fmt::format("Longest: {}{}", table::shortened(stays_whole ? path : path.substr(name + 1), 32),
                       read + written == 0 ? ""
                                           : fmt::format(", {} {}", table::format_size(std::max(read, written)),
                                                         read > written ? "read" : "written"));
}

// The call that has most of the bar, after a gap.
std::string format_blocked(const Query& query) {
    table::Table table = analysis::tables::blocked(query);
    table.order = {{"rank_s", true}};
    const Rows calls(std::move(table));
    if (!calls.has("function")) return {};
    return fmt::format("    Longest: {}{}", calls.text("function"),
                       calls.has("caller") ? " in " + table::shortened(calls.text("caller"), 32) : "");
}

// A factor that is worth naming only when it is not 1.
std::string format_on_cpu(const Rows& efficiency) {
    return efficiency.has("on_cpu") && efficiency.number("on_cpu") < 0.995
               ? fmt::format(" x on CPU {:.2f}", efficiency.number("on_cpu"))
               : "";
}

std::string bars(const Query& query, const Rows& summary, Style style) {
    constexpr std::array colours = {Style::green, Style::red, Style::yellow, Style::blue,
                                    Style::blue,  Style::red, Style::red,    Style::yellow};
    const Rows times(analysis::breakdown_of(query.run(), summary.table()));
    const bool has_mpi = query.run().has_mpi;
    const Rows efficiency(analysis::tables::efficiency(query));
    const bool has_threads = efficiency.has("openmp_parallel");
    std::string alone =
        has_threads && !has_mpi
            ? fmt::format("\nParallel efficiency {:.2f} = serial work {:.2f} x OpenMP regions {:.2f}{}\n",
                          efficiency.number("parallel"), efficiency.number("openmp_serial"),
                          efficiency.number("openmp_regions"), format_on_cpu(efficiency))
            : "";
    if (!has_threads && !has_mpi && efficiency.has("load_balance")) {
        const double span = efficiency.number("span_s");
        alone = fmt::format("\nParallel efficiency {:.2f} = load balance {:.2f}{}{}\n", efficiency.number("parallel"),
                            efficiency.number("load_balance"), format_on_cpu(efficiency),
                            span < 0.8 * summary.number("wall_s")
                                ? fmt::format(", in the {} that the {} ran", format_duration(span),
                                              summary.has("workers") ? "workers" : "ranks")
                                : "");
    }
    const bool is_split = times.has("time_s", TimeKind::wait);
    std::vector<std::string> lines;
    for (size_t i = 0; i < times.size(); i++) {
        if (times.number("is_notable", i) == 0) continue;
        // Where it is not split, the time in MPI takes the place of waiting.
        const bool is_all_mpi = i == TimeKind::other_mpi && !is_split;
        lines.insert(is_all_mpi ? lines.begin() + 1 : lines.end(),
                     bar_line(times.text("name", i), times.number("share", i), times.mark("estimated", i),
                              is_all_mpi ? Style::red : colours.at(i), style) +
                         (i == TimeKind::io        ? "    " + format_file(query, summary)
                          : i == TimeKind::blocked ? format_blocked(query)
                          : i == TimeKind::queued  ? "    Ready to run, without a CPU"
                                                   : ""));
    }
    if (lines.size() < (times.has("time_s", TimeKind::blocked) && !has_mpi ? 1 : 2)) return alone;
    if (has_mpi && efficiency.has("parallel")) {
        lines[is_split ? 1 : 0] += fmt::format("    Parallel efficiency {:.2f}", efficiency.number("parallel"));
        lines[is_split ? 2 : 1] +=
            has_threads
                ? fmt::format("    = MPI {:.2f} x OpenMP {:.2f}", efficiency.number("mpi_parallel"),
                              efficiency.number("openmp_parallel"))
                : fmt::format("    = load balance {:.2f} x communication {:.2f}{}", efficiency.number("load_balance"),
                              efficiency.number("communication"), format_on_cpu(efficiency));
    }
    return fmt::format("\n{}{}", fmt::join(lines, "\n"), alone.empty() ? "\n" : alone);
}

// After an empty line, if any GPU was used.
std::string gpu_lines(const Query& query, Style style) {
    const Rows gpus(analysis::tables::gpu_summary(query));
    if (gpus.size() == 0) return {};
    const int64_t count = std::llround(gpus.number("gpus"));
    const std::string model = table::shortened(gpus.text("model"), 24);
    std::string text =
        fmt::format("\n{}    {}: kernels {}, copies {}\n",
                    bar_line("GPU busy", gpus.number("busy_share"), gpus.mark("estimated"), Style::green, style),
                    model.empty() ? table::counted(count, "GPU")
                    : count == 1  ? model
                                  : fmt::format("{} x {}", count, model),
                    format_duration(gpus.number("kernel_s")), format_duration(gpus.number("transfer_s")));
    if (gpus.number("cuda_share") < 0.005) return text;
    std::vector<std::string> parts;
    for (const auto& [column, doing] : {std::pair("synchronise_s", "synchronising"),
                                        {"copy_s", "copying"},
                                        {"launch_s", "launching"},
                                        {"memory_s", "allocating"}})
        if (gpus.number(column) >= 0.1 * gpus.number("cuda_s") && parts.size() < top_rows)
            parts.push_back(fmt::format("{} {}", doing, format_duration(gpus.number(column))));
    return fmt::format("{}{}    {}\n", text, bar_line("in CUDA", gpus.number("cuda_share"), "", Style::yellow, style),
                       fmt::join(parts, ", "));
}

std::string hotspot_line(const Rows& spots, size_t row) {
    const std::string kind = spots.text("kind", row);
    const auto whole = [&](const char* column) { return std::llround(spots.number(column, row)); };
    std::string what = table::shortened(spots.text("name", row), kind == "function" ? 80 : kind == "kernel" ? 64 : 60);
    if (spots.has("caller", row)) what += " in " + table::shortened(spots.text("caller", row), 50);
    if (spots.has("through", row)) what += ", through " + table::shortened(spots.text("through", row), 30);
    what = table::with_line(what, spots.text("file", row), whole("line"));
    if (spots.has("calls", row))
        what += kind == "mpi" && whole("calls") == 0 ? ", unfinished" : ", " + table::counted(whole("calls"), "call");
    const std::string amount =
        spots.has("time_s", row) ? format_duration(spots.number("time_s", row)) : table::with_commas(whole("events"));
    return fmt::format("  {:>8} {:>4}  {}\n", spots.mark("estimated", row) + amount,
                       spots.has("share", row) ? table::percent(spots.number("share", row)) : "", what);
}

std::string hotspot_heading(const model::Run& run, const Rows& spots, size_t row, Style style) {
    const std::string kind = spots.text("kind", row);
    if (kind != "function") return style(Style::bold, kind == "mpi" ? "Top MPI calls" : "Top " + kind + 's') + '\n';
    return style(Style::bold,
                 spots.has("time_s", row) ? "Top functions" : "Top functions by " + printable(run.job.sample_on)) +
           (spots.number("estimated", row) != 0 ? ", estimated from some ranks (--table functions reads all)\n" : "\n");
}

// One for each kind of hotspot, with its heading. The main one has the longest hotspot.
Screen top_lists(Query query, Style style) {
    query.may_estimate = true;
    const Rows spots(analysis::tables::hotspots(query));
    Screen lists;
    double longest = 0;
    for (size_t i = 0; i < spots.size(); i++) longest = std::max(longest, spots.number("time_s", i));
    for (size_t i = 0, first = 0; i < spots.size(); i++) {
        if (spots.at("kind", i) != spots.at("kind", first)) first = i;
        if (i == first)
            lists.push_back({spots.number("time_s", i) == longest ? Fit::main_list : Fit::list,
                             hotspot_heading(query.run(), spots, i, style)});
        const bool has_more_room = spots.text("kind", i) == "function" && !query.run().has_mpi;
        if (i - first < (has_more_room ? 2 * top_rows : top_rows)) lists.back().text += hotspot_line(spots, i);
    }
    return lists;
}

std::string closing_note(Query query, const Rows& summary) {
    query.may_estimate = true;
    std::vector<std::string> lost = analysis::tables::notable_losses(query);
    if (lost.size() > top_rows) {
        lost.resize(top_rows);
        lost.back() += " and more (--table losses)";
    }
    std::string text = lost.empty() ? "" : fmt::format("Not measured: {}. ", fmt::join(lost, "; "));
    if (summary.has("stepped_down"))
        text += fmt::format("To limit overhead, only some tiny calls were timed: {}. ", summary.text("stepped_down"));
    if (summary.has("measuring_share"))
        text += fmt::format("Measurement overhead: about {}.",
                            table::percent(std::max(summary.number("measuring_share"), 0.001)));
    if (summary.number("estimated") + summary.number("wait_estimated") + summary.number("io_estimated") != 0)
        text += " ~ is an estimate.";
    return text;
}

ScreenPart first_findings(const Rows& findings) {
    std::string text;
    for (size_t i = 0; i < std::min(findings.size(), top_rows); i++) {
        const std::string saving =
            findings.has("saving_s", i)
                ? fmt::format(" That would save about {}.", format_duration(findings.number("saving_s", i)))
                : "";
        text += fmt::format("{}{}. {} {} {}{}\n", i == 0 ? "\n" : "", i + 1,
                            unfitted(Style::bold, findings.text("title", i) + "."), findings.text("evidence", i),
                            findings.text("advice", i), saving);
    }
    return {Fit::numbered, text};
}

}  // namespace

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

Screen caveat_of(const analysis::Analysis& analysis, analysis::Basis basis) {
    const std::string caveat = analysis.caveat(basis);
    if (caveat.empty()) return {};
    if (!analysis.waiting().is_partial()) return {{Fit::prose, caveat}};
    if (analysis.run.selection) return {{Fit::prose, caveat + " Raise PARSCOPE_PATIENCE to read more."}};
    return {{Fit::prose, caveat},
            {Fit::as_is, "To read it all, alone or under mpirun: parscope analyze "},
            {Fit::run_name},
            {Fit::as_is, analysis.run.range.is_all() ? "\n" : ", with the same --from and --to\n"}};
}

std::string finding_lines(const Query& query, Style style) {
    return fitted({first_findings(Rows(analysis::tables::findings(query)))}, query.run().path, style);
}

std::string head_lines(const Query& query, Style style) {
    const Rows summary(analysis::tables::summary(query));
    return headline(query, summary, style) + wall_line(query, summary) + bars(query, summary, style) +
           gpu_lines(query, style) + progress_lines(query, style);
}

Summary summary_of(const Query& query) {
    constexpr size_t max_places = 4;
    const Rows summary(analysis::table_kind("summary")(query));
    const Status status = query.analysis.overview.status;
    Screen screen = {{Fit::as_is, headline(query, summary, unfitted)},
                     {Fit::prose, query.run().selection ? analysis::part_note(query.run()) : ""},
                     {Fit::as_is, wall_line(query, summary) + resource_lines(query, summary)},
                     {Fit::phases, phase_lines(query)}};
    const auto add = [&](const Screen& parts) { screen.insert(screen.end(), parts.begin(), parts.end()); };
    const std::string deadlocks = deadlock_lines(query.analysis, unfitted);
    const bool was_cut_short =
        status == Status::killed || (status == Status::failed && !query.analysis.wait_for_graph().calls.empty());
    if ((was_cut_short || !deadlocks.empty()) && !query.rank_times().empty())
        add({{Fit::prose, '\n' + deadlocks},
             {Fit::as_is,
              unfitted(Style::bold, status == Status::running ? "Where the ranks are" : "Where the ranks were") + '\n' +
                  rank_state_lines(query, max_places)}});
    add({{Fit::as_is, bars(query, summary, unfitted) + gpu_lines(query, unfitted) + progress_lines(query, unfitted)}});
    const Rows findings(analysis::tables::findings(query));
    // No advice on speed helps a job that cannot go on.
    if (deadlocks.empty()) add({first_findings(findings)});
    const std::string note = closing_note(query, summary);
    add(top_lists(query, unfitted));
    const Screen caveat = caveat_of(query.analysis, analysis::Basis::waiting);
    add({{Fit::as_is, "\n"}});
    add(caveat);
    if (!note.empty()) add({{Fit::note, note}});
    add({{Fit::as_is, PARSCOPE_HAS_PAGES ? "More: parscope view " : "More: parscope report "},
         {Fit::run_name},
         {Fit::as_is, PARSCOPE_HAS_PAGES ? "\n" : " --list\n"}});
    return {screen, summary.table(), findings.table(), caveat, analysis::tables::gaps_in(query.analysis)};
}

std::string summary_text(const Query& query, Style style) {
    return fitted(summary_of(query).screen, query.run().path, style);
}

}  // namespace parscope::text
