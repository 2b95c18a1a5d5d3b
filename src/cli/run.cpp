// `parscope run` and `parscope prolog`, and the commands that the processes of a job start.
#include <fmt/core.h>

#include <thread>

#include "analysis/named.hpp"
#include "cli/allocator.hpp"
#include "cli/loading.hpp"
#include "cli/options.hpp"
#include "cli/view.hpp"
#include "error/error.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/settings.hpp"
#include "record/collector/collector.hpp"
#include "record/launch/counters.hpp"
#include "record/launch/launch.hpp"
#include "record/launch/parent.hpp"
#include "record/launch/program.hpp"
#include "record/launch/run_folder.hpp"
#include "record/launch/sidecar.hpp"
#include "record/launch/stalls.hpp"
#include "report/text/stored_summary.hpp"
#include "schema/probes.hpp"

namespace parscope::cli {
namespace {

constexpr uint64_t highest_rate = 20'000;

// An `end` that the run has not recorded is shown, but later readers would not know of it.
void print_summary(model::Run& run, const model::RunFiles& files, const std::optional<format::JobEnd>& end,
                   table::Style style) {
    keep_freed_memory();
    const bool is_as_recorded = !end || run.end;
    if (!is_as_recorded) run.end = end;
    const analysis::Analysis analysis(run);
    const text::Summary summary = text::summary_of({analysis});
    fputs(("\n" + fitted(summary.screen, run.path, style)).c_str(), stderr);
    if (is_as_recorded) store_summary(analysis, files, summary);
}

bool nodes_have_ended(const model::Run& run) {
    constexpr Nanoseconds silent = 2'500'000'000;
    return std::ranges::all_of(run.segments, [&](const model::Segment& segment) {
        return segment.has_ended || run.silence_of(segment) > silent;
    });
}

bool has_ended(const model::Process& process) { return process.facts.ended_ns != model::never; }

// Without MPI one rank may end before another has begun. But not all need be measured, so they get only a moment.
bool ranks_have_ended(const model::Run& run) {
    constexpr Nanoseconds moment = 1'500'000'000;
    int launched = 0;
    Nanoseconds last_end = 0;
    for (const model::Process& process : run.processes) {
        if (!process.facts.is_launched) continue;
        if (!has_ended(process)) return false;
        launched++;
        last_end = std::max(last_end, process.facts.ended_ns);
    }
    return !run.processes.empty() &&
           (run.has_mpi || launched >= channel::launcher_size() || run.read_at > last_end + moment);
}

// If a rank has failed. The summary cannot wait until the launcher has killed the rest, since it then stops passing on
// output.
std::optional<format::JobEnd> end_by_failure(const model::Run& run) {
    format::JobEnd end;
    for (const model::Process& process : run.processes) {
        end.wall_ns = std::max(end.wall_ns, process.last_seen());
        if (process.facts.is_launched && has_ended(process) && end.exit_code == 0)
            end.exit_code = process.facts.exit_code.value_or(128 + process.facts.signal);
    }
    return end.exit_code != 0 ? std::optional(end) : std::nullopt;
}

// There is no use in waiting for a collector that cannot write.
model::Run load_at_end(const format::Path& path, model::RunFiles& files,
                       const std::function<bool(const model::Run&)>& is_complete) {
    return format::write_error_in(path) != 0 ? model::load_run(path) : load_when(path, is_complete, &files);
}

// Room may have come back since the collector last tried to write, which it does every second or two.
void await_next_write(const format::Path& path) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (format::write_error_in(path) != 0 && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(50ms);
}

void require_own_use(bool is_so) {
    if (!is_so) throw Error("this command is for parscope's own use");
}

// What is measured, and how closely.
struct MeasuringOptions {
    bool is_trace = false;
    bool follows_heap = false;
    std::optional<std::string> budget, rate, counters, sample_on;
    Words without;

    void add_to(Options& options) {
        options.flag("--trace", is_trace, "Log every MPI call, however many");
        options.details(
            "File calls and regions are all logged too, and no probe steps down. The overhead is higher, and the run "
            "grows by a few bytes a call.");
        options.value(
            "--budget", "EVENTS", budget,
            fmt::format("Thin each rank's log after this many events; by default {}", channel::default_budget));
        options.details(
            "The number is of MPI events, and other events get a quarter as many. It takes at least 1,000. With more "
            "than 8 "
            "ranks the default falls, to 25,000 from 128 ranks on. Counts and times stay exact, and wait states become "
            "estimates.");
        options.value("--rate", "HZ", rate, "The sampling rate, or 0 for no samples; by default it falls from 1000");
        options.details(
            "It is in samples for each second of a thread's CPU time, up to 20,000. By default a thread gets 1,000 for "
            "its "
            "first 0.13 s, 250 until 5 s, 100 until 160 s, and then 16,000 ÷ its age in seconds.");
        options.value("--counters", "NAME,...", counters, "Read these hardware or software counters");
        options.details(
            "It takes up to 32, for the table `counters`. `parscope doctor`, "
            "`papi_avail` and `papi_native_avail` list the names. Cycles, instructions and the kernel's common "
            "`perf::` events need no PAPI. Counters are never multiplexed, so one that does not fit beside those "
            "before it is left out.");
        options.value("--sample-on", "NAME", sample_on, "Sample on this counter instead of time");
        options.details(
            "It must be a single event. The tables of samples then have `self_events` and `total_events` in place of "
            "times.");
        options.flag("--heap", follows_heap, "Follow every allocation, not only the large ones");
        options.details(
            "By default only blocks of 64 KiB or more are followed. Each one that is followed adds some tens of "
            "nanoseconds of overhead.");
        options.values("--without", "PROBE,...", without, "Leave these probes off, to lower the overhead");
        options.details(
            "Their columns are then null and their tables empty. Their time counts as "
            "computation or as blocked, but without `mpi` the summary does not divide the time, and ranks get their "
            "numbers from the launcher. `sampler` is the same as `--rate 0`. `regions` also leaves off reports of "
            "progress and all libraries' regions. Without `heap` the resident size is still read.");
        std::vector<Choice> probes;
        for (const schema::ProbeDescription& probe : schema::probes)
            probes.push_back({probe.name, fmt::format("Do not measure {}", probe.measures)});
        options.choices(probes);
    }

    void leave_off(launch::Request& request) const {
        using schema::Probe;
        for (const std::string& list : without) {
            if (list_in(list).empty()) throw Error("--without needs a probe", "For example: --without math,io");
            for (const std::string& name : list_in(list))
                if (!is_among(analysis::named<schema::ProbeDescription>("probe", name, schema::probes).probe,
                              request.without))
                    request.without.push_back(name);
        }
        if (is_among(Probe::heap, request.without) && follows_heap)
            throw Error("--without heap follows no allocation, so it takes no --heap");
        if (!is_among(Probe::sampler, request.without)) return;
        if (request.rate > 0U || sample_on)
            throw Error(
                fmt::format("--without sampler takes no samples, and so no {}", sample_on ? "--sample-on" : "--rate"));
        request.rate = 0;
    }

    void fill(launch::Request& request) const {
        if (is_trace && budget) throw Error("--trace keeps every event, so it takes no --budget");
        if (is_trace) request.budget = 0;
        if (budget) request.budget = whole_number("--budget", *budget, 1000, uint64_t{1} << 40);
        if (rate) request.rate = whole_number("--rate", *rate, 0, highest_rate);
        if (request.rate == 0U && sample_on) throw Error("--rate 0 turns sampling off, so it takes no --sample-on");
        request.counters = list_in(counters.value_or(""));
        request.sample_on = sample_on.value_or("");
        request.follows_heap = follows_heap;
        leave_off(request);
        if (counters) launch::require_counters(request.counters);
        if (sample_on) launch::require_counters({*sample_on});
    }
};

[[noreturn]] void measure_and_summarise(launch::Request request) {
    const auto summarise_run = [style = table::Style::of(STDERR_FILENO)](const format::Path& path,
                                                                         const format::JobEnd& end) {
        model::RunFiles files(path);
        model::Run run = load_at_end(path, files, nodes_have_ended);
        print_summary(run, files, end, style);
    };
    if (!request.is_quiet) request.after_end = summarise_run;
    const launch::Outcome outcome = launch::measure(request);
    if (request.before_start && !outcome.has_stalled) finish_pages(outcome.run);
    launch::end_like(outcome.end);
}

}  // namespace

int run(const Words& words) {
    Options options("parscope [run] [OPTIONS] [--] COMMAND...",
                    "Measures a command, around its launcher or inside it.");
    options.details(
        "The program is not rebuilt, and its input, output, signals and exit status pass through. When it ends, a "
        "summary of one screen goes to standard error. A missing program gives the exit status 127, and one that "
        "cannot be executed 126.");
    launch::Request request;
    bool runs_anyway = false;
    std::optional<std::string> output, progress_file, progress_match, progress_total;
    options.value("-o,--output", "RUN", output, "The run's folder; by default PROGRAM.parscope");
    options.details(
        "A run is never overwritten. By default the next ones are `PROGRAM.2.parscope` and so on, and a Python or "
        "Julia program goes by its script or module. A name that is given and taken is refused, but a job that Slurm "
        "or Grid Engine has restarted takes the next.");
    options.flag("-q,--quiet", request.is_quiet, "Print no summary");
    options.details("`parscope report` prints it later. The warning about the time limit is left out too.");
    options.flag("--anyway", runs_anyway, "If the command cannot be measured, say why and run it unmeasured");
    options.details(
        "Without it, a static, setuid or 32-bit program, or a run that cannot be made, is refused. Inside a launcher "
        "no rank is refused in any case, since the others would wait for it.");
    MeasuringOptions measuring;
    measuring.add_to(options);
    options.value("--progress-file", "FILE", progress_file, "Read the job's progress from this log");
    options.details(
        "The log need not exist yet, and rank 0's node must see it. What it held before the job began is ignored. It "
        "is read at least once a second.");
    options.value("--progress-match", "REGEX", progress_match,
                  "Match that log's lines of progress; the first group is how much is done");
    options.details(
        "The syntax is Perl's (PCRE2). A second group is the total. With the empty group `()`, the lines that match "
        "are counted. Numbers may be written as `1,200` or `1.5D+03`. The first 2,000 bytes of each line are matched.");
    options.value("--progress-total", "N", progress_total,
                  "How much there is to do in all; without a log, how many time steps");
    options.details(
        "It takes the place of a second group. With it, the table `progress` estimates when the job will end.");
    PageOptions pages;
    pages.add_to(options);
    const std::optional<Words> command = options.parse_before_command(words);
    if (!command) return 0;
    if (command->empty()) throw Error("there is no command to measure", "For example: parscope mpirun -np 2 ./app");

    request.command = *command;
    request.output = output.value_or("");
    request.progress_file = progress_file.value_or("");
    request.progress_match = progress_match.value_or("");
    // The other ranks may have started, and would wait for this one for ever.
    runs_anyway |= channel::launcher_rank() >= 0 && channel::launcher_size() != 1;
    // Nothing is thrown once the command has started.
    try {
        if (progress_total) request.progress_total = positive_number("--progress-total", *progress_total);
        measuring.fill(request);
        arrange_pages(pages, request);
        measure_and_summarise(request);
    } catch (const std::exception& error) {
        if (!runs_anyway && dynamic_cast<const launch::Unmeasurable*>(&error) == nullptr) throw;
        const format::Path program = launch::require_program(command->front(), launch::is_inside_launcher(*command));
        launch::tell_once(fmt::format("parscope: not measuring: {}\n", table::printable(error.what())));
        launch::become(program, *command);
    }
}

int prolog(const Words& words) {
    Options options("parscope prolog FOLDER [OPTIONS]",
                    "For Slurm's TaskProlog: has each batch job measured, as one run in FOLDER.");
    options.details(
        "It prints the variables that Slurm is to set. Nothing is added to the job's output, and if the run cannot be "
        "made the job is not measured.");
    MeasuringOptions measuring;
    measuring.add_to(options);
    const std::optional<Words> folder = options.parse(words);
    if (!folder) return 0;
    if (folder->size() != 1 || folder->front().empty())
        throw Error("prolog takes the folder for the runs", "For example: parscope prolog /scratch/$USER/parscope");
    launch::Request request;
    measuring.fill(request);
    print(launch::prolog(request, folder->front()));
    return 0;
}

int collect(const Words& words) {
    require_own_use(words.size() == 1);
    collector::collect(words.front());
    return 0;
}

int summarise(const Words& words) {
    const bool is_quiet = words.size() == 3;
    require_own_use(words.size() == 2 || is_quiet);
    const format::Path path = words[0];
    const auto rank = static_cast<pid_t>(whole_number("PID", words[1], 1, INT32_MAX));
    launch::await_first_rank(path, rank, is_quiet);
    const bool has_stalled = !launch::finish_in_subprocess(path, [&, style = table::Style::of(STDERR_FILENO)] {
        if (!format::read_job(path)) return launch::tell_removed(path);
        await_next_write(path);
        model::RunFiles files(path);
        model::Run run = load_at_end(
            path, files, [](const model::Run& so_far) { return ranks_have_ended(so_far) || end_by_failure(so_far); });
        launch::tell_if_unwritten(path);
        if (!is_quiet) print_summary(run, files, ranks_have_ended(run) ? std::nullopt : end_by_failure(run), style);
    });
    if (!has_stalled) finish_pages(path);
    return 0;
}

}  // namespace parscope::cli
