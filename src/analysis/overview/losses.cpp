// The table `losses`: it counts what went unmeasured, and schema/losses.def explains that.
#include "analysis/overview/losses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <set>

#include "analysis/code/debug_packages.hpp"
#include "analysis/code/names.hpp"
#include "analysis/columns.hpp"
#include "analysis/gpu/devices.hpp"
#include "analysis/imported.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/hierarchy.hpp"
#include "analysis/sums.hpp"
#include "analysis/table/rows.hpp"
#include "analysis/threads/worker_groups.hpp"
#include "schema/python.hpp"

namespace parscope::analysis::tables {
namespace {

using schema::Loss;

struct Counts : schema::LossCounts {
    // A run names a program that could not be measured as LOSS:PROGRAM.
    void add(const format::Loss& stored) {
        const std::optional<Loss> loss = schema::loss_named(stored.name);
        (loss ? (*this)[*loss] : unknown[stored.name]) += stored.count;
        if (const size_t colon = stored.name.find(':'); loss && colon != std::string::npos)
            programs[*loss][stored.name.substr(colon + 1)] += stored.count;
    }

    bool has_any() const { return std::ranges::max(counts) != 0 || !unknown.empty(); }

    std::map<Loss, std::map<std::string, uint64_t>> programs;
    std::map<std::string, uint64_t> unknown;  // to this parscope
    std::set<uint32_t> without_lines;         // binaries
    std::set<uint32_t> without_names;         // those whose nameless functions hold many of the samples
};

// One whose MPI_Initialized was counted hides nothing. An interpreter cannot have MPI linked in statically, and
// PyTorch's launchers start no MPI job.
bool may_hide_mpi(const Process& process) {
    const std::string& name = process.facts.name;
    return process.counters.empty() && !name.ends_with(".py") && !name.ends_with(".jl") &&
           (process.parent == nullptr || !process.parent->facts.name.starts_with("torch"));
}

// How many launchers ended well though no rank was seen while they ran.
uint64_t launches_without_ranks(const Run& run) {
    // One that is only asked for its version has no child.
    const auto has_launched = [&](const Process& process) {
        const std::string name = process.facts.name.substr(0, process.facts.name.find('.'));
        return (name == "srun" || name == "mpirun" || name == "mpiexec" || name == "orterun" || name == "prterun") &&
               std::ranges::any_of(run.processes, [&](const Process& child) {
                   return child.segment == process.segment && child.facts.parent_pid == process.facts.pid;
               });
    };
    const auto has_rank = [&](const Process& launcher) {
        return std::ranges::any_of(run.processes, [&](const Process& process) {
            return (process.facts.mpi || process.facts.launcher_rank) && &process != &launcher &&
                   process.facts.started_ns <= launcher.facts.ended_ns &&
                   process.facts.ended_ns >= launcher.facts.started_ns;
        });
    };
    return std::ranges::count_if(run.processes, [&](const Process& process) {
        return has_launched(process) && process.facts.exit_code == 0 && !has_rank(process);
    });
}

// A collector that a scheduler kills after the last rank has left loses nothing.
uint64_t silent_nodes(const Run& run, bool is_over) {
    constexpr Nanoseconds between_stores = 2'500'000'000;
    std::set<const model::Segment*> silent;
    const auto is_silent = [&](const model::Segment& segment, Nanoseconds after) {
        return !segment.has_ended && run.silence_of(segment) > after;
    };
    for (const model::Segment& segment : run.segments)
        if (segment.is_cut && is_over) silent.insert(&segment);
    for (const Process& process : run.processes) {
        const Nanoseconds after = !is_over ? 2 * between_stores : process.rank ? -model::never : between_stores;
        if (process.facts.ended_ns == model::never && is_silent(*process.segment, after))
            silent.insert(process.segment);
    }
    return silent.size() + (is_over ? run.empty_logs : 0);
}

// What makes any table incomplete.
void count_gaps(const Analysis& analysis, int write_error, Counts& counts) {
    const Run& run = analysis.run;
    const bool is_over = analysis.overview.status != Status::running;
    for (const model::World& world : run.worlds) counts[Loss::missing_ranks] += world.missing_ranks();
    counts[Loss::write_error] = write_error != 0 ? 1 : 0;
    counts[Loss::damaged_files] = run.damaged_files;
    counts[Loss::silent_nodes] = silent_nodes(run, is_over);
    counts[Loss::job_end] = is_over && !run.end && (run.job.is_around || run.job.imported) ? 1 : 0;
    counts[Loss::nothing] = is_over && run.processes.empty() && !counts.has_any() ? 1 : 0;
}

std::string what_of(Loss loss, int write_error) {
    return loss == Loss::write_error ? fmt::format("{} ({})", describe(loss).what, strerror(write_error))
                                     : describe(loss).what;
}

// A lone "ranks" would be taken for all of them.
std::string with_count(const std::string& what, std::optional<Loss> loss, int64_t count) {
    return count > 1 || loss == Loss::missing_ranks ? fmt::format("{} ({})", what, table::with_commas(count)) : what;
}

constexpr Nanoseconds notable_cpu = 150'000'000;

// The CPU time of a thread that the process's end cut short is as old as the last snapshot.
bool has_unseen_threads(const Process& process) {
    constexpr Nanoseconds between_snapshots = 2'500'000'000;
    const Nanoseconds whole = process.facts.user_ns + process.facts.system_ns;
    Nanoseconds seen = 0;
    for (const auto& [number, thread] : process.threads) {
        if (!thread.facts.cpu_ns) return false;
        seen += *thread.facts.cpu_ns;
        if (number != 0 && thread.facts.ended_ns >= process.facts.ended_ns)
            seen += std::max(between_snapshots, process.segment->rest);
    }
    return process.facts.exit_code && process.segment->range.is_all() && !process.threads.empty() &&
           whole - seen > std::max(notable_cpu, whole / 10);
}

void count_processes(const Query& query, Counts& counts) {
    const Run& run = query.run();
    const Overview& overview = query.analysis.overview;
    const bool is_over = overview.status != Status::running;
    for (const Process& process : run.processes) {
        if (!query.ranks.empty() && !query.includes(process)) continue;
        for (const format::Loss& loss : process.facts.losses) counts.add(loss);
        // PyTorch's launcher takes seconds to import, and does none of the job's work.
        if (!process.rank && !process.facts.name.starts_with("torch") &&
            process.facts.user_ns > std::max(notable_cpu, overview.wall / 10))
            counts[Loss::busy_without_rank]++;
        if (overview.status == Status::finished && process.facts.ended_ns == model::never && process.rank &&
            process.segment->has_ended && role_name(overview, process) != std::string_view("helper"))
            counts[Loss::left_running]++;
        if (run.coverage.has_scheduling && has_unseen_threads(process)) counts[Loss::unseen_threads]++;
        // No table reads them all.
        const bool is_checked = !query.may_estimate || query.analysis.profile().keeps(process);
        for (const auto& [number, thread] : process.threads)
            for (const model::StoredBlock& block : is_checked ? thread.spans : std::span<const model::StoredBlock>())
                counts[Loss::damaged_blocks] += block.frame.file->is_whole(block.frame.place) ? 0 : 1;
        if (is_over && !run.has_mpi && !overview.mpi_is_unmeasured && process.has_launchers_rank() &&
            process.now.empty() && may_hide_mpi(process))
            counts[Loss::unseen_mpi]++;
    }
    for (const model::Segment& segment : run.segments)
        for (const format::Loss& loss : segment.losses) counts.add(loss);
    counts[Loss::unseen_ranks] = is_over ? launches_without_ranks(run) : 0;
    counts[Loss::unnamed_locations] = is_over ? run.unnamed_locations : 0;
}

void count_samples(const Query& query, Counts& counts) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    counts[Loss::damaged_blocks] += profile.damaged_blocks;
    std::map<FunctionId, double> by_function;
    uint64_t cut_stacks = 0;
    for (const Process* process : query.processes()) {
        if (query.may_estimate && !profile.keeps(*process)) continue;
        for (const auto& [number, thread] : process->threads) {
            for (const Sample& sample : profile.of(*process, number)) {
                cut_stacks += sample.is_whole ? 0 : 1;
                by_function[profile.paths[sample.path].place.function] += static_cast<double>(sample.weight);
            }
        }
    }
    counts[Loss::cut_stacks] = cut_stacks;
    constexpr double min_nameless = 0.2;
    std::map<uint32_t, double> weights;
    std::map<uint32_t, double> nameless;
    double all = 0;
    for (const auto& [function, weight] : by_function) {
        all += weight;
        weights[code.functions[function].binary] += weight;
        if (is_nameless(code, function)) nameless[code.functions[function].binary] += weight;
    }
    for (const auto& [binary, weight] : nameless)
        if (binary != 0 && weight >= min_nameless * all) counts.without_names.insert(binary);
    std::set<uint32_t>& without_lines = counts.without_lines;
    // What Python's exit calls is not the program's to change.
    for (const format::Site& site : code.sites)
        if (code.importing == 0 || (site.role != schema::Role::shut_down && site.role != schema::Role::local))
            without_lines.insert(code.locations[site.location].binary);
    if (!query.run().has_mpi && !weights.empty()) without_lines.insert(key_of_most(weights));
    for (const model::Location& location : code.locations)
        if (location.places.front().line != 0) without_lines.erase(location.binary);
    std::erase_if(without_lines, [&](uint32_t binary) {
        const format::Binary& file = code.binaries[binary];
        return binary == 0 || file.kind == schema::CodeKind::python || schema::is_installed_package(file.path);
    });
    if (query.run().unnamed_locations == 0 && query.run().coverage.has_binaries)
        counts[Loss::source_lines] = without_lines.size();
}

// The most frequent first.
std::string format_programs(const std::map<std::string, uint64_t>& counts, size_t max_named, bool with_counts) {
    const auto programs = most_first(counts);
    std::string text;
    for (const auto& [name, count] : std::span(programs).first(std::min(programs.size(), max_named)))
        text += (text.empty() ? "" : ", ") + name + (with_counts ? fmt::format(" ({})", count) : "");
    return programs.size() > max_named ? fmt::format("{} and {} more", text, programs.size() - max_named) : text;
}

Row loss_row(const Run& run, const Counts& counts, Loss loss, int write_error) {
    const schema::LossDescription& known = describe(loss);
    std::string what = what_of(loss, write_error);
    std::string why = known.why;
    std::string remedy = known.remedy;
    if (const auto found = counts.programs.find(loss); found != counts.programs.end()) {
        what += ": " + format_programs(found->second, 3, false);
        if (found->second.size() > 1) why += " They were " + format_programs(found->second, 30, true) + '.';
    }
    // The usual reasons and remedies are of parscope's own measuring.
    const bool is_of_partners =
        loss == Loss::unmatched_messages || loss == Loss::unmatched_collectives || loss == Loss::unsplit_calls;
    if (run.job.imported && (is_of_partners || loss == Loss::missing_ranks)) {
        why = is_of_partners ? "The recording does not name the partners, or lacks their side."
                             : "The recording has nothing of them.";
        remedy = describe(Loss::not_recorded).remedy;
    }
    return {what, integer(counts[loss]), why, remedy, std::string(known.name)};
}

void add_import_losses(Table& result, const Run& run, const format::Import& source) {
    const auto add = [&](Loss loss, const std::string& what, const Value& count, const std::string& why) {
        result.rows.push_back({what, count, why, describe(loss).remedy, std::string(describe(loss).name)});
    };
    if (!source.unsized_functions.empty())
        add(Loss::unsized_functions, describe(Loss::unsized_functions).what, integer(source.unsized_functions.size()),
            fmt::format("The recording has none for {}.", fmt::join(source.unsized_functions, ", ")));
    for (const format::Omission& omission : source.omissions)
        add(Loss::not_imported, omission.what, integer(omission.count), omission.why);
    const model::Coverage& coverage = run.coverage;
    std::string absent;
    for (const auto& [is_there, what] :
         {std::pair(run.has_mpi, "MPI calls"),
          {coverage.has_samples, "samples"},
          {!coverage.has_samples || coverage.callers == schema::Callers::recorded, "stacks"},
          {coverage.has_times, "wall time"},
          {!run.has_mpi || coverage.has_mpi_span, "MPI's start and end"},
          {source.has_cpu_times, "CPU times"},
          {coverage.has_nodes, "nodes"},
          {coverage.has_peak_rss, "memory"},
          {coverage.has_files, "files"}})
        if (!is_there) absent.append(absent.empty() ? "" : ", ").append(what);
    add(Loss::not_recorded, absent, null,
        fmt::format("The run was imported from {}, which leaves out: {}.", format_source(run), absent));
}

void add_left_off(Table& result, const Run& run) {
    const schema::LossDescription& loss = describe(Loss::left_off);
    for (const schema::ProbeDescription& probe : schema::probes)
        if (is_among(probe.probe, run.job.without))
            result.rows.push_back({fmt::format("{} (--without {})", probe.measures, probe.name), integer(1), loss.why,
                                   loss.remedy, fmt::format("{}:{}", loss.name, probe.name)});
}

constexpr std::string_view stepped_down_prefix = "stepped_down_";

bool has_shown_damage(const Process& process) {
    for (const auto& [number, thread] : process.threads)
        for (const auto* blocks : {&thread.events, &thread.samples, &thread.spans})
            for (const model::StoredBlock& block : *blocks)
                if (block.frame.file->has_shown_damage()) return true;
    return false;
}

}  // namespace

bool has_met_damage(const Run& run) { return std::ranges::any_of(run.processes, has_shown_damage); }

std::string gaps_in(const Analysis& analysis) {
    const Run& run = analysis.run;
    const int write_error = format::write_error_in(run.path);
    Counts stored;
    for (const model::Segment& segment : run.segments)
        for (const format::Loss& loss : segment.losses) stored.add(loss);
    Counts counts;
    for (const Loss loss : {Loss::not_stored, Loss::processes_not_stored, Loss::processes_without_memory})
        counts[loss] = stored[loss];
    count_gaps(analysis, write_error, counts);
    counts[Loss::damaged_blocks] = has_met_damage(run) ? 1 : 0;
    // They may be yet to start, and a recording says for itself what it has.
    if (analysis.overview.status == Status::running || run.job.imported) counts[Loss::missing_ranks] = 0;
    std::vector<std::string> gaps;
    for (const schema::LossDescription& known : schema::losses)
        if (const auto count = static_cast<int64_t>(counts[known.loss]); count != 0)
            gaps.push_back(with_count(what_of(known.loss, write_error), known.loss, count));
    return fmt::format("{}", fmt::join(gaps, "; "));
}

namespace {

// With the usual remedies, which take no time to find.
Table counted_losses(const Query& query, Counts& counts) {
    count_processes(query, counts);
    const int write_error = format::write_error_in(query.run().path);
    count_gaps(query.analysis, write_error, counts);
    count_samples(query, counts);
    counts[Loss::mpe_states_not_guessed] += Hierarchy(query.run()).has_guessed_wrong() ? 1 : 0;
    counts += query.analysis.waiting().losses;
    counts[Loss::unread_events] = query.analysis.waiting().unread_events;
    Table result{
        .columns = {{"what"}, count_column("count"), prose_column("why"), prose_column("remedy"), hidden({"name"})}};
    add_left_off(result, query.run());
    for (const schema::LossDescription& known : schema::losses)
        if (counts[known.loss] != 0) result.rows.push_back(loss_row(query.run(), counts, known.loss, write_error));
    std::ranges::move(gpu_losses(query), std::back_inserter(result.rows));
    for (const auto& [name, count] : counts.unknown)
        result.rows.push_back(
            {name, integer(count), "A newer parscope recorded this.", "Read the run with that version.", name});
    if (query.run().job.imported) add_import_losses(result, query.run(), *query.run().job.imported);
    if (query.may_estimate && !query.analysis.profile().is_whole)
        result.note = "Samples and spans were checked on only some ranks.";
    if (result.rows.empty()) result.note = "Nothing was lost.";
    return result;
}

}  // namespace

Table losses(const Query& query) {
    Counts counts;
    Table result = counted_losses(query, counts);
    counts.without_lines.merge(counts.without_names);
    for (Row& row : result.rows)
        if (table::text_in(row[result.position("name")]) == describe(Loss::source_lines).name)
            row[result.position("remedy")] = remedy_for_lines(query.run().code, counts.without_lines);
    return result;
}

std::string stepped_down_probes(const Run& run) {
    std::set<std::string> probes;
    for (const Process& process : run.processes)
        for (const format::Loss& loss : process.facts.losses)
            if (loss.name.starts_with(stepped_down_prefix) && process.rank)
                probes.insert(loss.name.substr(stepped_down_prefix.size()));
    return fmt::format("{}", fmt::join(probes, ", "));
}

std::vector<std::string> notable_losses(const Query& query) {
    Counts counts;
    const table::Rows rows(counted_losses(query, counts));
    std::vector<std::string> notable;
    for (size_t i = 0; i < rows.size(); i++) {
        const std::optional<Loss> loss = schema::loss_named(rows.text("name", i));
        if (loss == Loss::cut_stacks || loss == Loss::folded_stacks || loss == Loss::trace_stall_ns ||
            loss == Loss::brief_spans || loss == Loss::unread_events ||
            rows.text("name", i).starts_with(stepped_down_prefix))
            continue;
        const std::string what = rows.text("what", i);
        const char* const names = counts.without_names.empty() ? "" : " and many function names (see --table losses)";
        notable.push_back(loss == Loss::source_lines
                              ? what + " (no debug information)" + names
                              : with_count(what, loss, static_cast<int64_t>(rows.number("count", i))));
    }
    return notable;
}

constexpr table::TableMeaning about_losses{
    .rows =
        "A row for each kind of thing that went unmeasured, the most important first. The summary lists the top ones "
        "under \"Not measured\".",
    .columns = {
        {"what", "text", "What is missing."},
        {"count", "count",
         "How many are missing, or how often it happened. It is null for what an imported recording never had."},
        {"why", "text", "Why it is missing."},
        {"remedy", "text", "What to do about it."},
        {"name", "text", "The loss's name, for programs. The reference of losses lists them all."}}};

const DeclaredTable losses_table({.name = "losses",
                                  .description = "What was not measured, why, and what to do about it",
                                  .about = about_losses,
                                  .make = losses,
                                  .basis = Basis::waiting,
                                  .on_page = {Page::main},
                                  .gauges = {"name", "count"}});

}  // namespace parscope::analysis::tables
