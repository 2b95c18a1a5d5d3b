#include "analysis/compare/measures.hpp"

#include <fmt/format.h>

#include "analysis/code/names.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/compare/listing.hpp"
#include "analysis/io/tables.hpp"
#include "analysis/mpi/tables.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/tables.hpp"
#include "analysis/rules.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/system/cores.hpp"
#include "analysis/system/tables.hpp"
#include "analysis/table/rows.hpp"
#include "store/model/selection.hpp"

namespace parscope::compare {
namespace {

namespace tables = analysis::tables;
using analysis::Query;
using table::Rows;

Number number_or_none(const Rows& rows, const std::string& column, size_t row = 0) {
    return rows.has(column, row) ? Number(rows.number(column, row)) : std::nullopt;
}

void add_to(Number& sum, Number more) {
    if (more) sum = sum.value_or(0) + *more;
}

// A table that items are taken from. Columns that it lacks are null.
struct Source {
    const char* kind;
    table::Table (*make)(const Query&);
    const char* name;
    const char* time;
    std::vector<const char*> calls;
    std::vector<const char*> bytes;
};

// The same file of two jobs that ran in different folders has the same name.
std::string from_jobs_folder(const std::string& path, const format::Job& job) {
    const bool is_inside = !job.directory.empty() && path.starts_with(job.directory + '/');
    return is_inside ? path.substr(job.directory.size() + 1) : path;
}

void add_items(Measures& measures, const Source& source, const Query& query, double ranks) {
    const Rows rows(source.make(query));
    const bool is_sampled = source.make == tables::comparable_functions;
    for (size_t i = 0; i < rows.size(); i++) {
        if (is_sampled && !rows.has(source.time, i)) continue;
        std::string name = rows.raw(source.name, i);
        if (source.make == tables::files) name = from_jobs_folder(name, query.run().job);
        measures.kinds.insert(source.kind);
        const double time = rows.number(source.time, i) / ranks;
        if (is_sampled && time == 0) continue;
        const auto [found, is_new] = measures.items.try_emplace({source.kind, name});
        Item& item = found->second;
        item.time += time;
        item.is_timed &= rows.has(source.time, i);
        item.max_time = is_new && rows.has_column("max_s") ? number_or_none(rows, "max_s", i) : std::nullopt;
        for (const char* column : source.calls) add_to(item.calls, number_or_none(rows, column, i));
        for (const char* column : source.bytes) add_to(item.bytes, number_or_none(rows, column, i));
        if (is_sampled && rows.number("samples", i) > 0) item.variance += time * time / rows.number("samples", i);
        item.is_estimated |= rows.has_column("estimated") && rows.number("estimated", i) != 0;
    }
}

// A build is known even where its compiler's flags are not.
std::string build_of(const model::Run& run, const std::string& program) {
    constexpr size_t id_bytes = 4;
    for (const format::Binary& binary : run.code.binaries)
        if (table::base_name(binary.path) == program && binary.build_id.size() >= id_bytes)
            return fmt::format(
                "build {:02x}",
                fmt::join(std::span(reinterpret_cast<const uint8_t*>(binary.build_id.data()), id_bytes), ""));
    return {};
}

// Those with a function that takes a fair part of the time. A stray sample may fall into any plug-in's destructor.
std::set<std::string> busy_modules_of(const Query& query) {
    constexpr double min_share = 0.01;
    constexpr double min_samples = 3;
    const Rows functions(tables::functions(query));
    const double min_time =
        functions.sum("self_s") * std::max(min_share, min_samples / std::max(functions.sum("samples"), min_samples));
    std::set<std::string> modules;
    for (size_t i = 0; i < functions.size(); i++)
        if (functions.number("total_s", i) >= min_time) modules.insert(functions.raw("module", i));
    return modules;
}

// Where ranks differ, a setting has all their values.
void add_settings(Measures& measures, const Query& query) {
    std::map<Key, std::set<std::string>> values;
    const Rows parameters(tables::parameters(query));
    for (size_t i = 0; i < parameters.size(); i++)
        if (!is_job_identity(parameters.raw("name", i)))
            values[{parameters.raw("source", i), parameters.raw("name", i)}].insert(parameters.raw("value", i));
    const std::set<std::string> busy_modules = busy_modules_of(query);
    const Rows software(tables::software(query));
    for (size_t i = 0; i < software.size(); i++) {
        const Key key(software.raw("kind", i), software.raw("name", i));
        if (key.first == "library" && !busy_modules.contains(format::Path(software.raw("path", i)).filename()))
            measures.idle_libraries.insert(key);
        if (key.first == "library")
            measures.folders[key] =
                from_jobs_folder(format::Path(software.raw("path", i)).parent_path().string() + '/', query.run().job);
        if (const std::string build = key.first == "program" ? build_of(query.run(), key.second) : ""; !build.empty())
            values[{"build", key.second}].insert(build);
        std::string value = software.raw("version", i);
        if (key.first == "compiler" && software.has("details", i)) value += ' ' + software.raw("details", i);
        values[key].insert(value.empty() ? "in use" : value);
    }
    const Rows cpus(tables::cpus(query));
    for (size_t i = 0; i < cpus.size(); i++)
        if (cpus.raw("kind", i) == "processor") values[{"machine", "processor"}].insert(cpus.raw("model", i));
    for (const auto& [key, all] : values) measures.settings[key] = fmt::format("{}", fmt::join(all, ", "));

    measures.settings[{"job", "command"}] = table::shell_line(measures.command);
    measures.settings[{"job", "threads a rank"}] = fmt::format("{:.3g}", measures.threads_a_rank());
    if (measures.nodes != 0) measures.settings[{"job", "nodes"}] = std::to_string(measures.nodes);
}

void count_cores(Measures& measures, const Query& query) {
    const analysis::CoreUse use =
        query.run().coverage.has_scheduling ? core_use(query.analysis, query.processes()) : analysis::CoreUse();
    measures.threads = std::max(use.threads, measures.ranks);
    // Ranks that were not measured had cores too.
    measures.cores =
        use.cpus > 0 && analysis::has_all_ranks(query.run()) ? std::min(measures.threads, use.cpus) : measures.threads;
}

double time_at(const Measures& run, const Key& key) {
    const auto found = run.items.find(key);
    return found == run.items.end() ? 0 : found->second.time;
}

void move_item(Measures& run, const Key& from, const Key& to) {
    const auto moved = run.items.extract(from);
    if (!moved) return;
    const auto [entry, is_new] = run.items.try_emplace(to, moved.mapped());
    if (is_new) return;
    entry->second.time += moved.mapped().time;
    entry->second.variance += moved.mapped().variance;
    entry->second.max_time.reset();
}

// The nameless code of the program itself, which has no named caller.
std::optional<Key> programs_code(const Measures& run) {
    std::optional<Key> most;
    for (const auto& [key, item] : run.items)
        if (key.first == "function" && key.second.ends_with(" code") && !key.second.ends_with(".so code") &&
            (!most || item.time > time_at(run, *most)))
            most = key;
    return most;
}

}  // namespace

Number median_of(std::vector<double> values) {
    if (values.empty()) return std::nullopt;
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void match_nameless(std::vector<Measures>& runs) {
    const std::optional<Key> program = programs_code(runs.front());
    std::set<std::string> callers;
    for (Measures& run : runs) {
        if (const std::optional<Key> own = programs_code(run); program && own && !run.items.contains(*program))
            move_item(run, *own, *program);
        for (const auto& [key, item] : run.items)
            if (key.first == "function" && analysis::as_place(key.second) != key.second)
                callers.insert(analysis::as_place(key.second));
    }
    for (const std::string& caller : callers) {
        const Key own("function", caller);
        const Key beneath("function", analysis::code_in(caller));
        const auto is_inlined = [&](const Measures& run) { return time_at(run, own) > 2 * time_at(run, beneath); };
        const auto is_apart = [&](const Measures& run) { return time_at(run, beneath) > time_at(run, own); };
        if (std::ranges::any_of(runs, is_inlined) && std::ranges::any_of(runs, is_apart))
            for (Measures& run : runs) move_item(run, own, beneath);
    }
}

Measures measures_of(const std::string& name, const analysis::Analysis& analysis) {
    const model::Run& run = analysis.run;
    const Query query{analysis};
    const Rows summary(tables::summary(query));
    Measures measures{
        .name = name,
        .status = analysis.overview.status,
        .nodes = static_cast<int>(summary.number("nodes")),
        .wall = summary.number("wall_s"),
        .has_wall = summary.has("wall_s"),
        .span = number_or_none(summary, "mpi_span_s"),
        .step = summary.number("steps_estimated") == 0 ? number_or_none(summary, "step_s") : std::nullopt,
        .peak_rss = number_or_none(summary, "peak_rss_bytes"),
        .is_estimated = summary.number("estimated") + summary.number("wait_estimated") != 0,
        .is_crowded = !analysis::rules::rule_named("too_many_threads").apply(analysis::rules::Evidence(query)).empty(),
        .command = run.job.command};
    double measured = 1;
    for (const model::World& world : run.worlds) {
        if (!run.has_mpi) break;
        measures.ranks = std::max(measures.ranks, world.size);
        const auto missing = world.missing_ranks();
        measured = std::max(measured, static_cast<double>(std::ssize(world.ranks) - missing));
    }
    count_cores(measures, query);
    const analysis::Steps& steps = analysis.steps();
    measures.steps = steps.count;
    measures.are_steps_a_guess = steps.is_guess;
    measures.is_past_steps = run.selection && run.selection->steps > 0 && steps.skipped + steps.count < steps.total;
    const Rows times(analysis::breakdown_of(run, summary.table()));
    for (size_t i = 0; i < times.size(); i++)
        if (times.has("time_s", i)) measures.part_times.at(i) = times.number("time_s", i) / measured;
    const Rows efficiency(tables::efficiency(query));
    for (size_t i = 0; i < factors.size(); i++) measures.factor_values[i] = number_or_none(efficiency, factors[i]);

    const Source sources[] = {
        {"function", tables::comparable_functions, "function", "self_s"},
        {"region", tables::regions, "path", "total_s", {"calls"}},
        {"mpi", tables::mpi, "function", "time_s", {"calls"}, {"sent_bytes"}},
        {"file", tables::files, "path", "time_s", {"reads", "writes"}, {"read_bytes", "written_bytes"}}};
    for (const Source& source : sources) add_items(measures, source, query, measured);
    const std::set<std::string> outside = analysis::start_and_end_functions(run);
    for (auto& [key, item] : measures.items) {
        if (!measures.has_wall && key.first == "function") measures.wall += item.time;
        item.is_in_mpi_span = key.first != "mpi" || !outside.contains(key.second);
    }
    if (summary.has("mpi_s")) measures.kinds.insert("mpi");
    if (summary.has("io_s")) measures.kinds.insert("file");
    add_settings(measures, query);
    return measures;
}

}  // namespace parscope::compare
