#include "record/collector/recorder.hpp"

#include <algorithm>
#include <utility>

namespace parscope::collector {
namespace {

using clock::millisecond;
using clock::second;

// The tail is written anew each time, so it is kept small.
constexpr size_t max_tail_bytes = size_t{1} << 20;
constexpr size_t ended_process_bytes = 1024;

// A clock that is set back has passed one too.
bool has_passed_multiple(Nanoseconds before, Nanoseconds age, Nanoseconds period) {
    return next_multiple(before, period) != next_multiple(age, period);
}

}  // namespace

Recorder::Recorder(const format::Path& log, const std::string& node, format::Job job)
    : storage_(log, job.key),
      node_(describe_node()),
      job_(std::move(job)),
      run_(log.parent_path()),
      first_load_(read_load()),
      idle_cores_(node_->cores) {
    node_->name = node;
    node_->clock = clock_.source() == clock::Source::system ? "clock_gettime" : "cycle counter";
    node_->tick_ns = clock_.tick_ns();
    node_->floor_ns = clock::timer_overhead(clock_.source()) * clock_.tick_ns();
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
    mapping->header().job_started = job_.started_ns;
    process->adopt(std::move(mapping), nesting, nesting.pid != 0 ? parent_of_nested(pid, nesting, parent) : parent,
                   collector_outlives_job);
    // Its libraries are best read while it starts MPI, when cores are idle. Later that work would hold up every rank.
    if (early_snapshots_left_ > 0 && !early_snapshot_ && process->view().facts.launcher_rank) {
        early_snapshots_left_--;
        early_snapshot_ = clock_.now() + 3 * millisecond;
    }
}

void Recorder::end(TrackedProcess& process) {
    idle_cores_.note_ended(process.end());
    const ProcessView ended = process.view();
    for (const auto& source : sources_) source->on_process_end(ended);
    // It has left a core, and its files may be overwritten from now on.
    if (ended.facts.user_ns >= min_period) symbolizer().name_all();
}

// The kernel walks its whole table of connections, and then each rank's descriptors are read. So while little moves,
// the second is left out, and once the job has settled the first is done rarely.
TcpBytes Recorder::read_tcp(Nanoseconds now) {
    constexpr uint64_t next_to_nothing = 100'000;
    constexpr uint64_t little = 1'000'000;
    if (now < next_tcp_ || std::ranges::none_of(processes_, &TrackedProcess::is_rank)) return {};
    TcpBytes tcp = read_tcp_bytes();
    uint64_t sent = 0;
    for (const auto& [socket, bytes] : tcp) {
        const auto known = tcp_.find(socket);
        sent += bytes - (known != tcp_.end() ? std::min(known->second, bytes) : 0);
    }
    const Nanoseconds age = clock::wall() - job_.started_ns;
    if (sent < little && age > 5 * second) next_tcp_ = now + std::min(age / 2, 30 * second);
    return sent < next_to_nothing ? TcpBytes() : tcp_ = std::move(tcp);
}

// A thorough reading takes about 0.2 ms a process, so the time that the last one took spaces them out.
bool Recorder::is_system_due(Nanoseconds age) const {
    constexpr Nanoseconds max_period = 256 * min_period;
    const int rest_for_work = age >= settled_age ? 16'000 : idle_cores_.has_left_one() ? 300 : 2000;
    const Nanoseconds period = std::min({rest_for_work * system_cost_, std::max(age / 2, 4 * min_period), max_period});
    return has_passed_multiple(system_age_, age, period_within(period));
}

// Even a quick reading has all CPU times, since a reader sets those against the time between snapshots.
void Recorder::read_system(Reading reading, const std::function<void()>& on_progress) {
    const Nanoseconds start = clock_.now();
    const Nanoseconds cpu_before = clock::thread_cpu_time();
    const bool is_quick = reading == Reading::quick;
    const TcpBytes tcp = is_quick ? TcpBytes() : read_tcp(start);
    Nanoseconds used = 0;
    for (TrackedProcess& process : processes_) {
        used += process.note_cpu_time(is_quick);
        if (!is_quick) process.read_system(tcp);
    }
    idle_cores_.note(used, start);
    Snapshot snapshot{job_, start, metrics_, {}, reading == Reading::last, run_};
    snapshot.spare_time = idle_cores_.spare_time();
    snapshot.has_time = !is_quick && (std::exchange(has_time_, false) || snapshot.is_last || idle_cores_.has_one_now());
    for (TrackedProcess& process : processes_)
        if (!process.has_ended()) snapshot.processes.push_back(process.view());
    for (const auto& source : sources_) {
        if (on_progress) on_progress();
        if (!is_quick || source->is_quick()) source->take(snapshot);
    }
    if (is_quick) return;
    system_age_ = clock::wall() - job_.started_ns;
    system_cost_ = clock::thread_cpu_time() - cpu_before;
}

PendingSnapshot Recorder::read(bool is_last, bool with_blocks) {
    OwnedFrames frames;
    std::vector<format::ProcessUpdate> processes;
    for (TrackedProcess& process : processes_)
        processes.push_back(process.read(frames, clock_.now(), with_blocks || process.has_ended()));
    // A process that was left running has been sampled since the rest was named.
    if (is_last) name_all(std::chrono::milliseconds(500));
    format::Update update = intern_tables_.definitions();
    std::tie(update.time_ns, update.wall_ns) = clock_.now_and_wall();
    update.node = node_;
    update.processes = std::move(processes);
    // Readers take it from a node's last snapshot, which is one that is written at once.
    if (with_blocks) {
        const format::Load load = read_load();
        load_ = {load.busy_ns - first_load_.busy_ns, load.swapped_in_bytes - first_load_.swapped_in_bytes};
    }
    update.load = load_;
    metrics_.copy_to(update.ledger);
    losses_[schema::Loss::unreadable_binaries] = intern_tables_.unreadable_binaries();
    losses_[schema::Loss::folded_stacks] = intern_tables_.stacks().folded_samples();
    for (const schema::LossDescription& known : schema::losses)
        if (const uint64_t count = losses_[known.loss]) update.losses.push_back({std::string(known.name), count});
    update.is_last = is_last;
    update.rest_ns = periods_.store;
    return {std::move(frames.bytes), std::move(update)};
}

void Recorder::keep_snapshot(bool is_last, bool with_blocks) {
    storage_.add(read(is_last, with_blocks));
    intern_tables_.commit();
    metrics_.commit();
    node_.reset();
    for (TrackedProcess& process : processes_) process.commit(with_blocks);
    std::erase_if(processes_, [](const TrackedProcess& process) { return process.has_ended(); });
}

void Recorder::store_now() {
    storage_.store(read(false));
    is_store_due_ = false;
}

void Recorder::store_afresh(Reading reading) {
    read_system(reading);
    store_now();
}

// The counters go on growing, and are stored when that can be done again.
void Recorder::give_up_what_is_pending() {
    for (TrackedProcess& process : processes_) losses_[schema::Loss::not_stored] += process.blocks().clear();
    losses_[schema::Loss::processes_not_stored] += std::erase_if(
        processes_, [](const TrackedProcess& process) { return process.has_ended() && process.is_minor(); });
}

// Returns how many bytes wait for the log. A process wakes its collector when a quarter of a ring has filled, whenever
// that is. So the next draining is set for a moment before that, at which other nodes work too.
size_t Recorder::drain() {
    constexpr double usual_fill = 0.2;
    size_t pending = 0;
    double fullest = 1e-3;
    int crowd = 0;
    int world_size = 0;
    const Nanoseconds monotonic_now = clock::monotonic();
    for (TrackedProcess& process : processes_) {
        fullest = std::max(fullest, process.fullest_ring());
        process.drain(monotonic_now);
        pending += process.blocks().size() + (process.has_ended() ? ended_process_bytes : 0);
        crowd += process.has_ended() ? 0 : 1;
        world_size = std::max(world_size, process.world_size());
    }
    // Nodes agree on the size of a world, and not on their own shares of it.
    periods_ = periods_at(clock::wall() - job_.started_ns, world_size != 0 ? world_size : crowd);
    const Nanoseconds now = clock_.now();
    const Nanoseconds since = std::max(now - std::exchange(drained_at_, now), min_period);
    drain_period_ = period_within(Nanoseconds(static_cast<double>(since) * usual_fill / fullest));
    return pending;
}

// Without an idle core, names get a small share of the time, so that a killed job has those of its own code. A large
// binary is read when the job's age doubles and its share is enough. Until then readers name it, or ask for that.
void Recorder::schedule_naming(Nanoseconds age, bool stores) {
    if (idle_cores_.has_one_now()) return symbolizer().name_all();
    symbolizer().pause();
    if (!stores) return;
    const Nanoseconds before = std::exchange(naming_age_, age);
    if (!has_doubled(before, age)) return symbolizer().name_within(periods_.store / 8000, false);
    symbolizer().name_within(age / (age < settled_age ? 500 : 8000), true);
    has_time_ |= age >= settled_age / 4;
}

Nanoseconds Recorder::keep_up() {
    const bool is_large = drain() > max_tail_bytes;
    const Nanoseconds age = clock::wall() - job_.started_ns;
    const std::optional<Nanoseconds> before = std::exchange(age_, age);
    const auto is_due = [&](Nanoseconds period) { return before && has_passed_multiple(*before, age, period); };
    // A node is heard soon after it has started, and then a job is left alone for its first second.
    const Nanoseconds store_period = clock_.now() - started_ < 3 * min_period ? 2 * min_period
                                     : age > 0 && age < 16 * min_period       ? 12 * min_period
                                                                              : periods_.store;
    const bool keeps = !before || is_due(periods_.snapshot);
    is_store_due_ |= is_due(store_period);
    is_time_to_look_ |= is_due(periods_.look);

    if (early_snapshot_ && clock_.now() >= *early_snapshot_) {
        early_snapshot_.reset();
        has_time_ = true;
        read_system(Reading::thorough);
        symbolizer().name_all();
    } else if (keeps || is_due(store_period)) {
        read_system(!before || is_system_due(age) ? Reading::thorough : Reading::quick);
        schedule_naming(age, is_due(store_period));
    }
    // A trace is slowed by a slow disk, but not stopped by a stalled one.
    if (job_.budget == 0 && storage_.is_full()) storage_.wait_for_room();
    const bool stores = is_store_due_ && !storage_.is_storing();
    const bool adds = (keeps || is_large) && !storage_.is_full();
    // Few large blocks take less time and room than many small ones, so they wait until they are written.
    if (adds) keep_snapshot(false, is_store_due_ || is_large);
    if (!adds && is_large) give_up_what_is_pending();
    if (stores || storage_.added_block_bytes() > max_tail_bytes) {
        adds && (is_store_due_ || is_large) ? storage_.store_log() : store_now();
        is_store_due_ = false;
    }

    const Nanoseconds period = std::min({periods_.look, periods_.snapshot, store_period, drain_period_});
    const Nanoseconds due = next_multiple(age, period);
    return job_.started_ns + (early_snapshot_ ? std::min(due, age + (*early_snapshot_ - drained_at_)) : due);
}

bool Recorder::name_all(std::chrono::milliseconds timeout) {
    symbolizer().name_all();
    return symbolizer().queue().wait(timeout);
}

void Recorder::finish(const std::function<void()>& on_progress) {
    using namespace std::chrono_literals;
    constexpr int max_waits = 600;
    read_system(Reading::last, on_progress);
    keep_snapshot(false);
    find_loops();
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
