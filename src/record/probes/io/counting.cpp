#include "record/probes/io/counting.hpp"

#include "record/channel/hash.hpp"

namespace parscope::io {
namespace {

template <bool is_shared>
[[gnu::always_inline]] inline void add_to(FileMetrics& metrics, const Done& done) {
    const auto add = []<class Metric>(Metric& metric, std::type_identity_t<Metric> more) {
        if constexpr (is_shared) {
            runtime::add_atomically(metric, more);
        } else {
            metric += more;
        }
    };
    const Ticks duration = done.end - done.start;
    const bool counts = done.is_whole && done.result >= 0;
    const bool is_small =
        counts && done.result > 0 && static_cast<uint64_t>(done.result) < schema::small_transfer_bytes;
    switch (done.what) {
        case Operation::read:
            add(metrics.reading, duration);
            if (counts) add(metrics.reads, 1);
            if (counts) add(metrics.read_bytes, done.result);
            if (is_small) add(metrics.small_reads, 1);
            return;
        case Operation::write:
            add(metrics.writing, duration);
            if (counts) add(metrics.writes, 1);
            if (counts) add(metrics.written_bytes, done.result);
            if (is_small) add(metrics.small_writes, 1);
            if (is_small) add(metrics.small_writing, duration);
            return;
        case Operation::sync:
            add(metrics.syncing, duration);
            if (counts) add(metrics.syncs, 1);
            return;
        case Operation::open: add(counts ? metrics.opens : metrics.lookups, 1); break;
        case Operation::seek: add(metrics.seeks, counts ? 1 : 0); break;
        case Operation::metadata: add(metrics.lookups, 1); break;
        case Operation::close: break;
    }
    add(metrics.metadata, duration);
}

[[gnu::noinline]] void add_to_shared(const File& file, const Done& done) {
    add_to<true>(shared_metrics(file), done);
    if (FileMetrics* share = file.kind == Kind::folder ? share_in_folder(done.descriptor) : nullptr) {
        add_to<true>(*share, done);
        reconsider(done.descriptor);
    }
}

// The file calls that an MPI function other than MPI-IO's own makes, for a non-blocking one, count as MPI-IO too.
// Only a function that waits is held up by an asynchronous request: any other just happens to find it complete.
void count_for_earlier_call(ThreadState& state, const channel::SiteRecord& site, const Done& done, Ticks inside) {
    const uint64_t function = channel::mix_text(0, site.function) | 1;
    auto* const later = std::ranges::find_if(
        state.later, [&](const auto& known) { return known.function == function || known.function == 0; });
    if (later == std::end(state.later)) return;
    if (later->function == 0)
        *later = {function, runtime::add_series<schema::MpiIo>(
                                {.labels = {.function = site.function, .kind = "later"}, .thread = state.thread})};
    const bool is_held = done.holds_thread || std::string_view(site.function).starts_with("MPI_Wait");
    if (is_held) later->series->time += inside;
    if (is_held) later->series->own_files += inside;
    (done.what == Operation::read ? later->series->read_bytes : later->series->written_bytes) +=
        std::max<int64_t>(done.result, 0);
}

// Of an asynchronous request, only the part since the MPI call began is that call's.
[[gnu::noinline]] void count_inside_mpi(runtime::Thread& thread, const File& file, const Done& done) {
    runtime::FileTime& time = thread.files;
    const uint64_t bytes = std::max<int64_t>(done.result, 0);
    const Ticks inside = done.end - std::clamp(thread.lane->now.entered, done.start, done.end);
    time.ticks += inside;
    if (!file.is_logged()) return;
    const auto& site = runtime::record<channel::SiteRecord>(thread.lane->now.site);
    const bool is_passing = site.role == schema::Role::point_to_point || site.role == schema::Role::poll ||
                            site.role == schema::Role::collective;
    if (is_passing && done.what <= Operation::write && thread.io != nullptr)
        count_for_earlier_call(*static_cast<ThreadState*>(thread.io), site, done, inside);
    if (done.what <= Operation::write) (done.what == Operation::read ? time.read_bytes : time.written_bytes) += bytes;

    if (time.logs_all) {
        time.logs_all = thread.spans.add_regardless(file.id, done.what, done.start, done.end, bytes);
    } else {
        thread.spans.add(file.id, done.what, done.start, done.end, bytes);
    }
}

}  // namespace

void count_own_time(Ticks duration) {
    auto* time = own_time();
    if (time == nullptr || runtime::current_thread->call_frame != 0) return;
    runtime::current_thread->files.ticks += duration;
    runtime::note_file_time(duration);
    time->own += duration;
    const channel::MpiFacts& mpi = runtime::header().mpi;
    if (mpi.has_rank.load(std::memory_order_relaxed) != 0 && mpi.finalize_entered == 0) time->own_with_mpi += duration;
}

void count(const File& file, const Done& done) {
    runtime::Thread* thread = runtime::current_thread;
    if (thread == file.owner && thread != nullptr) [[likely]] {
        add_to<false>(*file.metrics, done);
    } else {
        add_to_shared(file, done);
    }
    if (thread == nullptr || !file.is_timed()) return;
    if (thread->call_frame != 0) return count_inside_mpi(*thread, file, done);
    if (done.holds_thread) count_own_time(done.end - done.start);
    if (file.is_logged())
        thread->spans.add(file.id, done.what, done.start, done.end, std::max<int64_t>(done.result, 0));
}

void count_untimed(const File& file, Operation what, int64_t result) {
    add_to<false>(*file.metrics, {what, 0, 0, result});
}

void count_unlogged(const File& file, const runtime::GuardedStride& stride) {
    if (stride.skipped() != 0 && file.is_logged()) runtime::count_loss(schema::Loss::brief_spans, stride.skipped());
}

void count_timed(const File& file, const Done& done, runtime::GuardedStride& stride) {
    count(file, done);
    count_unlogged(file, stride);
    const Ticks estimate = stride.time(own_state()->allowance, done.start, done.end);
    if (stride.has_stepped_down()) file.metrics->is_estimated = 1;
    if (estimate == 0) return;
    add_to<false>(*file.metrics, {.what = done.what, .start = 0, .end = estimate, .is_whole = false});
    if (done.what == Operation::write && static_cast<uint64_t>(done.result) < schema::small_transfer_bytes)
        file.metrics->small_writing += estimate;
    count_own_time(estimate);
}

}  // namespace parscope::io
