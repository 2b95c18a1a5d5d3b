// MPI calls: counted, numbered and logged as the probe would have.
#include <algorithm>

#include "import/builder/state.hpp"

namespace parscope::importing {
namespace {

using format::Part;
using schema::Counted;
using schema::Needs;
using schema::PartKind;
using schema::Role;

// Requests that are freed while active never complete.
constexpr size_t max_requests = 1U << 20;

// A call for a message that comes outside any.
class StandIn {
public:
    StandIn(ThreadState& thread, Nanoseconds time, const char* name)
        : thread_(thread), is_needed_(thread.work().call.depth == 0) {
        if (is_needed_)
            ThreadBuilder(thread).begin_call(time, thread.run.add_function(name, MpiTraits{Role::point_to_point}));
    }

    void end() {
        if (is_needed_) thread_.end_call();
    }

private:
    ThreadState& thread_;
    bool is_needed_;
};

void add_part(ThreadState& thread, const Part& part) {
    std::vector<Part>& parts = thread.work().call.parts;
    require_at_most(parts.size() + 1, RunBuilder::max_names, "messages in one call");
    parts.push_back(part);
}

void add_bytes(ThreadState& thread, Bytes more) {
    std::optional<Bytes>& bytes = thread.work().call.bytes;
    const Bytes earlier = bytes.value_or(Bytes());
    bytes = {earlier.sent + more.sent, earlier.received + more.received};
}

void count_size(ThreadState& thread, MpiFunctionId function, SiteId site, Bytes bytes, Nanoseconds time) {
    Gain& gain = thread.gain(Counted::sizes, site, schema::size_key(std::max(bytes.sent, bytes.received)));
    gain.count++;
    gain.time += time;
    gain.sent_bytes += bytes.sent;
    gain.received_bytes += bytes.received;
    thread.run.function(function).has_sizes = true;
}

Numbering& numbering_of(ProcessState& process, const Message& message) {
    require_at_most(process.numberings.size(), RunBuilder::max_names, "pairs of peer and tag in one process");
    return process.numberings[{message.communicator, uint64_t{static_cast<uint32_t>(message.peer)} << 16 |
                                                         static_cast<uint32_t>(message.tag) % schema::tag_classes}];
}

Part part_of(PartKind kind, const Message& message, uint32_t number, Nanoseconds posted) {
    if (!message.is_matchable) number = 0;
    return {kind,          Needs::all, message.peer < 0 ? schema::foreign_peer : message.peer,
            message.tag,   number,     message.communicator,
            message.bytes, posted};
}

Part count_sent(ThreadState& thread, PartKind kind, const Message& message) {
    const Part part = part_of(kind, message, ++numbering_of(thread.process, message).sent, thread.work().call.start);
    Gain& gain = thread.gain(Counted::messages, 0, part.peer);
    gain.count++;
    gain.sent_bytes += message.bytes;
    add_bytes(thread, {message.bytes, 0});
    add_part(thread, part);
    return part;
}

void count_received(ThreadState& thread, const Message& message, Nanoseconds posted) {
    const Part part = part_of(PartKind::receive, message, ++numbering_of(thread.process, message).received, posted);
    Gain& gain = thread.gain(Counted::messages, 0, part.peer);
    gain.received_count++;
    gain.received_bytes += message.bytes;
    add_part(thread, part);
}

// One with the number 0 is joined with no other, so that its waiting is unknown.
Part count_collective(ThreadState& thread, PartKind kind, const Collective& operation) {
    const OpenCall& call = thread.work().call;
    ProcessState& process = thread.process;
    require_at_most(process.collectives.size(), RunBuilder::max_names, "communicators in one process");
    const Bytes bytes = operation.bytes.value_or(Bytes());
    Part part{.kind = kind,
              .tag = operation.members,
              .number = ++process.collectives[operation.communicator],
              .communicator = operation.communicator,
              .bytes = bytes.sent + bytes.received,
              .posted = call.start};
    const Flow flow = thread.run.function(call.function).traits.flow;
    const std::optional<Rank> peer = flow == Flow::upwards ? operation.own_rank : operation.root;
    if (flow == Flow::among_neighbours) {
        part.needs = Needs::neighbours;
    } else if (flow != Flow::among_all && peer) {
        const bool is_root = peer == process.rank;
        part.peer = *peer;
        part.needs = peer == schema::no_peer   ? Needs::nobody
                     : flow == Flow::upwards   ? Needs::lower_ranks
                     : flow == Flow::from_root ? (is_root ? Needs::nobody : Needs::root)
                                               : (is_root ? Needs::all : Needs::nobody);
    } else if (flow != Flow::among_all) {
        part.number = 0;
    }
    if (operation.members <= 0) part.number = 0;
    if (operation.bytes) add_bytes(thread, bytes);
    add_part(thread, part);
    return part;
}

void remember(ThreadState& thread, uint64_t request, Part part, PartKind completion) {
    std::unordered_map<uint64_t, Request>& requests = thread.process.requests;
    if (request == 0) return;
    if (requests.size() == max_requests) requests.clear();
    part.kind = completion;
    const OpenCall& call = thread.work().call;
    requests[request] = {part, call.function, call.depth != 0 ? call.site : SiteId()};
}

std::optional<Request> take_request(ProcessState& process, uint64_t request) {
    const auto found = process.requests.extract(request);
    return found ? std::optional(found.mapped()) : std::nullopt;
}

SiteId site_of(ThreadState& thread, MpiFunctionId function, LocationId caller) {
    const std::vector<OpenRegion>& regions = thread.work().regions;
    if (caller == LocationId() && !regions.empty())
        caller = thread.run.region_places[static_cast<size_t>(regions.back().region)];
    return thread.run.site(function, caller);
}

// Each interval gets its share of the time, and the last one the count.
void count_calls_at(ThreadState& thread, SiteId site, const format::Event& event) {
    // An imported run's ticks are nanoseconds.
    const int key = schema::duration_key(Ticks(static_cast<uint64_t>(event.busy) / std::max<uint64_t>(event.calls, 1)));
    Nanoseconds counted = 0;
    while (event.end > thread.boundary) {
        const auto share = static_cast<double>(std::max<Nanoseconds>(thread.boundary - event.start, 0)) /
                           static_cast<double>(std::max<Nanoseconds>(event.end - event.start, 1));
        const auto so_far = std::min(static_cast<Nanoseconds>(share * static_cast<double>(event.busy)), event.busy);
        thread.gain(Counted::calls, site, key).time += so_far - std::exchange(counted, so_far);
        thread.close_interval();
    }
    Gain& gain = thread.gain(Counted::calls, site, key);
    gain.count += event.calls;
    gain.time += event.busy - counted;
    if (!starts_or_ends_mpi(thread.run.code.sites[site - 1].role)) thread.in_mpi += event.busy;
    thread.last_site = site;
}

}  // namespace

void ThreadState::end_call() {
    OpenCall& call = work().call;
    const MpiFunction& called = run.function(call.function);
    const bool is_poll = std::exchange(call.finds_nothing, false) && call.parts.empty();
    const format::Event event{is_poll ? schema::EventKind::polls : schema::EventKind::call, call.site, call.start, now,
                              now - call.start};
    if (call.parts.empty() && called.traits.role == Role::collective && !called.traits.only_posts)
        call.parts.push_back({.kind = PartKind::collective, .posted = call.start});
    count_calls_at(*this, call.site, event);
    if (call.bytes) count_size(*this, call.function, call.site, *call.bytes, event.busy);
    for (const uint64_t request : call.posted_receives)
        if (const auto found = process.requests.find(request); found != process.requests.end())
            found->second.posting = event.busy / std::ssize(call.posted_receives);
    if (called.traits.role == Role::start_up && !process.init_returned) process.init_returned = now;
    if (called.traits.role == Role::shut_down) process.finalize_entered = call.start;
    add_event(event, call.parts);
    call.depth = 0;
    call.bytes.reset();
    call.parts.clear();
    call.posted_receives.clear();
}

void ThreadBuilder::begin_call(Nanoseconds time, MpiFunctionId function, LocationId caller) {
    const Nanoseconds start = state_->advance(time);
    OpenCall& call = state_->work().call;
    if (call.depth++ != 0) return;
    call.function = function;
    call.site = site_of(*state_, function, caller);
    call.start = start;
}

void ThreadBuilder::end_call(Nanoseconds time) {
    state_->advance(time);
    OpenCall& call = state_->work().call;
    if (call.depth == 0) {
        state_->run.omit("the beginnings of some MPI calls", 1, "The recording has only their ends.");
    } else if (--call.depth == 0) {
        state_->end_call();
    }
}

bool ThreadBuilder::is_in_call() const { return state_->kept && state_->kept->call.depth != 0; }

void ThreadBuilder::send(Nanoseconds time, const Message& message) {
    StandIn stand_in(*state_, time, "(send)");
    count_sent(*state_, PartKind::send, message);
    stand_in.end();
}

void ThreadBuilder::receive(Nanoseconds time, const Message& message) {
    StandIn stand_in(*state_, time, "(receive)");
    count_received(*state_, message, state_->work().call.start);
    add_bytes(*state_, {0, message.bytes});
    stand_in.end();
}

void ThreadBuilder::collective(const Collective& operation) {
    if (is_in_call()) count_collective(*state_, PartKind::collective, operation);
}

void ThreadBuilder::post_send(Nanoseconds time, const Message& message, uint64_t request) {
    StandIn stand_in(*state_, time, "(send)");
    remember(*state_, request, count_sent(*state_, PartKind::send_posted, message), PartKind::send_done);
    stand_in.end();
}

void ThreadBuilder::post_receive(uint64_t request) {
    if (!is_in_call()) return remember(*state_, request, {.posted = state_->now}, PartKind::receive);
    OpenCall& call = state_->work().call;
    require_at_most(call.posted_receives.size() + 1, RunBuilder::max_names, "messages in one call");
    remember(*state_, request, {.posted = call.start}, PartKind::receive);
    call.posted_receives.push_back(request);
}

void ThreadBuilder::post_collective(const Collective& operation, uint64_t request) {
    if (!is_in_call()) return;
    Part part = count_collective(*state_, PartKind::collective_posted, operation);
    part.bytes = 0;
    remember(*state_, request, part, PartKind::collective_done);
}

void ThreadBuilder::complete_receive(Nanoseconds time, const Message& message, uint64_t request) {
    const std::optional<Request> posted = take_request(state_->process, request);
    if (!posted || posted->part.kind != PartKind::receive) return receive(time, message);
    StandIn stand_in(*state_, time, "(receive)");
    count_received(*state_, message, posted->part.posted);
    if (posted->site != 0) {
        count_size(*state_, posted->function, posted->site, {0, message.bytes}, posted->posting);
    } else {
        add_bytes(*state_, {0, message.bytes});
    }
    stand_in.end();
}

void ThreadBuilder::complete(uint64_t request) {
    const std::optional<Request> posted = take_request(state_->process, request);
    if (posted && posted->part.kind != PartKind::receive) {
        if (is_in_call()) add_part(*state_, posted->part);
    } else {
        lacks_partners();
    }
}

void ThreadBuilder::cancel(uint64_t request) { state_->process.requests.erase(request); }

void ThreadBuilder::access(Rank target, Bytes bytes) {
    if (!is_in_call()) return;
    Gain& gain = state_->gain(Counted::one_sided, 0, target);
    gain.count++;
    gain.sent_bytes += bytes.sent;
    gain.received_bytes += bytes.received;
    add_bytes(*state_, bytes);
    add_part(*state_, {.kind = PartKind::access,
                       .peer = target,
                       .tag = schema::no_tag,
                       .bytes = bytes.sent + bytes.received,
                       .posted = state_->work().call.start});
}

void ThreadBuilder::move(Bytes bytes) {
    if (is_in_call()) add_bytes(*state_, bytes);
}

void ThreadBuilder::probe(const Message& message) {
    if (is_in_call())
        add_part(*state_, part_of(PartKind::probe, message, numbering_of(state_->process, message).received + 1,
                                  state_->work().call.start));
}

void ThreadBuilder::lacks_partners() {
    if (is_in_call())
        add_part(*state_, {.kind = PartKind::probe, .tag = schema::any_tag, .posted = state_->work().call.start});
}

void ThreadBuilder::finds_nothing() {
    if (is_in_call()) state_->work().call.finds_nothing = true;
}

void ThreadBuilder::blocked(Nanoseconds from, Nanoseconds to) {
    if (!is_in_call()) return;
    ThreadState& thread = *state_;
    const OpenCall& call = thread.work().call;
    const Nanoseconds start = thread.advance(from);
    const Nanoseconds end = thread.advance(to);
    Series<schema::Blocked>& series = thread.work().blocked[call.site];
    if (series.number == 0)
        thread.add(series, {.name = "blocked", .colour = "red", .function = thread.run.function(call.function).name},
                   thread.run.code.sites[call.site - 1].location);
    thread.changing(series).time += end - start;
    if (end > start) thread.add_span(series, start, end);
}

void ThreadBuilder::summed_calls(Nanoseconds from, Nanoseconds to, MpiFunctionId function, uint64_t calls,
                                 Nanoseconds busy, LocationId caller) {
    if (is_in_call()) return;
    ThreadState& thread = *state_;
    const bool are_polls = function != MpiFunctionId();
    thread.advance(from);
    // Regions inside it may have moved the thread on already.
    const Nanoseconds start = from - thread.run.anchor.value_or(0);
    thread.work().call.depth = 1;  // which keeps the intervals open
    const Nanoseconds end = thread.advance(to);
    thread.work().call.depth = 0;
    // With that role and none of its calls in the log, its time is left unsplit.
    const SiteId site =
        are_polls ? site_of(thread, function, caller)
                  : thread.run.site(thread.run.add_function(unlogged_calls, MpiTraits{Role::point_to_point}), {});
    const format::Event event{are_polls ? schema::EventKind::polls : schema::EventKind::skipped,
                              are_polls ? site : SiteId(),
                              start,
                              end,
                              std::clamp<Nanoseconds>(busy, 0, end - start),
                              calls};
    count_calls_at(thread, site, event);
    thread.add_event(event, {});
}

}  // namespace parscope::importing
