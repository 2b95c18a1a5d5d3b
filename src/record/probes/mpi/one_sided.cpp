// Windows, and the calls that read and write other ranks' memory through them.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forms.hpp"
#include "record/probes/mpi/volume.hpp"

namespace parscope::mpi {
namespace {

size_t target_position(Pattern pattern) {
    return pattern == Pattern::get_accumulate ? 6 : pattern == Pattern::compare_and_swap ? 4 : 3;
}

// With MPI_NO_OP the origin's arguments are ignored.
Volume volume_of(const Call& call) {
    const auto one_of = [&](size_t type_at) { return call.site.type.bytes_of(1, call.arguments[type_at]); };
    const auto only_reads = [&](size_t operation_at) { return as_handle(call.arguments[operation_at]) == abi.no_op; };
    switch (call.function.pattern) {
        case Pattern::put: return {call.bytes(1, 2), 0};
        case Pattern::get: return {0, call.bytes(1, 2)};
        case Pattern::get_accumulate: return {only_reads(10) ? 0 : call.bytes(1, 2), call.bytes(4, 5)};
        case Pattern::fetch_and_op: return {only_reads(5) ? 0 : one_of(2), one_of(2)};
        default: return {2 * one_of(3), one_of(3)};
    }
}

// So that the call which completes the request can name the target. That is no `peer`, since no message is awaited.
void remember_access(Call& call, const Communicator& window, Rank target, uint64_t bytes) {
    Request request{
        .kind = PartKind::access, .rank = target, .peer = schema::no_peer, .identity = window.id, .sent_bytes = bytes};
    Communicator* replaced = nullptr;
    {
        const WorldLock lock(call.concurrent);
        activate(call, request, call.busy);
        replaced = remember(world.requests, handle_at(call.last_argument()), request);
    }
    stop_using(replaced);
}

struct Access {
    template <size_t arity>
    static Word run(Call& call) {
        const InUse window(call.arguments[call.function.arity - (call.mode() == blocking ? 1 : 2)], world.windows,
                           call.concurrent);
        if (!call.run<arity>()) return call.finish();
        const int target = call.integer(target_position(call.function.pattern));
        const Volume volume = target == abi.proc_null ? Volume() : volume_of(call);
        const Rank peer = window ? window->world_rank(target) : schema::foreign_peer;
        const Buffers buffers = buffers_of(call, volume);
        {
            const WorldLock lock(call.concurrent);
            count_transfer(call.site, buffers, volume.sent, volume.received, call.busy);
            if (target != abi.proc_null) {
                auto& counter = peer_counter(schema::Counted::one_sided, peer);
                counter.count++;
                counter.sent_bytes += volume.sent;
                counter.received_bytes += volume.received;
                if (window) window->epochs.open.add(peer, volume.sent + volume.received);
            }
        }
        if (target != abi.proc_null)
            log_part(call, PartKind::access, {.peer = peer, .tag = schema::no_tag, .identity = window ? window->id : 0},
                     volume.sent + volume.received, call.start);
        if (call.mode() == immediate && window && target != abi.proc_null)
            remember_access(call, *window, peer, volume.sent + volume.received);
        return call.finish();
    }
};

// Runs a call that is collective over a window.
bool synchronise(Call& call, const InUse& window) {
    Request operation = enter_collective(call, window, schema::Needs::all, schema::no_peer);
    if (!call.run() || !window) return false;
    leave_collective(call, *window, operation);
    return true;
}

}  // namespace

Word behaviour::one_sided(runtime::Thread& thread, CallSite& site, Word* arguments) {
    using enum Pattern;
    return choose_form<Access, Form{8, put}, Form{9, put}, Form{8, get}, Form{12, get_accumulate},
                       Form{7, fetch_and_op}>(thread, site, arguments);
}

// (assertion, window)
Word behaviour::fence(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    synchronise(call, InUse(arguments[1], world.windows));
    return call.finish();
}

Word behaviour::make_window(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    InUse parent(arguments[site.function->over]);
    Request operation = enter_collective(call, parent, schema::Needs::all, schema::no_peer);
    if (!call.run() || !parent.is_described()) return call.finish();
    leave_collective(call, *parent, operation);
    const uint32_t child = ++parent->children;
    if (Communicator* made = describe_communicator(parent.handle())) {
        made->id = derived_identity(*made, parent.handle(), parent->id, child);
        enter_handle(world.windows, handle_at(arguments[site.function->result]), made);
    }
    return call.finish();
}

Word behaviour::free_window(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    const InUse window(arguments[0] == 0 ? 0 : handle_at(arguments[0]), world.windows);
    if (synchronise(call, window)) remove_handle(world.windows, window.handle(), &*window);
    return call.finish();
}

}  // namespace parscope::mpi
