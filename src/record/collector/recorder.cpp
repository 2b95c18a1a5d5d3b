#include "record/collector/recorder.hpp"

#include <algorithm>
#include <utility>

namespace parscope::collector {
namespace {

using clock::millisecond;
using clock::second;

constexpr Nanoseconds store_period = 900 * millisecond;
constexpr Nanoseconds min_period = 100 * millisecond;
constexpr int snapshots_an_age = 20;

// The tail is written anew each time, so it is kept small.
constexpr size_t max_tail_bytes = size_t{1} << 20;
constexpr size_t ended_process_bytes = 1024;

}  // namespace

Nanoseconds next_kept_age(Nanoseconds age) {
    Nanoseconds next = 0;
    while (next <= age) next += std::max(min_period, next / snapshots_an_age / min_period * min_period);
    return next;
}

Recorder::Recorder(const format::Path& log, const std::string& node, format::Job job)
    : storage_(log, job.key),
      node_(describe_node()),
      job_(std::move(job)),
      run_(log.parent_path()),
      first_load_(read_load()) {
    node_->name = node;
    node_->clock = clock_.source() == clock::Source::system ? "clock_gettime" : "cycle counter";
    node_->tick_ns = clock_.tick_ns();
    node_->floor_ns = clock::timer_overhead(clock_.source()) * clock_.tick_ns();
    next_store_ = clock_.now() + 2 * min_period;
#define PARSCOPE_SOURCE(name) sources_.push_back(name(job_));
    PARSCOPE_SOURCES(PARSCOPE_SOURCE)
#undef PARSCOPE_SOURCE
    std::erase(sources_, nullptr);
    storage_.begin();
}

// /proc is asked last, since a short process may be gone.
int Recorder::parent_of_nested(int pid, channel::Nesting nesting, int inner_parent) const {
    if (nesting.outer_parent != 0) return nesting.outer_parent;
    for (const TrackedProcess& known : processes_)
        if (known.is_known_as(inner_parent, nesting.pid_namespace)) return known.pid();
    return channel::parent_of(pid);
}

void Recorder::welcome(int pid, channel::Nesting nesting, std::unique_ptr<Mapping> mapping,
                       bool collector_outlives_job) {
    if (!mapping) {
        losses_[schema::Loss::processes_without_memory]++;
        return;
    }
    auto process = std::ranges::find_if(
        processes_, [&](const TrackedProcess& known) { return known.pid() == pid && !known.has_ended(); });
    if (process == processes_.end()) process = processes_.emplace(process, next_id_++, pid, clock_, intern_tables_);
    const int parent = mapping->header().parent_pid;
    process->adopt(std::move(mapping), nesting, nesting.pid != 0 ? parent_of_nested(pid, nesting, parent) : parent,
                   collector_outlives_job);
    // Its libraries are best read while it starts MPI, when cores are idle. Later that work would hold up every rank.
    if (early_snapshots_left_ > 0 && !early_snapshot_ && process->view().facts.launcher_rank) {
        early_snapshots_left_--;
        early_snapshot_ = clock_.now() + 3 * millisecond;
    }
}

void Recorder::end(TrackedProcess& process) {
    process.end();
    for (const auto& source : sources_) source->on_process_end(process.view());
}

// The kernel walks its whole table of connections, and then each rank's descriptors are read. Once the job has settled,
// that is done rarely while little moves.
TcpBytes Recorder::read_tcp(Nanoseconds now) {
    constexpr uint64_t little = 1'000'000;
    if (now < next_tcp_ || std::ranges::none_of(processes_, &TrackedProcess::is_rank)) return {};
    TcpBytes tcp = read_tcp_bytes();
    uint64_t sent = 0;
    for (const auto& [socket, bytes] : tcp) sent += bytes;
    const Nanoseconds age = clock::wall() - job_.started_ns;
    if (sent < std::exchange(tcp_sent_, sent) + little && age > 5 * second)
        next_tcp_ = now + std::min(age / 2, 30 * second);
    return tcp;
}

// It takes about 0.1 ms a process, so it is done ever less often on a crowded node.
void Recorder::read_system(bool is_last, const std::function<void()>& on_progress) {
    constexpr int rest_for_work = 200;
    const Nanoseconds start = clock_.now();
    if (start < next_system_ && !is_last) return;
    const Nanoseconds cpu_before = clock::thread_cpu_time();
    const TcpBytes tcp = read_tcp(start);
    for (TrackedProcess& process : processes_) process.read_system(tcp);
    Snapshot snapshot{job_, start, metrics_, {}, is_last, run_};
    for (TrackedProcess& process : processes_)
        if (!process.has_ended()) snapshot.processes.push_back(process.view());
    for (const auto& source : sources_) {
        if (on_progress) on_progress();
        source->take(snapshot);
    }
    const format::Load load = read_load();
    load_ = {load.busy_ns - first_load_.busy_ns, load.swapped_in_bytes - first_load_.swapped_in_bytes};
    next_system_ =
        start + std::clamp(rest_for_work * (clock::thread_cpu_time() - cpu_before), min_period / 2, store_period * 5);
}

PendingSnapshot Recorder::read(bool is_last) {
    OwnedFrames frames;
    std::vector<format::ProcessUpdate> processes;
    for (TrackedProcess& process : processes_) processes.push_back(process.read(frames, clock_.now()));
    intern_tables_.name_locations();
    // A process that was left running has been sampled since the rest was named.
    if (is_last) name_all(std::chrono::milliseconds(500));
    format::Update update = intern_tables_.definitions();
    std::tie(update.time_ns, update.wall_ns) = clock_.now_and_wall();
    update.node = node_;
    update.processes = std::move(processes);
    update.load = load_;
    metrics_.copy_to(update.ledger);
    losses_[schema::Loss::unreadable_binaries] = intern_tables_.unreadable_binaries();
    for (const schema::LossDescription& known : schema::losses)
        if (const uint64_t count = losses_[known.loss]) update.losses.push_back({std::string(known.name), count});
    update.is_last = is_last;
    return {std::move(frames.bytes), std::move(update)};
}

void Recorder::keep_snapshot(bool is_last) {
    storage_.add(read(is_last));
    intern_tables_.commit();
    metrics_.commit();
    node_.reset();
    for (TrackedProcess& process : processes_) process.commit();
    std::erase_if(processes_, [](const TrackedProcess& process) { return process.has_ended(); });
}

void Recorder::store_now() {
    storage_.store(read(false));
    next_store_ = clock_.now() + store_period;
}

void Recorder::store_afresh() {
    next_system_ = 0;
    read_system(false);
    store_now();
}

// The counters go on growing, and are stored when that can be done again.
void Recorder::give_up_what_is_pending() {
    for (TrackedProcess& process : processes_) losses_[schema::Loss::not_stored] += process.blocks().clear();
    losses_[schema::Loss::processes_not_stored] += std::erase_if(
        processes_, [](const TrackedProcess& process) { return process.has_ended() && process.is_minor(); });
}

Nanoseconds Recorder::keep_up() {
    size_t pending = 0;
    const Nanoseconds monotonic_now = clock::monotonic();
    for (TrackedProcess& process : processes_) {
        process.drain(monotonic_now);
        pending += process.blocks().size() + (process.has_ended() ? ended_process_bytes : 0);
    }
    intern_tables_.name_locations();

    const Nanoseconds wall = clock::wall();
    const bool is_due = wall >= next_kept_ || wall < kept_at_;
    const bool is_large = pending > max_tail_bytes;
    const bool must_store = clock_.now() >= next_store_;
    const bool is_early = early_snapshot_ && clock_.now() >= *early_snapshot_;
    if (is_early) {
        early_snapshot_.reset();
        next_system_ = 0;
    }
    if (is_due || must_store || is_early) read_system(false);
    // A trace is slowed by a slow disk, but not stopped by a stalled one.
    if (job_.budget == 0 && storage_.is_full()) storage_.wait_for_room();
    if (storage_.is_full()) {
        if (is_large) give_up_what_is_pending();
    } else if (is_due || is_large) {
        keep_snapshot(false);
    }
    if (is_due) {
        kept_at_ = wall;
        next_kept_ = wall < job_.started_ns ? wall + second : job_.started_ns + next_kept_age(wall - job_.started_ns);
    }
    if (storage_.added_block_bytes() > max_tail_bytes || (must_store && !storage_.is_storing())) {
        store_now();
    } else if (must_store) {
        next_store_ = clock_.now() + min_period;
    }
    return std::min(next_kept_ - wall, std::min(next_store_, early_snapshot_.value_or(next_store_)) - clock_.now());
}

bool Recorder::name_all(std::chrono::milliseconds timeout) {
    intern_tables_.name_locations();
    return symbolizer().queue().wait(timeout);
}

void Recorder::finish(const std::function<void()>& on_progress) {
    using namespace std::chrono_literals;
    constexpr int max_waits = 600;
    read_system(true, on_progress);
    keep_snapshot(false);
    for (int waits = 0; waits < max_waits && !name_all(waits == 0 ? 10ms : 500ms); waits++) {
        if (waits == 0 || !storage_.is_storing()) store_now();
        if (!storage_.is_stalled()) on_progress();
    }
    keep_snapshot(true);
    storage_.store({});
    for (int waits = 0; waits < max_waits && !storage_.queue().wait(500ms); waits++)
        if (!storage_.is_stalled()) on_progress();
}

}  // namespace parscope::collector
