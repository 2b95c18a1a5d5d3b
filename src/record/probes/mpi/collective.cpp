// Collective operations, those that create communicators included.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forms.hpp"
#include "record/probes/mpi/volume.hpp"

namespace parscope::mpi {
namespace {

using schema::Needs;

struct Dependence {
    Needs needs = Needs::all;
    Rank peer = schema::no_peer;
};

Dependence dependence_of(const Call& call, Communicator& communicator, bool among_neighbours) {
    const Pattern pattern = call.function.pattern;
    if (among_neighbours) return {Needs::neighbours};
    if (pattern == Pattern::scan || pattern == Pattern::exscan) return {Needs::lower_ranks, Rank(communicator.rank)};
    const size_t root_at = root_position(pattern);
    if (root_at == 0) return {};
    const bool spreads = pattern == Pattern::bcast || pattern == Pattern::scatter || pattern == Pattern::scatterv;
    switch (place_of(communicator, call.integer(root_at))) {
        case Place::root: return {spreads ? Needs::nobody : Needs::all, world.rank};
        case Place::member:
            return {spreads ? Needs::root : Needs::nobody, communicator.world_rank(call.integer(root_at))};
        default: return {Needs::nobody};
    }
}

// Every rank must decide this alike, so it leaves out the operations whose counts differ between ranks.
bool releases_world_together(const Call& call, const Communicator& communicator, const Request& operation) {
    if (call.mode() != blocking || communicator.is_inter || communicator.size != world.size) return false;
    switch (call.function.pattern) {
        case Pattern::barrier: return true;
        case Pattern::allreduce:
        case Pattern::allgather:
        case Pattern::alltoall: return operation.needs == Needs::all && operation.received_bytes > 0;
        default: return false;
    }
}

// The communicator comes before the request, and before a persistent operation's info.
template <size_t arity>
Word operate(Call& call, bool among_neighbours) {
    const size_t after = call.mode() == blocking ? 0 : call.mode() == immediate ? 1 : 2;
    InUse communicator(call.arguments[call.function.arity - 1 - after], world.communicators, call.concurrent);
    const bool was_known = static_cast<bool>(communicator);
    Dependence dependence = was_known ? dependence_of(call, *communicator, among_neighbours) : Dependence();
    Request operation = enter_collective(call, communicator, dependence.needs, dependence.peer);
    if (!call.run<arity>() || !communicator.is_described()) return call.finish();

    if (!was_known) dependence = dependence_of(call, *communicator, among_neighbours);
    const Neighbours* neighbours = among_neighbours ? &communicator->find_neighbours(communicator.handle()) : nullptr;
    const Volume volume = collective_volume(call, *communicator, neighbours);
    operation.needs = dependence.needs;
    operation.peer = dependence.peer;
    operation.sent_bytes = volume.sent;
    operation.received_bytes = volume.received;
    operation.buffers = buffers_of(call, volume);
    leave_collective(call, *communicator, operation);
    if (call.mode() == blocking) {
        const WorldLock lock(call.concurrent);
        count_transfer(call.site, operation.buffers, volume.sent, volume.received, call.busy);
    }
    const Word result = call.finish();
    // Ranks on one node share a clock, which is better than any collective's end.
    if (!world.on_one_node && releases_world_together(call, *communicator, operation))
        call.thread.log.synchronise(call.end);
    return result;
}

template <bool among_neighbours>
struct Collective {
    template <size_t arity>
    static Word run(Call& call) {
        return operate<arity>(call, among_neighbours);
    }
};

}  // namespace

Word behaviour::collective(runtime::Thread& thread, CallSite& site, Word* arguments) {
    using enum Pattern;
    return choose_form<Collective<false>, Form{1, barrier}, Form{5, bcast}, Form{6, allreduce}, Form{7, reduce},
                       Form{7, allgather}, Form{7, alltoall}, Form{8, gather}, Form{8, scatter}, Form{9, alltoallv},
                       Form{2, barrier, immediate}, Form{6, bcast, immediate}, Form{7, allreduce, immediate}>(
        thread, site, arguments);
}

Word behaviour::neighbourhood(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return choose_form<Collective<true>>(thread, site, arguments);
}

// The parent is the first argument.
Word behaviour::derive_communicator(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    InUse parent(arguments[0]);
    Request operation = enter_collective(call, parent, Needs::all, schema::no_peer);
    if (!call.run() || !parent.is_described()) return call.finish();

    leave_collective(call, *parent, operation);
    const uint32_t child = ++parent->children;
    const Word handle = handle_at(arguments[site.function->result]);
    // A duplicate must not be used before its request is complete, but has its parent's members.
    const Word like = call.mode() == blocking ? handle : parent.handle();
    if (Communicator* made = handle == abi.comm_null ? nullptr : describe_communicator(like)) {
        made->id = derived_identity(*made, like, parent->id, child);
        enter_handle(world.communicators, handle, made);
    }
    return call.finish();
}

// One whose members have no parent in common.
Word behaviour::make_communicator(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    const Word handle = call.run() ? handle_at(arguments[site.function->result]) : abi.comm_null;
    if (Communicator* made = handle == abi.comm_null ? nullptr : describe_communicator(handle)) {
        made->id = identity_by_members(*made, handle);
        Request operation{.kind = Request::Kind::collective, .needs = Needs::all, .peer = schema::no_peer};
        leave_collective(call, *made, operation);
        enter_handle(world.communicators, handle, made);
    }
    return call.finish();
}

Word behaviour::free_communicator(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    const InUse freed(arguments[0] == 0 ? 0 : handle_at(arguments[0]));
    if (call.run() && freed) remove_handle(world.communicators, freed.handle(), &*freed);
    return call.finish();
}

}  // namespace parscope::mpi
