// Everything that can go unmeasured, why, and what to do about it.
#include "analysis/overview/losses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <set>

#include "analysis/columns.hpp"
#include "analysis/gpu/devices.hpp"
#include "analysis/imported.hpp"
#include "analysis/overview/missed.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/regions/hierarchy.hpp"

namespace parscope::analysis::tables {
namespace {

// Most important first.
constexpr Explanation explanations[] = {
    {"write_error", "what could not be written", "A collector could not write into the run.",
     "Check the space and quota of the run's file system, and `ulimit -f`."},
    {"nothing", "all processes", "No process reached a collector.", "Run `parscope doctor` where the job runs."},
    {"unknown_mpi", "MPI calls under an unknown MPI",
     "The library has none of the ABIs that parscope knows, so these processes' MPI calls were passed through.",
     "Use Open MPI, an MPICH derivative, or the MPI 5 standard ABI."},
    {"mpi_not_counted", "some MPI calls",
     "A process used a second MPI library, or a library's tables of addresses could not be changed.",
     "Their time is in the table `functions`."},
    {"system_calls_filtered", "the rest of some processes",
     "They installed a seccomp filter that forbids the system calls that measuring needs.",
     "Run the program without its sandbox."},
    {"under_valgrind", "processes that ran under valgrind",
     "Their times would be valgrind's, and it would take parscope's work for errors of the program's.",
     "Measure the program without valgrind."},
    {"memory_given_back", "some measurements near a limit on memory",
     "A process needed the address space or the mappings that measuring would have taken.",
     "Raise `ulimit -v`, or the program's own limit."},
    {"unseen_mpi", "MPI calls, if there were any",
     "These processes were started by a launcher, and none was seen to start MPI.",
     "If the program uses MPI, link that as a shared library."},
    {"missing_ranks", "ranks",
     "They did not reach a collector: parscope or the run folder is not on their node, the launcher dropped the "
     "environment or replaced LD_PRELOAD, or they have not started yet.",
     "Install parscope and put the run on a shared file system, and start it inside the launcher: srun parscope run "
     "./app."},
    {"unseen_ranks", "the ranks that a launcher started",
     "None reached a collector: the launcher dropped the environment or replaced LD_PRELOAD, or parscope or the run "
     "folder is not on their nodes.",
     "Start parscope directly before the launcher, or inside it: srun parscope run ./app."},
    {"damaged_files", "the ends of damaged files",
     "A node's file is damaged, cut or gone, and was read as far as it is whole.", "Copy the run again."},
    {"damaged_blocks", "damaged blocks of events or samples", "Their checksums are wrong.", "Copy the run again."},
    {"silent_nodes", "the ends of nodes' records",
     "Their collectors were killed or stopped, or could not write, or their files are cut.",
     "Check the space and quota of the run's file system."},
    {"job_end", "the job's end",
     "parscope was killed before the job ended, or could not write, or the file `job` is cut.",
     "The tables `processes` and `now` show how the ranks ended."},
    {"busy_without_rank", "busy processes that are no ranks",
     "Tables are of ranks, and these steps of the job ran outside its launcher.",
     "The table `processes` has their times. For their functions, measure them alone."},
    {"missed_others", "further programs", "A process started more that cannot be measured than it can name.",
     "See the other rows."},
    {"left_running", "processes after the command's end", "They were still running when the command returned.",
     "Have the script `wait` for them."},
    {"processes_without_memory", "processes",
     "They could not make shared memory: a limit on file size or address space is too low.",
     "Raise `ulimit -f` and `ulimit -v`."},
    {"not_stored", "events and samples",
     "The run's file system stalled, or had too little room for them. The counts and times of calls are still exact.",
     "Check the space and quota of the run's file system, and `ulimit -f`."},
    {"processes_not_stored", "short processes", "They came and went while the run could not be written.",
     "Check the space and quota of the run's file system."},
    {"counters_full", "calls at further sites", "A process had no room for more counters.",
     "Raise `ulimit -f` and `ulimit -v`, if they are set."},
    {"no_memory", "some measurements", "A process had no memory for them.",
     "Raise `ulimit -f` and `ulimit -v`, or leave more memory free."},
    {"no_mpi", "calls of MPI functions that do not exist",
     "The program called them with no library that has them, and got an error.",
     "None is needed if it was only probing for them."},
    {"events_dropped", "events", "The collector did not keep up. The counts and times of calls are still exact.",
     "Leave it a core, or use --trace, which waits for it."},
    {"trace_stall_ns", "nanoseconds that threads stood still", "With --trace, they waited for the collector.",
     "Leave it a core, or drop --trace."},
    {"unnumbered_messages", "the partners of some messages",
     "A process used more pairs of peer and tag than are numbered.", "Free communicators that are no longer used."},
    {"freed_receives", "receives", "Their requests were freed while active, so nothing told their sender or size.",
     "Complete them with MPI_Wait."},
    {"exchanges_without_status", "the received sizes of MPI_Isendrecv calls",
     "This MPI gives no status for them, so each counts as filling its buffer.", "Use MPI_Irecv and MPI_Isend."},
    {"unread_events", "the waiting in some logged calls",
     "The log is too long to be read at once. Waiting is estimated from the part that was, if any.",
     "Run `parscope analyze`, under mpirun or srun if need be."},
    {"unmatched_messages", "the waiting for some messages",
     "The other side is not in the run: it was not measured, or never came.", "Measure all ranks."},
    {"unmatched_collectives", "the waiting in some collective calls", "Not all their members are in the run.",
     "Measure all ranks."},
    {"messages_before_sent", "the order of some messages",
     "They seem to arrive before they were sent, even on aligned clocks.", "See the table `clocks`."},
    {"unsplit_calls", "waiting against transfer in some calls",
     "They are one-sided synchronisation other than fences, or no such call was logged together with its partners.",
     "For the last kind, raise --budget or use --trace."},
    {"math_not_counted", "calls of BLAS, LAPACK or FFTW",
     "An error handler left them by a jump, a process had more functions and threads than are kept apart, or a "
     "library's table of addresses could not be changed.",
     "Their time is in the table `functions`."},
    {"gpu_records_dropped", "kernels and copies on GPUs",
     "CUPTI had no room for their records or times, or had not delivered them when the process ended.",
     "Leave some device memory free, and synchronise before the end."},
    {"cublas_not_counted", "calls of cuBLAS",
     "Their kernels were reported after 65,536 later calls, or a library's table of addresses could not be changed.",
     "Their time is in the table `kernels`."},
    {"openmp_not_measured", "some parallel regions",
     "Another OMPT tool has the runtime, or OMP_TOOL is disabled, or they were nested more than 16 deep, or a process "
     "had more regions and threads than are kept apart.",
     "Run without the other tool."},
    {"stdio_not_seen", "files written and read through stdio", "This C library does not let its streams be measured.",
     "Their bytes are in the row (unseen) of the table `files`."},
    {"requests_not_followed", "asynchronous file requests", "Too many were under way at once.",
     "Wait for some before submitting more."},
    {"counters_not_started", "counters of some threads",
     "The kernel refused them on those nodes, or they do not fit together.", "Run `parscope doctor` there."},
    {"unseen_threads", "samples of threads that parscope did not see start",
     "These processes used CPU time in threads that libc or a direct system call started, as for a timer or for AIO.",
     "The table `processes` has their time."},
    {"threads_not_sampled", "samples of some threads",
     "No timer could be set for them, or for a time they blocked its signal or had too small a signal stack.",
     "See the table `threads`."},
    {"allocations_not_followed", "blocks of memory, or names of arrays",
     "There was no memory to follow them, or a process gave more than 4,096 different names.",
     "Give arrays of one kind one name, or do without --heap."},
    {"samples_dropped", "samples", "The collector did not keep up.", "Lower --rate."},
    {"mpe_states_not_guessed", "some of MPE's states, on ranks that did not describe them",
     "Such a rank takes two events with neighbouring numbers for a state, which was wrong here.",
     "Describe the states and events on every rank."},
    {"brief_spans", "brief file calls, regions and kernels, on the timeline only",
     "The log keeps the longer ones. The tables count all.", "Raise --budget, or use --trace."},
    {"unbalanced_regions", "regions that do not balance",
     "The program ended a region that it had not begun, or left one open.", "The table `findings` names the places."},
    {"regions_not_timed", "some annotations",
     "There were too many different regions, marks, parameters or blocks, or an argument was out of range. Further "
     "regions are under `(other regions)`.",
     "Keep counters out of names, and number blocks from 0 in C and from 1 in Fortran."},
    {"cut_stacks", "the outer callers of some samples",
     "Their stacks were too deep, or passed through code without unwind tables.", "They are under `(cut stack)`."},
    {"unreadable_binaries", "the names in some binaries",
     "They were deleted or rebuilt before the collector opened them.", "Leave binaries in place while the job starts."},
    {"unnamed_locations", "the names of some addresses", "The collector ended before it had looked them up.",
     "Start parscope around the launcher, where it can wait for that."},
    {"source_lines", "source lines",
     "These binaries that call MPI, or that hold most samples, have no debug information.",
     "Compile with -g, which does not slow the program."},
};

using Counts = std::map<std::string, uint64_t, std::less<>>;

// A collector that a scheduler kills after the last rank has left loses nothing.
uint64_t silent_nodes(const Run& run, bool is_over) {
    constexpr Nanoseconds between_stores = 2'500'000'000;
    std::set<const model::Segment*> silent;
    const auto is_silent = [&](const model::Segment& segment, Nanoseconds after) {
        return !segment.has_ended && run.read_at - segment.last_snapshot > after;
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
    for (const model::World& world : run.worlds) counts["missing_ranks"] += world.missing_ranks();
    counts["write_error"] = write_error != 0 ? 1 : 0;
    counts["damaged_files"] = run.damaged_files;
    counts["silent_nodes"] = silent_nodes(run, is_over);
    counts["job_end"] = is_over && !run.end && (run.job.is_around || run.job.imported) ? 1 : 0;
    const bool has_cause = std::ranges::any_of(counts, [](const auto& count) { return count.second != 0; });
    counts["nothing"] = is_over && run.processes.empty() && !has_cause ? 1 : 0;
}

std::string what_of(const Explanation& known, int write_error) {
    return known.name == "write_error" ? fmt::format("{} ({})", known.what, strerror(write_error)) : known.what;
}

constexpr Nanoseconds notable_cpu = 150'000'000;

// The CPU time of a thread that the process's end cut short is as old as the last reading.
bool has_unseen_threads(const Process& process) {
    constexpr Nanoseconds between_readings = 2'500'000'000;
    const Nanoseconds whole = process.facts.user_ns + process.facts.system_ns;
    Nanoseconds seen = 0;
    for (const auto& [number, thread] : process.threads) {
        if (!thread.facts.cpu_ns) return false;
        seen += *thread.facts.cpu_ns +
                (number != 0 && thread.facts.ended_ns >= process.facts.ended_ns ? between_readings : 0);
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
        for (const format::Loss& loss : process.facts.losses) counts[loss.name] += loss.count;
        if (!process.rank && process.facts.user_ns > std::max(notable_cpu, overview.wall / 10))
            counts["busy_without_rank"]++;
        if (overview.status == Status::finished && process.facts.ended_ns == model::never && process.rank &&
            process.segment->has_ended)
            counts["left_running"]++;
        if (!run.job.imported && has_unseen_threads(process)) counts["unseen_threads"]++;
        // No table reads them all.
        const bool is_checked = !query.may_estimate || query.analysis.profile().keeps(process);
        for (const auto& [number, thread] : process.threads)
            for (const model::StoredBlock& block : is_checked ? thread.spans : std::span<const model::StoredBlock>())
                counts["damaged_blocks"] += block.frame.file->is_whole(block.frame.place) ? 0 : 1;
        if (is_over && !run.has_mpi && !overview.mpi_is_unmeasured && process.is_rank && process.facts.launcher_rank &&
            process.now.empty())
            counts["unseen_mpi"]++;
    }
    for (const model::Segment& segment : run.segments)
        for (const format::Loss& loss : segment.losses) counts[loss.name] += loss.count;
    counts["unseen_ranks"] = is_over ? launches_without_ranks(run) : 0;
    counts["unnamed_locations"] = is_over ? run.unnamed_locations : 0;
}

void count_samples(const Query& query, Counts& counts) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    counts["damaged_blocks"] += profile.damaged_blocks;
    std::map<uint32_t, int64_t> weights;
    uint64_t cut_stacks = 0;
    for (const Process* process : query.processes()) {
        if (query.may_estimate && !profile.keeps(*process)) continue;
        for (const auto& [number, thread] : process->threads) {
            for (const Sample& sample : profile.of(*process, number)) {
                cut_stacks += sample.is_whole ? 0 : 1;
                weights[code.functions[profile.paths[sample.path].place.function].binary] += sample.weight;
            }
        }
    }
    counts["cut_stacks"] = cut_stacks;
    std::set<uint32_t> without_lines;
    for (const format::Site& site : code.sites) without_lines.insert(code.locations[site.location].binary);
    if (!query.run().has_mpi && !weights.empty())
        without_lines.insert(
            std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first);
    for (const model::Location& location : code.locations)
        if (location.places.front().line != 0) without_lines.erase(location.binary);
    without_lines.erase(0);
    if (query.run().unnamed_locations == 0 && !query.run().job.imported) counts["source_lines"] = without_lines.size();
}

// The reasons and remedies above are of parscope's own measuring.
void explain_imported(const Run& run, Table& result) {
    for (Row& row : result.rows) {
        const std::string name = table::text_in(row.back());
        if (name.starts_with("unmatched") || name == "unsplit_calls" || name == "missing_ranks") {
            row[2] = name == "missing_ranks" ? "The recording has nothing of them."
                                             : "The recording does not name the partners, or lacks their side.";
            row[3] = "Measure with parscope.";
        }
    }
    for (const Lack& lack : lacks_of(run))
        result.rows.push_back({lack.what, integer_or_null(lack.count), lack.why, "Measure with parscope.", lack.name});
}

bool has_shown_damage(const Process& process) {
    for (const auto& [number, thread] : process.threads)
        for (const auto* blocks : {&thread.events, &thread.samples, &thread.spans})
            for (const model::StoredBlock& block : *blocks)
                if (block.frame.file->has_shown_damage()) return true;
    return false;
}

}  // namespace

std::string gaps_in(const Analysis& analysis) {
    const Run& run = analysis.run;
    const int write_error = format::write_error_in(run.path);
    Counts counts;
    for (const model::Segment& segment : run.segments)
        for (const format::Loss& loss : segment.losses)
            if (loss.name.ends_with("not_stored") || loss.name == "processes_without_memory")
                counts[loss.name] += loss.count;
    count_gaps(analysis, write_error, counts);
    counts["damaged_blocks"] = std::ranges::any_of(run.processes, has_shown_damage) ? 1 : 0;
    // They may be yet to start, and a recording says for itself what it has.
    if (analysis.overview.status == Status::running || run.job.imported) counts.erase("missing_ranks");
    std::vector<std::string> gaps;
    for (const Explanation& known : explanations)
        if (const auto counted = counts.find(known.name); counted != counts.end() && counted->second != 0)
            gaps.push_back(what_of(known, write_error) +
                           (counted->second > 1 || known.name == "missing_ranks"
                                ? fmt::format(" ({})", table::with_commas(static_cast<int64_t>(counted->second)))
                                : ""));
    return fmt::format("{}", fmt::join(gaps, "; "));
}

Table losses(const Query& query) {
    Counts counts;
    count_processes(query, counts);
    const int write_error = format::write_error_in(query.run().path);
    count_gaps(query.analysis, write_error, counts);
    count_samples(query, counts);
    counts["mpe_states_not_guessed"] += Hierarchy(query.run()).has_guessed_wrong() ? 1 : 0;
    for (const auto& known : schema::losses)
        if (const uint64_t n = query.analysis.waiting().losses[known.loss]) counts[std::string(known.name)] += n;
    counts["unread_events"] = query.analysis.waiting().unread_events;
    Table result{
        .columns = {{"what"}, count_column("count"), prose_column("why"), prose_column("remedy"), hidden({"name"})}};
    for (const Explanation& known : explanations) {
        if (known.name == "missed_others")
            std::ranges::move(take_missed_programs(counts), std::back_inserter(result.rows));
        const auto counted = counts.extract(std::string(known.name));
        if (counted && counted.mapped() != 0)
            result.rows.push_back(
                {what_of(known, write_error), integer(counted.mapped()), known.why, known.remedy, counted.key()});
    }
    std::ranges::move(gpu_losses(query), std::back_inserter(result.rows));
    for (const auto& [name, count] : counts)
        result.rows.push_back(
            {name, integer(count), "A later parscope recorded this.", "Read the run with that one.", name});
    if (query.run().job.imported) explain_imported(query.run(), result);
    if (query.may_estimate && !query.analysis.profile().is_whole)
        result.note = "Samples and spans were checked on only some ranks.";
    if (result.rows.empty()) result.note = "Nothing was lost.";
    return result;
}

const DeclaredTable losses_table({.name = "losses",
                                  .description = "What was not measured, why, and what to do about it",
                                  .make = losses,
                                  .on_page = {Page::main},
                                  .gauges = {"name", "count"}});

}  // namespace parscope::analysis::tables
