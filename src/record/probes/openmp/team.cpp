#include "record/probes/openmp/team.hpp"

#include <algorithm>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/stepping.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/turns.hpp"
#include "schema/threads.hpp"

namespace parscope::openmp {
namespace {

using RegionSeries = runtime::Series<schema::ParallelRegion>;
using Span = schema::ParallelRegion::Span;

// One thread's visits to one region. Never freed.
struct Visits {
    RegionSeries series;
    runtime::GuardedStride stride;
};

struct Member {
    RegionSeries series;
    uintptr_t code = 0;
    bool has_joined = false;
    bool is_busy = false;
    bool is_at_lock = false;
    bool was_busy_outside = false;
    int32_t brought = 0;  // threads that were not at work before it opened the region
    Ticks opened = 0;
    Ticks since = 0;
    Ticks mpi_before = 0;

    // Until its stride has heard of this visit. In one that is not timed, the clock stands still.
    Visits* visits = nullptr;
    bool is_untimed = false;
    Ticks busy_in_visit = 0;
    Ticks at_locks_in_visit = 0;
};

constexpr uint32_t max_depth = 16;
constexpr uintptr_t within = uintptr_t{1} << 63;

// The first member is the thread as one that another has called in. It stays so after the region's body, since it may
// run tasks in the last barrier, from which it does not return. The others are for the regions that it has opened.
struct Worker {
    runtime::Thread* thread = nullptr;
    uint32_t depth = 0;
    uint32_t too_deep = 0;
    uint32_t unloads = 0;
    Member members[max_depth + 1];
    runtime::FlatMap<Visits*> by_region;
    runtime::Allowance allowance{schema::Loss::stepped_down_openmp, 4};
    Visits not_kept;

    Member& present() { return members[depth]; }
};

constexpr uint32_t max_series = 16384;
constinit std::atomic<uint32_t> series_made{0};
constinit std::atomic<int32_t> threads_at_work{0};

[[gnu::cold]] Worker* make_worker() {
    const runtime::KeepErrno keep;
    runtime::Thread* thread = runtime::begin_thread();
    if (thread == nullptr) return nullptr;
    if (thread->openmp == nullptr) thread->openmp = runtime::make<Worker>();
    auto* worker = static_cast<Worker*>(thread->openmp);
    if (worker != nullptr) worker->thread = thread;
    return worker;
}

[[gnu::always_inline]] inline Worker* this_worker() {
    const runtime::Thread* thread = runtime::current_thread;
    return thread != nullptr && thread->openmp != nullptr ? static_cast<Worker*>(thread->openmp) : make_worker();
}

Visits& visits_to(Worker& worker, uintptr_t code, uint32_t threads, bool is_nested) {
    if (const uint32_t unloads = runtime::unloads.load(std::memory_order_relaxed);
        std::exchange(worker.unloads, unloads) != unloads)
        worker.by_region.clear();
    const channel::MpiFacts& mpi = runtime::header().mpi;
    const bool is_outside_mpi = mpi.init_returned == 0 || mpi.finalize_entered != 0;
    Visits** known = worker.by_region.insert(channel::mix(code, threads << 2 | is_nested << 1 | is_outside_mpi));
    if (known != nullptr && *known != nullptr) return **known;
    const runtime::ReentrancyGuard guard;
    RegionSeries series;
    if (known != nullptr && series_made < max_series && (*known = runtime::make<Visits>()) != nullptr) {
        series_made++;
        series = (*known)->series = runtime::add_series<schema::ParallelRegion>(
            {.labels = {"OpenMP"},
             .thread = worker.thread->number,
             .place = code == 0 ? 0 : runtime::locate_code(code & ~within)});
    }
    if (series.id == 0) runtime::count_loss(schema::Loss::openmp_not_measured);
    series->threads = threads;
    series->is_within = (code & within) != 0;
    series->is_nested = is_nested;
    series->is_outside_mpi = is_outside_mpi;
    return series.id != 0 ? **known : worker.not_kept = {};
}

// A visit that has proved long is timed from then on.
Ticks clock_of(Member& member) {
    if (member.is_untimed && !member.visits->stride.has_proved_long()) return member.opened;
    member.is_untimed = false;
    return runtime::ticks();
}

// The visits that were skipped are taken to have been divided as this one was.
void end_visit(Worker& worker, Member& member, Ticks end, bool has_led) {
    Visits* const visits = std::exchange(member.visits, nullptr);
    if (visits == nullptr) return;
    if (std::exchange(member.is_untimed, false)) return visits->stride.skip();
    const Ticks estimate = visits->stride.time(worker.allowance, member.opened, end);
    if (visits->stride.has_stepped_down()) member.series->is_estimated = 1;
    if (estimate == 0) return;
    const auto scaled = [&](Ticks part) { return estimate * (part * 1024 / (end - member.opened + 1)) / 1024; };
    if (has_led) member.series->time += estimate;
    member.series->busy += scaled(member.busy_in_visit);
    member.series->at_locks += scaled(member.at_locks_in_visit);
}

void begin_work(const Worker& worker, Member& member, Ticks now) {
    if (std::exchange(member.is_at_lock, false)) {
        member.series->at_locks += now - member.since;
        member.at_locks_in_visit += now - member.since;
    }
    member.is_busy = true;
    member.series->busy_since = member.since = now;
    member.mpi_before = worker.thread->mpi_ticks;
}

void end_work(const Worker& worker, Member& member, Ticks now) {
    member.is_busy = false;
    member.series->busy_since = 0;
    member.series->busy += now - member.since;
    member.busy_in_visit += now - member.since;
    member.series->in_mpi += worker.thread->mpi_ticks - member.mpi_before;
    if (member.series.id != 0 && !member.is_untimed)
        worker.thread->spans.add(member.series.id, Span::busy, member.since, now);
    member.since = now;
}

void forget_process() {
    series_made = 0;
    threads_at_work = 0;
}

// The threads of nested teams come and go. Once series are scarce, one adds to those of the thread before it.
void take_over(runtime::Thread& thread) {
    auto* worker = static_cast<Worker*>(thread.openmp);
    if (worker == nullptr) return;
    worker->depth = worker->too_deep = 0;
    worker->members[0] = {};
    if (series_made < max_series / 8) worker->by_region.clear();
}

PARSCOPE_PROBE(.begin_process = forget_process, .begin_thread = take_over);

}  // namespace

void open_region() {
    Worker* worker = this_worker();
    if (worker == nullptr) return;
    if (worker->depth == max_depth) {
        worker->too_deep++;
        return runtime::count_loss(schema::Loss::openmp_not_measured);
    }
    const Ticks now = runtime::ticks();
    Member& outer = worker->present();
    worker->members[++worker->depth] = {.was_busy_outside = outer.is_busy, .opened = now};
    // One with regions inside it is always timed.
    if (outer.visits != nullptr) std::exchange(outer.visits, nullptr)->stride = {};
    outer.is_untimed = false;
    if (!outer.is_busy) return;
    end_work(*worker, outer, now);
    outer.series->nested_since = now;
}

void join_team(uintptr_t code, uint32_t threads) {
    Worker* worker = this_worker();
    if (worker == nullptr || worker->too_deep != 0) return;
    Member& member = worker->present();
    if (member.is_busy) end_work(*worker, member, clock_of(member));
    end_visit(*worker, member, member.since, false);
    const bool leads = worker->depth > 0 && !member.has_joined;
    const bool is_nested = leads && worker->members[worker->depth - 1].has_joined;
    Visits& visits = visits_to(*worker, code, threads, is_nested);
    member.series = visits.series;
    member.visits = is_nested ? nullptr : &visits;
    member.is_untimed = member.visits != nullptr && visits.stride.skips();
    member.busy_in_visit = member.at_locks_in_visit = 0;
    member.is_at_lock = false;
    if (!leads) member.opened = member.is_untimed ? visits.stride.likely_start() : runtime::ticks();
    member.code = code;
    member.has_joined = true;
    member.series->joins++;
    if (leads) {
        member.brought = static_cast<int32_t>(threads) - (is_nested ? 1 : 0);
        const int32_t at_once = threads_at_work.fetch_add(member.brought, std::memory_order_relaxed) + member.brought;
        member.series->at_once = std::max<int64_t>(member.series->at_once, at_once);
        member.series->calls++;
        member.series->time_since = member.opened;
    }
    begin_work(*worker, member, leads && !member.is_untimed ? runtime::ticks() : member.opened);
}

void close_region() {
    Worker* worker = this_worker();
    if (worker == nullptr || worker->depth == 0) return;
    if (worker->too_deep != 0) {
        worker->too_deep--;
        return;
    }
    Member& member = worker->members[worker->depth--];
    const Ticks now = clock_of(member);
    if (member.is_busy) end_work(*worker, member, now);
    threads_at_work.fetch_sub(member.brought, std::memory_order_relaxed);
    member.series->time_since = 0;
    member.series->time += now - member.opened;
    if (member.series.id != 0 && !member.is_untimed)
        worker->thread->spans.add(member.series.id, Span::region, member.opened, now, member.series->threads);
    end_visit(*worker, member, now, true);
    if (worker->depth == 0) runtime::count_parallel_region(member.code, now);
    if (!member.was_busy_outside) return;
    Member& outer = worker->present();
    outer.series->nested_since = 0;
    outer.series->nested += now - member.opened;
    begin_work(*worker, outer, now);
}

uintptr_t code_within_present_region() {
    Worker* worker = this_worker();
    return worker != nullptr && worker->present().has_joined ? worker->present().code | within : 0;
}

bool set_busy(bool is_busy) {
    Worker* worker = this_worker();
    if (worker == nullptr || worker->too_deep != 0) return is_busy;
    Member& member = worker->present();
    if (!member.has_joined || member.is_busy == is_busy) return is_busy;
    (is_busy ? begin_work : end_work)(*worker, member, clock_of(member));
    return !is_busy;
}

bool wait_for_lock() {
    const bool was_busy = set_busy(false);
    if (was_busy) this_worker()->present().is_at_lock = true;
    return was_busy;
}

void count_task() {
    Worker* worker = this_worker();
    if (worker == nullptr) return;
    const Member& member = worker->present();
    (member.has_joined ? member.series : visits_to(*worker, 0, 0, false).series)->tasks++;
}

}  // namespace parscope::openmp
