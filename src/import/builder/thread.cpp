// A thread's time, its intervals and its blocks.
#include <algorithm>

#include "error/error.hpp"
#include "error/replace.hpp"
#include "import/builder/state.hpp"

namespace parscope::importing {
namespace {

// Blocks are smaller when many threads fill one at once.
uint64_t block_length(const RunState& run) { return run.working_threads < 512 ? 8192 : 1024; }

}  // namespace

ThreadWork& ThreadState::begin_work() {
    run.working_threads++;
    kept = std::make_unique<ThreadWork>();
    return *kept;
}

Nanoseconds ThreadState::advance(Nanoseconds time) {
    if (!run.anchor) run.anchor = time;
    if (const __int128 since = __int128{time} - *run.anchor;
        since > RunBuilder::max_duration || since < -RunBuilder::max_duration) [[unlikely]]
        throw Error("the recording's times are more than a year apart, so it is probably damaged");
    time -= *run.anchor;
    while (std::abs(time) > RunState::max_intervals * run.interval) run.interval *= 2;
    if (!first) [[unlikely]] {
        first = now = time;
        boundary = run.boundary_after(time);
    }
    now = std::max(now, time);
    if (now > boundary && work().call.depth == 0) [[unlikely]] {
        close_interval();
        boundary = run.boundary_after(now - 1);
    }
    return now;
}

void ThreadState::close_interval() {
    ThreadWork& own = work();
    format::ColumnWriter numbers;
    for (Gain* changed : own.changed_counters) {
        for (const uint64_t number : {uint64_t{changed->counter}, changed->count, changed->time, changed->sent_bytes,
                                      changed->received_bytes, changed->received_count})
            numbers.add(number);
        *changed = {changed->counter};
    }
    const size_t growth_size = numbers.bytes().size();
    for (AnySeries* changed : own.changed_series) {
        changed->spill(numbers);
        changed->has_changed = false;
    }
    own.changed_counters.clear();
    own.changed_series.clear();
    const std::string_view bytes = numbers.bytes();
    if (!bytes.empty()) {
        if (!pwrite_all(*run.gains, bytes, run.gains_length)) run.fail_to_write();
        run.nodes[process.node].gains.push_back({boundary, run.gains_length, static_cast<uint32_t>(growth_size),
                                                 static_cast<uint32_t>(bytes.size() - growth_size), process.id});
        run.gains_length += bytes.size();
    }
    boundary = run.boundary_after(boundary);
}

Gain& ThreadState::gain(schema::Counted what, SiteId site, int32_t key) {
    ThreadWork& own = work();
    const auto [known, is_new] =
        own.counters.try_emplace(static_cast<uint64_t>(what) << 56 | uint64_t{site} << 32 | static_cast<uint32_t>(key));
    Gain& found = known->second;
    if (is_new) [[unlikely]] {
        std::vector<format::Cell>& counters = process.described.cells;
        require_at_most(counters.size() + 1, RunBuilder::max_names, "counters in one process");
        found.counter = counters.size();
        counters.push_back({what, facts.number, site, key});
    }
    if (!std::exchange(found.has_changed, true)) own.changed_counters.push_back(&found);
    return found;
}

template <class Writer>
void ThreadState::store(Writer& writer, format::FrameKind kind, uint64_t min_count) {
    if (writer.block().count < min_count) [[likely]]
        return;
    NodeState& node = run.nodes[process.node];
    format::Block& block = process.described.blocks.emplace_back(writer.block());
    block.frame = node.frames++;
    block.thread = facts.number;
    run.append(node, format::make_frame(kind, writer.content()));
    writer.clear();
}

void ThreadState::add_event(format::Event event, std::span<format::Part> parts) {
    event.start = run.stored(event.start);
    event.end = run.stored(event.end);
    for (format::Part& part : parts) part.posted = run.stored(part.posted);
    work().events.add(event, parts);
    store(work().events, format::FrameKind::events, block_length(run));
}

void ThreadState::add_span(const AnySeries& series, Nanoseconds start, Nanoseconds end) {
    work().spans.add({.series = series.number, .start = run.stored(start), .end = run.stored(end)});
    store(work().spans, format::FrameKind::spans, block_length(run));
}

void ThreadState::add_sample(Nanoseconds time, StackId stack, int64_t weight) {
    const OpenCall& call = work().call;
    work().samples.add(
        {run.stored(time), weight, stack, call.depth != 0 ? call.site : last_site, call.depth != 0, true});
    store(work().samples, format::FrameKind::samples, block_length(run));
}

void ThreadState::end() {
    if (!kept) return;
    if (kept->call.depth != 0) {
        run.omit("the ends of some MPI calls", 1, "The recording stops inside them. They end with their thread.");
        end_call();
    }
    run.omit("the ends of some regions", kept->regions.size(),
             "The recording does not leave them. They end with their thread.");
    while (!kept->regions.empty()) leave_innermost();
    const Nanoseconds open_until = boundary;
    close_interval();
    boundary = open_until;
    store(kept->events, format::FrameKind::events, 1);
    store(kept->spans, format::FrameKind::spans, 1);
    store(kept->samples, format::FrameKind::samples, 1);
    kept.reset();
    run.working_threads--;
}

void ThreadBuilder::start(Nanoseconds time) { state_->advance(time); }

void ThreadBuilder::end(std::optional<Nanoseconds> time) {
    if (time) state_->advance(*time);
    state_->end();
}

}  // namespace parscope::importing
