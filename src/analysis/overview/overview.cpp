#include "analysis/overview/overview.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "analysis/overview/off_cpu.hpp"
#include "analysis/threads/worker_groups.hpp"
#include "schema/io.hpp"
#include "store/model/selection.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

using model::never;

// A collector writes every second. The rest allows for a slow file system, and for clocks that disagree.
constexpr Nanoseconds longest_silence = 10'000'000'000;

std::string format_signal(int signal) { return fmt::format("signal {} ({})", signal, strsignal(signal)); }

bool has_ended(const Process& process) { return process.facts.ended_ns != never; }

bool has_aborted(const Process& process) { return process.facts.mpi && process.facts.mpi->abort_code; }

bool is_running(const Run& run) {
    if (run.end) return false;
    const auto is_heard = [&](const model::Segment& segment) {
        return !segment.has_ended && run.silence_of(segment) < longest_silence;
    };
    if (run.processes.empty()) return run.read_at < longest_silence || std::ranges::any_of(run.segments, is_heard);
    if (run.job.is_around) return std::ranges::any_of(run.segments, is_heard);
    return std::ranges::any_of(run.processes, [&](const Process& process) {
        return !has_ended(process) && (process.facts.is_launched || process.is_rank) && is_heard(*process.segment);
    });
}

// The one that ended badly first, since the launcher then kills the rest.
const Process* first_to_fail(const Run& run) {
    const Process* first = nullptr;
    const auto order = [](const Process& process) { return std::pair(!has_aborted(process), process.last_seen()); };
    for (const Process& process : run.processes) {
        const format::Process& facts = process.facts;
        const bool is_launched = facts.is_launched || (process.is_rank && run.has_mpi) || process.has_launchers_rank();
        const bool has_failed = has_aborted(process) || (has_ended(process) && facts.exit_code != 0);
        if (is_launched && has_failed && (first == nullptr || order(process) < order(*first))) first = &process;
    }
    return first;
}

void blame(Overview& overview, const Process& process) {
    const format::Process& facts = process.facts;
    const bool is_script = facts.is_launched && !facts.launcher_rank && !facts.mpi;
    const std::string who =
        is_script ? "the job's script" : fmt::format("rank {}", process.rank.value_or(facts.launcher_rank.value_or(0)));
    overview.status = Status::failed;
    if (facts.mpi && facts.mpi->abort_code) {
        overview.exit_code = facts.mpi->abort_code;
        overview.ending = fmt::format("{} called MPI_Abort with code {}", who, *facts.mpi->abort_code);
    } else if (facts.exit_code) {
        overview.exit_code = facts.exit_code;
        overview.ending = fmt::format("{} exited with code {}", who, *facts.exit_code);
    } else {
        overview.status = Status::killed;
        if (facts.signal != 0) overview.exit_code = 128 + facts.signal;
        overview.ending =
            facts.signal != 0 ? fmt::format("{} died of {}", who, format_signal(facts.signal)) : who + " died";
    }
}

void judge_imported(Overview& overview, const Run& run) {
    const auto has_code = [](const Process& process) { return process.facts.exit_code.has_value(); };
    const auto failed = std::ranges::find_if(
        run.processes, [](const Process& process) { return process.facts.exit_code.value_or(0) != 0; });
    if (failed != run.processes.end()) return blame(overview, *failed);
    if (std::ranges::all_of(run.processes, has_code)) overview.exit_code = 0;
    overview.is_status_known = overview.exit_code.has_value();
}

// A launcher may exit with 0 even so, as Hydra sometimes does.
bool was_cut_off(const Process& process) {
    const format::Process& facts = process.facts;
    return has_aborted(process) || (facts.mpi && facts.mpi->finalize_entered_ns == never && !facts.exit_code);
}

void judge(Overview& overview, const Run& run) {
    if (is_running(run)) return;
    overview.status = Status::finished;
    if (run.job.imported) return judge_imported(overview, run);
    const Process* failed = first_to_fail(run);
    if (run.end) {
        const format::JobEnd& end = *run.end;
        const bool was_stopped = end.stopped_by != 0 && (end.exit_code != 0 || failed != nullptr);
        if (was_stopped || end.signal != 0) {
            overview.status = Status::killed;
            overview.ending =
                (was_stopped ? "stopped by " : "by ") + format_signal(was_stopped ? end.stopped_by : end.signal);
        } else if (failed != nullptr && (end.exit_code != 0 || (was_cut_off(*failed) && run.worlds.size() == 1))) {
            blame(overview, *failed);
        } else if (end.exit_code != 0) {
            overview.status = Status::failed;
            overview.ending = fmt::format("exit code {}", end.exit_code);
        }
        overview.exit_code = end.exit_code;
    } else if (failed != nullptr) {
        blame(overview, *failed);
    } else if (run.job.is_around || run.processes.empty() ||
               std::ranges::any_of(run.processes, [](const Process& process) {
                   return process.facts.is_launched && !has_ended(process);
               })) {
        overview.status = Status::killed;
        overview.ending = "the run stops without recording the job's end";
    } else {
        overview.exit_code = 0;
    }
}

Range mpi_life(const Process& process) {
    if (!process.facts.mpi) return {process.facts.started_ns, process.last_seen()};
    const Range with_mpi = time_with_mpi(process);
    return {with_mpi.from, std::min(with_mpi.to, process.last_seen())};
}

// Lengths are taken on each node's own clock, which may be set wrong.
std::optional<Range> span_of(const model::World& world) {
    std::map<size_t, Range> by_node;
    std::optional<size_t> first_node;
    for (const Process* process : world.ranks) {
        if (process == nullptr) continue;
        const Range life = mpi_life(*process);
        by_node.try_emplace(process->segment->node_number, life).first->second.widen(life);
        if (!first_node) first_node = process->segment->node_number;
    }
    if (!first_node) return std::nullopt;
    Range span = by_node[*first_node];
    for (const auto& [node, own] : by_node) span.to = std::max(span.to, span.from + own.length());
    return span;
}

void split_wall(Overview& overview, const Run& run) {
    Nanoseconds wall = 0;
    for (const Process& process : run.processes) wall = std::max(wall, process.last_seen());
    if (run.end) wall = run.end->wall_ns;
    std::optional<Range> all;
    for (const model::World& world : run.worlds)
        if (const std::optional<Range> span = run.has_mpi ? span_of(world) : std::nullopt)
            all = all ? Range{std::min(all->from, span->from), std::max(all->to, span->to)} : span;
    const Range shown = Range{0, wall}.within(run.range);
    overview.span = overview.wall = shown.length();
    // Where the record stops short of the job's end, nothing says when MPI ended.
    const bool is_cut = run.end && std::ranges::any_of(run.processes, [](const Process& process) {
                            return process.facts.mpi && process.facts.mpi->finalize_entered_ns == never &&
                                   !has_ended(process) && !process.segment->has_ended;
                        });
    if (!all || is_cut) return;
    const Nanoseconds length = std::min(all->length(), wall);
    const Nanoseconds begin = std::clamp<Nanoseconds>(all->from, 0, wall - length);
    overview.span = Range{begin, begin + length}.within(shown).length();
    if (!run.coverage.has_mpi_span) return;
    overview.launch = Range{0, begin}.within(shown).length();
    overview.mpi_span = overview.span;
    overview.exit = overview.wall - *overview.launch - *overview.mpi_span;
}

// Each rank enters a step or a region in its own time, so that takes as long as it does on the slowest.
void fit_to_selection(Overview& overview, const Run& run) {
    std::map<std::optional<int>, Nanoseconds> spans;  // by world
    Nanoseconds longest_life = 0;
    for (const RankTime& rank : overview.ranks) {
        spans[rank.process->world] = std::max(spans[rank.process->world], rank.span.length());
        longest_life = std::max(longest_life, rank.process->life().length());
    }
    Nanoseconds span = 0;
    for (const auto& [world, own] : spans) span += own;
    overview.span = std::min(run.has_mpi ? span : model::never, run.selection->length);
    overview.wall = std::max(overview.span, longest_life);
    if (!overview.mpi_span) return;
    overview.mpi_span = overview.span;
    overview.launch = std::min(overview.launch.value_or(0), overview.wall - overview.span);
    overview.exit = overview.wall - overview.span - *overview.launch;
}

Nanoseconds sampled_computation(const Run& run, const RankTime& rank) {
    const auto thread = rank.process->threads.find(rank.thread);
    if (thread == rank.process->threads.end() || !run.job.sample_on.empty()) return 0;
    uint64_t damaged = 0;
    int64_t weight = 0;
    for (const format::Sample& sample : model::samples_of(*rank.process, thread->second, damaged, rank.span))
        weight += sample.in_call ? 0 : sample.weight;
    return Nanoseconds(weight);
}

RankTime time_of(const Run& run, const Process& process) {
    RankTime rank{&process, process.selected(mpi_life(process))};
    std::map<uint32_t, Nanoseconds> by_thread;
    for (const model::Counter& counter : process.counters) {
        if (is_mpi_time(run, counter)) by_thread[counter.cell.thread] += counter.time;
        rank.has_untimed_polls |= counter.cell.what == schema::Counted::untimed_polls;
    }
    for (const auto& [thread, time] : by_thread)
        if (time > rank.in_mpi) std::tie(rank.thread, rank.in_mpi) = std::tie(thread, time);
    rank.in_mpi = std::min(rank.in_mpi, rank.span.length());
    const std::vector<model::RunningTotal> history = file_history(rank);
    rank.in_files = std::clamp<Nanoseconds>(history.back().spent - history.front().spent, 0, rank.computing());
    if (const std::optional<OffCpuTime> off = off_cpu_time(rank)) {
        rank.has_off_cpu = true;
        rank.is_off_cpu_estimated = off->is_estimated;
        rank.gpu_wait = std::min(off->gpu_wait.back().spent, rank.on_cpu());
        rank.blocked = std::min(off->blocked.back().spent, rank.on_cpu());
        // They are counted at snapshots, and shared out among a selection's periods, but not onto sampled work.
        const Nanoseconds sampled = run.selection ? sampled_computation(run, rank) : Nanoseconds(0);
        rank.queued = std::min(off->queued.back().spent, Range{sampled, rank.on_cpu()}.length());
        rank.is_off_cpu_estimated |= run.selection && 50 * (rank.blocked + rank.queued) > rank.span.length();
    }
    return rank;
}

}  // namespace

const char* name_of(Status status) {
    constexpr std::array names = {"running", "finished", "failed", "killed"};
    return names.at(static_cast<size_t>(status));
}

bool has_all_ranks(const Run& run) { return std::ranges::none_of(run.worlds, &model::World::missing_ranks); }

Range time_with_mpi(const Process& process) {
    const std::optional<format::Mpi>& mpi = process.facts.mpi;
    return mpi ? Range{mpi->init_returned_ns, std::min(mpi->finalize_entered_ns, process.aborted)} : Range();
}

Nanoseconds with_open_calls(const Process& process, Nanoseconds time, std::optional<Nanoseconds> open_at_start,
                            std::optional<Nanoseconds> open_at_end) {
    const Range life = process.life();
    if (open_at_end) time += Range{*open_at_end, life.to}.length();
    if (open_at_start) time -= Range{*open_at_start, life.from}.length();
    return std::max<Nanoseconds>(time, 0);
}

bool is_mpi_time(const Run& run, const model::Counter& counter) {
    return is_time_in_calls(counter.cell.what) && !starts_or_ends_mpi(run.code.sites[counter.cell.site].role);
}

std::set<std::string> start_and_end_functions(const Run& run) {
    std::set<std::string> functions;
    for (const format::Site& site : run.code.sites)
        if (starts_or_ends_mpi(site.role)) functions.insert(site.function);
    return functions;
}

std::vector<model::RunningTotal> file_history(const RankTime& rank) {
    const Process& process = *rank.process;
    const Range life = mpi_life(process);
    const auto in_progress = [&](const model::Metrics<schema::FileTime>& then, Nanoseconds time) {
        return Range{then.since.value_or(time), time}.within(life).length();
    };
    std::vector<model::RunningTotal> history{{rank.span.from}};
    Nanoseconds finished = 0;
    const auto add = [&](Nanoseconds time, Nanoseconds spent) {
        history.push_back(
            {std::max(std::min(time, rank.span.to), history.back().time), std::max(spent, history.back().spent)});
    };
    for (const auto& files : process.metrics<schema::FileTime>()) {
        if (files.thread != rank.thread) continue;
        if (files.is_current && history.size() == 1)
            history.front().spent += in_progress(files.before(), rank.span.from);
        const auto* earlier = &files.before();
        for (const auto& change : files.history) {
            add(change.from, finished + in_progress(*earlier, change.from));
            finished += process.facts.mpi ? change.own_with_mpi : change.own;
            add(change.to, finished + in_progress(change, change.to));
            earlier = &change;
        }
        if (files.is_current) add(rank.span.to, finished + in_progress(files, rank.span.to));
    }
    return history;
}

uint64_t loss_of(const Process& process, schema::Loss loss) {
    const auto found = std::ranges::find(process.facts.losses, describe(loss).name, &format::Loss::name);
    return found == process.facts.losses.end() ? 0 : found->count;
}

Overview overview_of(const Run& run) {
    Overview overview;
    judge(overview, run);
    split_wall(overview, run);
    for (const model::World& world : run.worlds)
        for (const Process* process : world.ranks)
            if (process != nullptr) overview.ranks.push_back(time_of(run, *process));
    overview.mpi_is_unmeasured = !run.has_mpi && std::ranges::any_of(run.processes, [&](const Process& process) {
        return !run.coverage.has_all_mpi || loss_of(process, schema::Loss::unknown_mpi) != 0;
    });
    if (run.selection && !run.selection->is_set_up) fit_to_selection(overview, run);
    find_worker_groups(run, overview);
    return overview;
}

}  // namespace parscope::analysis
