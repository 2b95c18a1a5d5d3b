// Starting and ending MPI, which is when a process learns its rank.
#include <cstdio>

#include "record/channel/launcher.hpp"
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/request_object.hpp"
#include "record/probes/mpi/transfer.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/off_cpu.hpp"
#include "record/runtime/process.hpp"

namespace parscope::mpi {
namespace {

constinit std::atomic<int> open_sessions{0};  // MPI_Init opens one too
constinit Word session_of_world_group = 0;

channel::MpiFacts& facts() { return runtime::header().mpi; }

void note_library() {
    constexpr size_t max_version_size = 8192;
    auto* version = static_cast<char*>(runtime::allocate(max_version_size + 1));
    int length = 0;
    if (version != nullptr && ask(Id::MPI_Get_library_version, version, &length))
        snprintf(facts().library, sizeof facts().library, "%.*s", static_cast<int>(strcspn(version, "\n")), version);
    runtime::release(version, max_version_size + 1);
}

void before_start(runtime::Thread& thread) {
    const runtime::ReentrancyGuard guard;
    thread.log.prepare();
    if (facts().world != 0) return;
    facts().world = channel::launch_key().value;
    note_library();
}

void join_world(Call& call, Word group) {
    const runtime::ReentrancyGuard guard;
    world.group = group;
    if (facts().has_rank != 0 || group == 0) return;
    check_status_layout();
    find_request_layout();
    ask(Id::MPI_Group_rank, group, &world.rank);
    ask(Id::MPI_Group_size, group, &world.size);
    world.on_one_node = channel::job_is_on_one_node(world.size);
    runtime::budget.share_out(world.size);
    if (schema::follows_steps(world.rank, world.size))
        caller_of(call.thread).turns.start(call.thread, schema::steps_by_mpi);
    facts().rank = world.rank;
    facts().size = world.size;
    facts().init_returned = call.end;
    facts().has_rank.store(1, std::memory_order_release);
}

Word shut_down(runtime::Thread& thread, CallSite& site, Word* arguments) {
    if (--open_sessions == 0) facts().finalize_entered = runtime::ticks();
    runtime::follow_mpi_span(thread);
    // That took microseconds, and the span ends where the call begins.
    if (open_sessions == 0) facts().finalize_entered = runtime::ticks();
    Call call(thread, site, arguments);
    call.run();
    thread.mpi_ticks -= call.busy;
    const Word result = call.finish();
    thread.log.flush();
    return result;
}

}  // namespace

Word behaviour::init(runtime::Thread& thread, CallSite& site, Word* arguments) {
    before_start(thread);
    Call call(thread, site, arguments);
    if (call.run()) {
        int level = abi.thread_multiple;
        ask(Id::MPI_Query_thread, &level);
        world.concurrent = world.concurrent || level >= abi.thread_multiple;
        open_sessions++;
        facts().finalize_entered = 0;
        if (world.group == 0) join_world(call, ask_for_handle(Id::MPI_Comm_group, abi.comm_world));
        if (InUse all(abi.comm_world); all.is_described()) (world.comm_world = &*all)->is_permanent = true;
        InUse(abi.comm_self).is_described();
    }
    thread.mpi_ticks -= call.busy;  // as in the summary, starting and ending MPI is no time in it
    runtime::follow_mpi_span(thread);
    return call.finish();
}

Word behaviour::init_session(runtime::Thread& thread, CallSite& site, Word* arguments) {
    world.concurrent = true;
    before_start(thread);
    Call call(thread, site, arguments);
    if (call.run()) {
        open_sessions++;
        facts().finalize_entered = 0;
        if (world.group == 0) {
            session_of_world_group = handle_at(arguments[2]);
            join_world(call, ask_for_handle(Id::MPI_Group_from_session_pset, session_of_world_group, "mpi://WORLD"));
        }
    }
    thread.mpi_ticks -= call.busy;
    runtime::follow_mpi_span(thread);
    return call.finish();
}

Word behaviour::finalize(runtime::Thread& thread, CallSite& site, Word* arguments) {
    const Word result = shut_down(thread, site, arguments);
    if (session_of_world_group == 0) world.group = 0;
    return result;
}

// A session may refuse to end while a group of its own is left.
Word behaviour::finalize_session(runtime::Thread& thread, CallSite& site, Word* arguments) {
    if (arguments[0] != 0 && handle_at(arguments[0]) == session_of_world_group) {
        free_group(std::exchange(world.group, 0));
        session_of_world_group = 0;
    }
    return shut_down(thread, site, arguments);
}

// It does not return, and the launcher may kill the collector too, so it is counted and stored first.
Word behaviour::abort_job(runtime::Thread& thread, CallSite& site, Word* arguments) {
    thread.flush_log();
    site.counters.count_call(0);
    const Ticks start = runtime::ticks();
    thread.log.finish(thread.log.keeps(start, false), schema::EventKind::call, site.counters.id(), start, start, 0, 1);
    thread.log.flush();
    channel::Now& now = thread.lane->now;
    now.site = site.counters.id();
    now.awaited_count = 0;
    now.entered = start;
    facts().abort_code = as_int(arguments[1]);
    facts().aborted = 1;
    runtime::flush_to_run();
    const Word result = forward<2>(site.next, arguments);
    now.entered = 0;
    facts().aborted = 0;
    return result;
}

}  // namespace parscope::mpi
