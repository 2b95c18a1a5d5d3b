// One-sided synchronisation other than fences: locks and flushes, and post, start, complete and wait.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forms.hpp"
#include "record/probes/mpi/transfer.hpp"

namespace parscope::mpi {
namespace {

using schema::Signal;

void log_partner(Call& call, const Communicator& window, PartKind kind, Rank peer, Signal signal, uint64_t bytes,
                 Ticks posted) {
    log_part(call, kind, {.peer = peer, .tag = static_cast<int32_t>(signal), .identity = window.id}, bytes, posted);
}

void log_target(Call& call, const Communicator& window, Rank target, uint64_t bytes) {
    log_partner(call, window, PartKind::target, target, window.epochs.unlock, bytes, call.start);
}

// Runs a call whose last argument is a window, and after its success `describe`.
template <class Describe>
struct OnWindow {
    template <size_t arity>
    static Word run(Call& call) {
        const InUse window(call.last_argument(), world.windows, call.concurrent);
        if (call.run<arity>() && window) Describe()(call, *window);
        return call.finish();
    }
};

template <Form... forms, class Describe>
Word on_window(runtime::Thread& thread, CallSite& site, Word* arguments, Describe /*lambda*/) {
    return choose_form<OnWindow<Describe>, forms...>(thread, site, arguments);
}

// A flush or an unlock takes a rank before the window, or else means all.
Rank flushed_rank(const Call& call, Communicator& window) {
    return call.function.arity == 1 ? schema::any_peer : window.world_rank(call.integer(0));
}

// After a local flush the bytes are on their way, but a later flush may still need their target.
void complete_one(Call& call, Communicator& window, Rank target, bool is_local) {
    uint64_t bytes = 0;
    {
        const WorldLock lock(call.concurrent);
        OpenAccesses& open = window.epochs.open;
        if (OpenAccesses::Target* known = open.find(target)) {
            bytes = std::exchange(known->bytes, 0);
            if (!is_local) *known = open.targets[--open.count];
        }
    }
    log_target(call, window, target, bytes);
}

// With `needs_all` the call may depend on ranks that were never accessed.
void complete_all(Call& call, Communicator& window, bool is_local, bool needs_all) {
    const WorldLock lock(call.concurrent);
    OpenAccesses& open = window.epochs.open;
    const bool is_listed = !needs_all && !open.has_more;
    uint64_t bytes = std::exchange(open.more_bytes, 0);
    for (uint32_t i = 0; i < open.count; i++) {
        if (is_listed) log_target(call, window, open.targets[i].rank, open.targets[i].bytes);
        bytes += std::exchange(open.targets[i].bytes, 0);
    }
    if (!is_listed || open.count == 0) log_target(call, window, is_listed ? schema::no_peer : schema::any_peer, bytes);
    if (is_local) return;
    open.count = 0;
    open.has_more = false;
}

void describe_flush(Call& call, Communicator& window, bool is_local) {
    const Rank target = flushed_rank(call, window);
    if (target == schema::any_peer) return complete_all(call, window, is_local, false);
    complete_one(call, window, target, is_local);
}

// The program may free the group before the epoch ends, and mostly gives the same one every time.
void open_epoch(const Call& call, EpochGroup& group) {
    const Word handle = as_handle(call.arguments[0]);
    const uint32_t freed = world.freed_groups.load(std::memory_order_relaxed);
    group.opened = call.start;
    if (group.handle == handle && group.freed_groups == freed) return;
    group.release();
    group = {.handle = handle, .freed_groups = freed, .opened = call.start};
    ask(Id::MPI_Group_size, handle, &group.size);
    if (group.size <= 0 || group.size > max_named_partners) return;
    group.ranks = static_cast<Rank*>(runtime::allocate(group.size * sizeof(Rank)));
    for (int i = 0; group.ranks != nullptr && i < group.size; i++) group.ranks[i] = world_rank_in(handle, i);
}

void log_group(Call& call, const Communicator& window, const EpochGroup& group, PartKind kind, Signal signal) {
    if (group.ranks == nullptr)
        log_partner(call, window, kind, group.size == 0 ? schema::no_peer : schema::any_peer, signal, 0, group.opened);
    for (int i = 0; call.kept && group.ranks != nullptr && i < group.size; i++)
        log_partner(call, window, kind, group.ranks[i], signal, 0, group.opened);
}

void describe_end_of_exposure(Call& call, Communicator& window) {
    log_group(call, window, window.epochs.origins, PartKind::awaited_signal, Signal::complete);
}

}  // namespace

// (type, rank, assertion, window), or for all ranks (assertion, window)
Word behaviour::lock_window(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window(thread, site, arguments, [](Call& call, Communicator& window) {
        const bool is_one = call.function.arity == 4;
        const Rank target = is_one ? window.world_rank(call.integer(1)) : schema::any_peer;
        const WorldLock lock(call.concurrent);
        window.epochs.unlock =
            is_one && call.integer(0) == abi.lock_exclusive ? Signal::exclusive_unlock : Signal::shared_unlock;
        log_target(call, window, target, 0);
    });
}

Word behaviour::unlock_window(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window(thread, site, arguments, [](Call& call, Communicator& window) {
        const Rank target = flushed_rank(call, window);
        target == schema::any_peer ? complete_all(call, window, false, true)
                                   : complete_one(call, window, target, false);
        log_partner(call, window, PartKind::signal, target, window.epochs.unlock, 0, call.start);
    });
}

Word behaviour::flush(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window<Form{1}, Form{2}>(thread, site, arguments,
                                       [](Call& call, Communicator& window) { describe_flush(call, window, false); });
}

Word behaviour::flush_locally(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window<Form{1}, Form{2}>(thread, site, arguments,
                                       [](Call& call, Communicator& window) { describe_flush(call, window, true); });
}

// (group, assertion, window). MPI may wait for the targets to post here, or in any call up to MPI_Win_complete.
Word behaviour::begin_access(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window(thread, site, arguments, [](Call& call, Communicator& window) {
        open_epoch(call, window.epochs.targets);
        log_group(call, window, window.epochs.targets, PartKind::awaited_signal, Signal::post);
    });
}

Word behaviour::end_access(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window(thread, site, arguments, [](Call& call, Communicator& window) {
        log_group(call, window, window.epochs.targets, PartKind::awaited_signal, Signal::post);
        log_group(call, window, window.epochs.targets, PartKind::signal, Signal::complete);
        complete_all(call, window, false, false);
    });
}

// (group, assertion, window)
Word behaviour::expose(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window(thread, site, arguments, [](Call& call, Communicator& window) {
        open_epoch(call, window.epochs.origins);
        log_group(call, window, window.epochs.origins, PartKind::signal, Signal::post);
    });
}

Word behaviour::end_exposure(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return on_window(thread, site, arguments,
                     [](Call& call, Communicator& window) { describe_end_of_exposure(call, window); });
}

// (window, flag)
Word behaviour::test_exposure(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    if (!call.poll([] {}, [&] { return call.integer_behind(site.function->result) > 0; })) return call.result;
    const InUse window(arguments[0], world.windows);
    if (call.has_succeeded() && window) describe_end_of_exposure(call, *window);
    return call.finish();
}

}  // namespace parscope::mpi
