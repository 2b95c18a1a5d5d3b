#include "record/collector/tracked_process.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <climits>
#include <utility>

#include "store/format/wire.hpp"

namespace parscope::collector {
namespace {

format::Mpi describe(const Image& image) {
    const channel::MpiFacts& facts = image.header().mpi;
    return {.world = facts.world,
            .rank = facts.rank,
            .size = facts.size,
            .library = text_in(facts.library),
            .init_returned_ns = image.time(facts.init_returned),
            .finalize_entered_ns = image.time(facts.finalize_entered),
            .abort_code = facts.aborted != 0 ? std::optional(facts.abort_code) : std::nullopt};
}

void merge(format::Thread& thread, const format::Thread& reported) {
    thread.number = reported.number;
    thread.sampling = reported.sampling;
    if (thread.started_ns == 0) thread.started_ns = reported.started_ns;
    thread.ended_ns = reported.ended_ns;
    thread.cpu_ns = std::max(thread.cpu_ns, reported.cpu_ns);
    thread.system_ns = std::max(thread.system_ns, reported.system_ns);
    thread.queued_ns = std::max(thread.queued_ns, reported.queued_ns);
}

}  // namespace

TrackedProcess::TrackedProcess(uint32_t id, int pid, const NodeClock& clock, InternTables& intern_tables)
    : id_(id), clock_(clock), intern_tables_(intern_tables), watch_(watch_for_end(pid)), metrics_(intern_tables) {
    process_.pid = pid;
}

void TrackedProcess::adopt(std::unique_ptr<Mapping> mapping, channel::Nesting nesting, int parent,
                           bool collector_outlives_job) {
    if (image_) {
        retire_image(clock_.now());
        now_.clear();
        process_.execs++;
    }
    image_.emplace(std::move(mapping), process_, threads_.empty() ? 0 : threads_.rbegin()->first, clock_,
                   intern_tables_, metrics_);
    proxy_.emplace(pid(), nesting.pid != 0, image_->mapping());
    flush_asked_ = 0;
    channel::Header& header = image_->header();
    header.collector_outlives_job = collector_outlives_job ? 1 : 0;
    header.collector_seen = clock::monotonic();
    if (nesting.pid != 0) {
        nested_.emplace(pid(), nesting, header);
    } else {
        header.collector_pid = getpid();
    }
    intern_tables_.add_process(pid());
    if (process_.started_ns == 0) {
        process_.started_ns = image_->time(header.started);
        process_.parent_pid = parent;
    }
    process_.name = text_in(header.name);
    process_.is_launched |= header.is_launched != 0;
    if (header.launcher_rank >= 0) process_.launcher_rank = header.launcher_rank;
}

bool TrackedProcess::is_known_as(int inner_id, uint64_t pid_namespace) const {
    return nested_ && nested_->nesting().pid == inner_id && nested_->nesting().pid_namespace == pid_namespace;
}

format::Thread& TrackedProcess::note_thread(const format::Thread& reported) {
    format::Thread& thread = threads_[reported.number];
    const bool has_ended = reported.ended_ns != 0;
    const int id = nested_ ? nested_->outer_id(reported.tid, has_ended) : reported.tid;
    if (id != 0 || !has_ended) thread.tid = id;
    merge(thread, reported);
    return thread;
}

void TrackedProcess::drain(Nanoseconds monotonic_now) {
    if (!image_) return;
    image_->header().collector_seen.store(monotonic_now, std::memory_order_relaxed);
    proxy_->attend();
    image_->drain(blocks_);
}

void TrackedProcess::read_rank() {
    if (image_->header().mpi.has_rank.load(std::memory_order_acquire) != 0) process_.mpi = describe(*image_);
}

ProcessView TrackedProcess::view() {
    if (image_) {
        image_->read_metrics();
        read_rank();
    }
    return {process_, threads_, metrics_};
}

void TrackedProcess::read_image(Nanoseconds now) {
    if (!image_) return;
    const channel::Header& header = image_->header();
    const bool has_exited = header.has_exited.load(std::memory_order_acquire) != 0;
    image_->drain(blocks_);
    proxy_->publish_counters();
    now_ = image_->read_counters(counters_, now);
    image_->read_metrics();
    for (const format::Thread& reported : image_->threads()) note_thread(reported);
    read_rank();

    std::map<std::string, uint64_t> losses = earlier_losses_;
    for (const schema::LossDescription& known : schema::losses)
        if (const uint64_t count = header.losses[known.loss]) losses[std::string(known.name)] += count;
    for (const channel::NamedLoss& loss : header.named_losses)
        if (const uint64_t count = loss.count) losses[text_in(loss.name)] += count;
    process_.losses.clear();
    for (const auto& [name, count] : losses) process_.losses.push_back({name, count});

    if (inherited_rss_bytes_ == 0) inherited_rss_bytes_ = header.inherited_rss_bytes;
    if (has_exited) {
        process_.exit_code = header.exit_code;
        process_.ended_ns = image_->time(header.exited);
        process_.user_ns = header.usage.user_ns;
        process_.system_ns = header.usage.system_ns;
        const bool is_own = header.usage.peak_rss_bytes > inherited_rss_bytes_;
        process_.peak_rss_bytes =
            std::max(process_.peak_rss_bytes, is_own ? header.usage.peak_rss_bytes : header.usage.image_peak_rss_bytes);
    }
}

void TrackedProcess::retire_image(Nanoseconds now) {
    read_image(now);
    image_->finish_naming();
    for (const format::Loss& loss : process_.losses) earlier_losses_[loss.name] = loss.count;
    for (auto& [number, thread] : threads_)
        if (thread.ended_ns == 0) thread.ended_ns = now;
    nested_.reset();
    proxy_.reset();
    image_.reset();
    intern_tables_.remove_process(pid());
}

// Until that much new CPU time has been found, since the rest then have slept.
void TrackedProcess::read_threads(Nanoseconds used) {
    for (const format::Thread& reported : image_->threads()) {
        format::Thread& thread = note_thread(reported);
        if (thread.ended_ns != 0 || used <= 0) continue;
        const Nanoseconds before = thread.cpu_ns.value_or(0);
        read_thread(pid(), thread);
        used -= thread.cpu_ns.value_or(0) - before;
    }
}

Nanoseconds TrackedProcess::note_cpu_time(bool reads) {
    const Nanoseconds used = image_ ? cpu_time_of(pid()) - cpu_time_ : Nanoseconds(0);
    if (used <= 0) return 0;
    cpu_time_ += used;
    if (reads) {
        read_process_times(process_);
        read_threads(used - used / 100);
    }
    return used;
}

void TrackedProcess::read_system(const TcpBytes& tcp) {
    if (!image_) return;
    read_process(process_);
    read_threads(std::numeric_limits<Nanoseconds>::max());
    if (!is_rank() || tcp.empty()) return;
    for (const uint64_t socket : sockets_of(pid())) {
        const auto connection = tcp.find(socket);
        if (connection == tcp.end() || connection->second <= connections_[socket]) continue;
        process_.tcp_sent_bytes += connection->second - std::exchange(connections_[socket], connection->second);
    }
}

void TrackedProcess::note_move() { earlier_losses_[std::string(name_of(schema::Loss::moved))] = 1; }

Nanoseconds TrackedProcess::end() {
    if (!image_) return 0;
    const channel::Header& header = image_->header();
    const std::optional<int> status = wait_status(pid(), watch());
    const Nanoseconds ended = header.has_exited != 0 ? image_->time(header.exited) : clock_.now();
    if (header.has_exited == 0) read_system({});
    retire_image(ended);
    process_.ended_ns = ended;
    if (status && WIFSIGNALED(*status)) {
        process_.signal = WTERMSIG(*status);
        process_.exit_code.reset();
    } else if (status && !process_.exit_code) {
        process_.exit_code = WEXITSTATUS(*status);
    }
    watch_ = {};
    return std::max<Nanoseconds>(process_.user_ns + process_.system_ns - cpu_time_, 0);
}

bool TrackedProcess::asks_flush() {
    if (!image_) return false;
    flush_asked_ = image_->header().flush_asked;
    return flush_asked_ != image_->header().flush_done;
}

void TrackedProcess::answer_flush() {
    if (!image_) return;
    image_->header().flush_done = flush_asked_;
    syscall(SYS_futex, &image_->header().flush_done, FUTEX_WAKE, INT_MAX);
}

format::ProcessUpdate TrackedProcess::read(OwnedFrames& frames, Nanoseconds now, bool with_blocks) {
    read_image(now);
    format::ProcessUpdate update{.id = id_, .now = now_};
    if (encode(process_) != committed_process_) update.process = process_;
    for (const auto& [number, thread] : threads_)
        if (encode(thread) != committed_threads_[number]) update.threads.push_back(thread);
    counters_.copy_to(update);
    metrics_.copy_to(update.ledger);
    if (with_blocks) blocks_.copy_to(update, frames);
    return update;
}

void TrackedProcess::commit(bool with_blocks) {
    committed_process_ = encode(process_);
    for (const auto& [number, thread] : threads_) committed_threads_[number] = encode(thread);
    counters_.commit();
    metrics_.commit();
    if (with_blocks) blocks_.clear();
}

}  // namespace parscope::collector
