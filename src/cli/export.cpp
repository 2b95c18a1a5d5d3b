// `parscope export`.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "analysis/table/format.hpp"
#include "cli/loading.hpp"
#include "cli/options.hpp"
#include "cli/report.hpp"
#include "error/error.hpp"
#include "report/export/destination.hpp"
#include "report/export/profiles.hpp"
#include "report/export/prometheus.hpp"
#include "report/export/sqlite.hpp"
#include "report/export/traces.hpp"
#include "store/format/names.hpp"

namespace parscope::cli {
namespace {

using exporting::Destination;
using exporting::profile_source;

struct ExportRequest {
    const analysis::Query& query;
    const exporting::MetricLabels& labels;
    const Destination& destination;
};

template <auto write>
void export_trace(const ExportRequest& request) {
    Words notes;
    request.destination.make([&](const format::Path& path) { notes = write(request.query, path); });
    for (const std::string& note : notes) fputs((table::wrapped(table::printable(note), 0) + '\n').c_str(), stderr);
}

using analysis::Basis;

struct ExportFormat {
    const char* name;
    const char* ending;
    Destination::Content content;
    bool takes_by;
    Basis basis;
    const char* use;
    void (*write)(const ExportRequest&);
};

constexpr ExportFormat export_formats[] = {
    {"otf2", ".otf2", Destination::Content::folder, false, Basis::clocks,
     "Every logged event, as a folder for Vampir, ViTE and Pipit", export_trace<exporting::write_otf2>},
    {"chrome", ".json", Destination::Content::text, false, Basis::clocks, "The same as JSON, for Perfetto and Chrome",
     export_trace<exporting::write_chrome>},
    {"perfetto", ".pftrace", Destination::Content::binary, false, Basis::clocks,
     "The same in Perfetto's own, smaller form", export_trace<exporting::write_perfetto>},
    {"folded", ".folded", Destination::Content::text, true, Basis::records,
     "The samples, for flame graphs and speedscope",
     [](const ExportRequest& request) {
         request.destination.put(as_folded(profile_source(request.query), request.query.by));
     }},
    {"pprof", ".pb.gz", Destination::Content::binary, false, Basis::records, "The samples, for pprof",
     [](const ExportRequest& request) { request.destination.put(as_pprof(profile_source(request.query))); }},
    {"callgrind", ".callgrind", Destination::Content::text, false, Basis::records, "The samples, for KCachegrind",
     [](const ExportRequest& request) { request.destination.put(as_callgrind(profile_source(request.query))); }},
    {"sqlite", ".sqlite", Destination::Content::binary, true, Basis::waiting, "Every table, by rank, for any query",
     [](const ExportRequest& request) {
         request.destination.make([&](const format::Path& path) { exporting::write_sqlite(request.query, path); });
     }},
    {"prometheus", ".prom", Destination::Content::text, true, Basis::waiting, "The main figures, for dashboards",
     [](const ExportRequest& request) {
         request.destination.put(exporting::as_prometheus(request.query, request.labels));
     }}};

const ExportFormat& export_format(const std::optional<std::string>& name) {
    Words names;
    std::string list;
    for (const ExportFormat& known : export_formats) {
        if (known.name == name) return known;
        names.emplace_back(known.name);
        list += (list.empty() ? "" : ", ") + names.back();
    }
    if (!name) throw Error("--format must say what to write", "Choose from: " + list + '.');
    if (name == "csv" || name == "json")
        throw Error(fmt::format("`export` has no format '{}'", *name),
                    fmt::format("For a table, use: parscope report --table NAME --format {}", *name));
    throw unknown_name("format", *name, names);
}

table::By export_grouping(const std::optional<std::string>& by, const ExportFormat& chosen) {
    if (by && !chosen.takes_by)
        throw Error(fmt::format("the format '{}' takes no --by", chosen.name), "--ranks chooses some ranks.");
    if (by == "thread" && chosen.name == std::string_view("prometheus"))
        throw Error("metrics are split by rank or node, not by thread");
    return grouping_of(by);
}

// lmp.parscope gives lmp.folded, here.
std::string name_after_run(const model::Run& run, const ExportFormat& chosen) {
    const format::Path name = canonical(run.path).filename();
    return (name.extension() == format::run_extension ? name.stem() : name).string() + chosen.ending;
}

}  // namespace

int export_run(const Words& words) {
    Options options("parscope export [RUN] --format NAME [-o PATH] [OPTIONS]",
                    "Writes a run in another tool's format. RUN is the newest here unless named.");
    options.details("An export appears whole or not at all, and has a running job as far as it has come.");
    std::optional<std::string> format, output, by;
    RankOption ranks;
    ScopeOptions part;
    Words given_labels;
    bool replaces = false;
    options.value("-f,--format", "NAME", format, "The format to write");
    options.choices(export_formats, &ExportFormat::use);
    options.value("-o,--output", "PATH", output,
                  "What to make, or - for standard output; by default it is named after the run");
    options.details(
        "It then ends in `.otf2`, `.pftrace`, `.json`, `.folded`, `.pb.gz`, `.callgrind`, `.sqlite` or `.prom`. "
        "Standard output and named pipes work for all formats but `otf2`, which is a folder.");
    options.flag("--force", replaces, "Replace that file, if there is one");
    options.details("A folder is never replaced.");
    ranks.add_to(options);
    part.add_to(options);
    options.value("--by", "rank|thread|node", by, "For folded, sqlite and prometheus: keep these apart");
    options.details(
        "In `folded` they become the roots of the stacks. `sqlite` is by rank unless this says otherwise, and also has "
        "each such table unsplit, as `NAME_job`.");
    options.values("--label", "NAME=VALUE", given_labels, "For prometheus: a label for every series");
    options.details(
        "It may be repeated. Each series has the label `run`, which is the folder's name unless this gives another.");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    const ExportFormat& chosen = export_format(format);
    const table::By grouping = export_grouping(by, chosen);
    if (!given_labels.empty() && format != "prometheus") throw Error("--label goes only with --format prometheus");
    exporting::MetricLabels labels;
    for (const std::string& label : given_labels)
        if (!labels.insert(exporting::metric_label(label)).second)
            throw Error(fmt::format("the label '{}' is given twice", label.substr(0, label.find('='))));
    const std::string run_path = run_named_by(*others, "What to make is named with -o.");
    const analysis::Scope scope = part.scope();
    const auto chosen_ranks = ranks.ranges();
    const model::Run run = narrowed(load_with_news(run_path, scope.range_to_load()), scope);
    const std::string path = output ? *output : name_after_run(run, chosen);
    const Destination destination(path, chosen.content, replaces, run.path);
    const analysis::Analysis analysis(run);
    const analysis::Query query{analysis, grouping, chosen_ranks};
    check_scope(query, scope);
    signal(SIGXFSZ, SIG_IGN);  // so that the draft is removed
    chosen.write({query, labels, destination});
    tell_caveat(analysis, chosen.basis);
    if (!output) fputs(fmt::format("Wrote {}\n", table::printable(path)).c_str(), stderr);
    return 0;
}

}  // namespace parscope::cli
