#include "store/model/run.hpp"

#include <fmt/core.h>

#include <chrono>

#include "error/error.hpp"
#include "schema/blocking.hpp"
#include "schema/io.hpp"
#include "schema/probes.hpp"
#include "store/format/names.hpp"
#include "store/format/wire.hpp"
#include "store/model/file_times.hpp"
#include "store/model/later_names.hpp"
#include "store/model/segment_reader.hpp"

namespace parscope::model {
namespace {

using format::Path;

std::vector<Path> runs_in(const Path& folder) {
    std::vector<Path> runs;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
         entry.increment(error)) {
        std::error_code unreadable;
        if (!entry->path().filename().string().starts_with('.') && is_regular_file(entry->path() / "job", unreadable))
            runs.push_back(folder / entry->path().filename());
    }
    return runs;
}

[[noreturn]] void refuse(const Path& path) {
    std::vector<std::string> names;
    for (const Path& run : runs_in(path.parent_path())) names.push_back(run);
    std::string nearest = nearest_name(path.string(), names);
    if (nearest.empty()) nearest = nearest_name(path.string() + format::run_extension, names);
    std::error_code error;
    throw Error(exists(path, error) ? fmt::format("{} is not a parscope run", path.string())
                                    : fmt::format("there is no run '{}'", path.string()),
                nearest.empty() ? "A run is the folder that `parscope run` makes."
                                : fmt::format("Did you mean '{}'?", nearest));
}

// How far apart the snapshots in a node's histories must be for those of all nodes to fit. Nothing if they fit anyway.
std::optional<Nanoseconds> period_for(const Run& run, const format::NodeFrames& node, size_t nodes, Range range) {
    constexpr size_t for_all_threads = 1U << 14;
    constexpr size_t min_kept = 64;
    constexpr size_t max_kept = 512;
    const size_t snapshots = std::ranges::count(node.frames, format::FrameKind::update,
                                                [](const format::StoredFrame& frame) { return frame.place.kind; });
    if (snapshots <= min_kept) return std::nullopt;
    // A thread has a frame of events and one of samples in each.
    const size_t threads = nodes * std::max<size_t>(node.frames.size() / snapshots / 2, 1);
    const size_t kept = std::clamp(for_all_threads / threads, min_kept, max_kept);
    if (snapshots <= kept) return std::nullopt;
    const std::optional<std::string> content = node.frames.back().file->content(node.frames.back().place);
    format::Update last;
    if (!content || !format::decode(*content, last)) return std::nullopt;
    const Nanoseconds length = range.within({0, last.wall_ns - run.job.started_ns}).length();
    return Nanoseconds(std::bit_ceil(static_cast<uint64_t>(length) / kept));
}

void read_node(Run& run, const Path& log, size_t nodes, Range range) {
    format::NodeFrames node;
    try {
        node = format::read_node_frames(log);
    } catch (const Error&) {
        // The job file has shown that this version can be read.
        if (access(log.c_str(), R_OK) != 0) throw;
        node.ends_in_damage = true;
    }
    const std::optional<Nanoseconds> period = period_for(run, node, nodes, range);
    std::optional<SegmentReader> reader;
    const bool is_whole = for_each_update(node, [&](const format::Update& update, auto owned) {
        if (update.node && reader) reader->finish();
        if (update.node) reader.emplace(run, update, range, period);
        if (reader) reader->add(update, owned);
    });
    if (reader) reader->finish();
    if (!is_whole) {
        run.damaged_files++;
    } else if (!reader) {
        run.empty_logs++;
    } else {
        run.segments.back().is_cut = !run.segments.back().has_ended && !node.has_tail;
    }
}

// The blocking calls stay, since with the samples they say what a late rank did. The others keep only their numbers.
void drop_counts(Process& process) {
    process.counters.clear();
    if (process.metrics<schema::BlockingCall>().empty()) process.series = decltype(process.series)();
    for (std::unique_ptr<Series>& series : process.series) {
        if (series->is<schema::BlockingCall, schema::BlockingCaller>()) continue;
        auto bare = std::make_unique<Series>();
        bare->stored_type = series->stored_type;
        bare->series_number = series->series_number;
        series = std::move(bare);
    }
}

// A run may have a hundred thousand.
void shrink(Process& process) {
    process.counters.shrink_to_fit();
    for (auto& [number, thread] : process.threads) {
        thread.mpi_history.shrink_to_fit();
        for (auto* blocks : {&thread.events, &thread.samples, &thread.spans}) blocks->shrink_to_fit();
    }
}

// A process that has gone on to another collector after `exec` is in two logs, and the later record replaces the other.
// From another network namespace it cannot tell the first collector so, and is recognised by its id and its parent's.
void drop_moved_processes(Run& run) {
    std::map<std::tuple<size_t, int, int, std::optional<int>>, std::vector<Process*>> alike;
    for (Process& process : run.processes)
        if (const format::Process& facts = process.facts; facts.parent_pid > 1)
            alike[{process.segment->node_number, facts.pid, facts.parent_pid, facts.launcher_rank}].push_back(&process);
    for (const auto& [identity, records] : alike) {
        for (Process* earlier : records) {
            const auto goes_on = [&](const Process* later) {
                const Nanoseconds start = later->facts.started_ns;
                return later->segment != earlier->segment && later->facts.name != earlier->facts.name &&
                       earlier->facts.started_ns < start && start < earlier->last_seen();
            };
            if (!earlier->facts.mpi && std::ranges::any_of(records, goes_on))
                earlier->facts.losses.push_back({format::moved_loss, 1});
        }
    }
    std::erase_if(run.processes, [](const Process& process) {
        return std::ranges::count(process.facts.losses, format::moved_loss, &format::Loss::name) != 0;
    });
}

Coverage coverage_of(const Run& run) {
    const auto counts_files = [](const StoredType& type) {
        return type.form.subject == schema::FileTraffic::stored_as;
    };
    if (!run.job.imported)
        return {.has_all_mpi = !is_among(schema::Probe::mpi, run.job.without),
                .has_files = std::ranges::any_of(run.record_types, counts_files)};
    const format::Import& source = *run.job.imported;
    return {.has_date = false,
            .has_overhead = false,
            .has_times = source.has_times,
            .has_history = source.has_history,
            .has_cpu_times = source.has_cpu_times && run.range.is_all(),
            .has_peak_rss = source.has_peak_rss,
            .has_mpi_span = source.has_mpi_span,
            .has_all_mpi = false,
            .has_samples = has_samples(run),
            .has_binaries = false,
            .has_scheduling = false,
            .has_nodes = std::ranges::none_of(run.nodes, [](const auto& name) { return name.starts_with("(unknown"); }),
            .has_files = false,
            .callers = source.callers,
            .one_sample = source.one_sample,
            .unsized_functions = source.unsized_functions};
}

Run load(const Path& path, Range range, bool keeps_counts) {
    std::optional<format::JobFile> file = format::read_job(path);
    if (!file) refuse(path);
    if (const auto& source = file->job.imported; source && !source->has_history && !range.is_all())
        throw Error(fmt::format("{} was imported from {}, which does not say when its counts were made", path.string(),
                                source->format),
                    "Leave out --from and --to.");
    Run run;
    run.path = path;
    run.job = std::move(file->job);
    run.end = file->end;
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    run.read_at = Nanoseconds(now.count()) - run.job.started_ns;
    const std::vector<Path> logs = format::node_logs(path);
    for (const Path& log : logs) {
        const ptrdiff_t known = std::ssize(run.processes);
        read_node(run, log, logs.size(), range);
        for (auto process = run.processes.begin() + known; process != run.processes.end(); ++process) {
            if (!keeps_counts) drop_counts(*process);
            fit_estimated_file_times(*process);
            shrink(*process);
        }
    }
    if (run.end) run.damaged_files = std::max(run.damaged_files, format::shortened_logs(path, *run.end));
    drop_moved_processes(run);
    if (!run.job.imported) {
        add_missing_names(run.code);
        run.named_later = add_later_names(run.code);
    }
    run.unnamed_locations = run.code.finish();
    for (const Process& process : run.processes)
        for (const auto& call : process.metrics<schema::BlockingCall>()) run.code.add_function(call.function, 0);
    if (!run.segments.empty()) run.range = run.segments.front().range;
    for (const Segment& segment : run.segments) {
        run.range.from = std::max(run.range.from, segment.range.from);
        run.range.to = std::min(run.range.to, segment.range.to);
    }
    run.coverage = coverage_of(run);
    assign_ranks(run);
    return run;
}

}  // namespace

Nanoseconds last_total(const std::vector<RunningTotal>& history, Nanoseconds time) {
    if (!history.empty() && history.back().time <= time) return history.back().spent;
    const auto later = std::ranges::upper_bound(history, time, {}, &RunningTotal::time);
    return later == history.begin() ? Nanoseconds(0) : later[-1].spent;
}

Nanoseconds Run::last_snapshot() const {
    Nanoseconds last = 0;
    for (const Segment& segment : segments) last = std::max(last, segment.last_snapshot);
    return last;
}

bool has_samples(const Run& run) {
    return std::ranges::any_of(run.processes, [](const Process& process) {
        return std::ranges::any_of(process.threads, [](const auto& thread) { return !thread.second.samples.empty(); });
    });
}

Run load_run(const Path& path, Range range) { return load(path, range, true); }
Run load_streams(const Path& path, Range range) { return load(path, range, false); }

bool ask_for_news(const Run& run) {
    constexpr Nanoseconds max_lag = 2'000'000'000;
    const auto can_do_better = [&](const Segment& segment) {
        const bool lags = std::min(segment.rest, run.read_at - segment.last_snapshot) > max_lag;
        return !segment.has_ended && run.silence_of(segment) < max_lag && (lags || run.unnamed_locations != 0);
    };
    return !run.end && std::ranges::any_of(run.segments, can_do_better) && format::ask_for_news(run.path);
}

Path newest_run() {
    std::optional<std::pair<Nanoseconds, Path>> newest;
    const char* given = getenv(format::runs_variable);
    const std::string folder = given != nullptr ? given : "";
    for (const Path& run : runs_in(folder)) {
        try {
            const std::optional<format::JobFile> file = format::read_job(run);
            if (file) newest = std::max(newest, {{file->job.started_ns, run}});
        } catch (const Error&) {
            continue;  // some other folder with a file called `job`
        }
    }
    if (!newest)
        throw Error("there is no run in " + (folder.empty() ? "this folder" : folder),
                    "Name one, or make one: parscope mpirun -np 2 ./app");
    return newest->second;
}

}  // namespace parscope::model
