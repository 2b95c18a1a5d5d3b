// Beginning and ending regions.
#pragma once

#include "record/probes/regions/pace.hpp"

namespace parscope::regions {

[[gnu::always_inline]] inline void pass_time_to(Tree& tree, Node& next, Ticks now) {
    RegionMetrics& left = *tree.running->metrics;
    left.self_since = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    left.self += now - tree.running_since;
    next.metrics->self_since = tree.running_since = now;
    tree.running = &next;
}

// What follows is compiled twice. The usual case is `plain`, and calls nothing, so it need not save registers.
enum class Case : bool { any, plain };

[[gnu::always_inline]] inline bool is_plain(const Node& outer, const Node& inner) {
    return outer.first_quiet == nullptr && inner.first_quiet == nullptr &&
           runtime::shared.clock == clock::Source::cycle_counter;
}

template <Case which = Case::any>
[[gnu::always_inline]] inline Ticks time_now(const Tree& tree) {
    return clock::max(which == Case::plain ? clock::read(clock::Source::cycle_counter) : runtime::ticks(),
                      tree.running_since);
}

[[gnu::always_inline]] inline Ticks mpi_so_far(const Tree& tree) {
    return tree.thread->mpi_ticks - tree.mpi_of_earlier;
}

// There must be room. It counts no call.
template <Case which = Case::any>
[[gnu::always_inline]] inline Frame& open_frame(Tree& tree, Node& node, uint64_t key, Family family, uintptr_t tag,
                                                Clocking clocking) {
    if (which == Case::any) rearm(*tree.top->node, node);
    Frame& frame = *++tree.top;
    frame.node = &node;
    frame.key = key;
    frame.tag = tag;
    frame.token = tree.next_token++;
    frame.family = family;
    frame.clocking = clocking;
    frame.flops = 0;
    frame.earlier = frame.flops_time = 0;
    node.open++;
    if (clocking == Clocking::guarded) {
        node.metrics->mpi_before = mpi_so_far(tree);
        node.metrics->since = frame.start = node.stride.likely_start();
    }
    if (clocking <= Clocking::guarded) return frame;
    frame.outer_running = tree.running;
    frame.claimed_before = tree.claimed;
    const Ticks now = frame.start = time_now<which>(tree);
    pass_time_to(tree, node, now);
    if (node.open == 1) {
        node.metrics->mpi_before = mpi_so_far(tree);
        node.metrics->since = now;
    }
    return frame;
}

// The same for one that goes on from another frame, which lies elsewhere.
inline void open_again(Tree& tree, Node& node, const Frame& earlier, Clocking clocking) {
    Frame& frame = open_frame(tree, node, earlier.key, earlier.family, earlier.tag, clocking);
    frame.token = earlier.token;
    frame.caller = earlier.caller;
    frame.function = earlier.function;
    frame.earlier = earlier.earlier;
}

// Gives the frame's flops the time since it was last given any.
void claim_time(Tree& tree, Frame& frame, Ticks now);

// For a timed call that has ended.
[[gnu::always_inline]] inline void add_call(RegionMetrics& metrics, Ticks whole) {
    metrics.lasted += whole;
    if (metrics.timed++ == 0 || whole < metrics.least) [[unlikely]]
        metrics.least = whole;
    if (whole > metrics.greatest) [[unlikely]]
        metrics.greatest = whole;
}

// For a timed frame that has been taken off the stack. `is_over` unless the call goes on under another parent.
[[gnu::always_inline]] inline void add_time(Tree& tree, Frame& frame, Ticks now, bool is_over) {
    RegionMetrics& metrics = *frame.node->metrics;
    pass_time_to(tree, *frame.outer_running, now);
    if (frame.node->open != 0) return;
    metrics.since = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    metrics.time += now - frame.start;
    metrics.mpi += mpi_so_far(tree) - metrics.mpi_before;
    const Ticks whole = frame.earlier + now - frame.start;
    if (!is_over) {
        frame.earlier = whole;
        return;
    }
    add_call(metrics, whole);
}

// The others' regions are drawn one by one.
constexpr bool may_step_down(Family family) { return family < Family::control; }

// For a region that the program has named.
[[gnu::always_inline]] inline Clocking clocking_of_named(const Node& node, Family family) {
    return may_step_down(family) && node.open == 0 && node.stride.skips() ? Clocking::guarded : Clocking::whole;
}

// After such a region has been timed. Only one with nothing inside it steps down, and a reader estimates its time.
// Others would lose their exact times for next to nothing, since the guard is nearly as dear as the clock.
[[gnu::always_inline]] inline void note_timed(Tree& tree, Node& node, Ticks start, Ticks end) {
    RegionMetrics& metrics = *node.metrics;
    if (node.first_child != nullptr || node.open != 0 ||
        (metrics.nested | metrics.mpi | std::bit_cast<uint64_t>(metrics.flops)) != 0) {
        if (node.stride.has_stepped_down()) node.stride = {};
        return;
    }
    const uint32_t skipped = node.stride.skipped();
    const Ticks estimate = node.stride.time(tree.allowance, start, end);
    if (skipped == 0 && !node.stride.has_stepped_down()) [[likely]]
        return;
    metrics.is_thinned = 1;
    metrics.samples += skipped;
    metrics.sampled += estimate + tree.allowance.floor() * skipped / 2;  // as if each held a reading of the clock
}

[[gnu::cold]] void add_long_call(Tree& tree, const Frame& frame);

// For a guarded frame that has been taken off the stack.
[[gnu::always_inline]] inline void end_guarded(Tree& tree, const Frame& frame) {
    Node& node = *frame.node;
    node.metrics->since = 0;
    if (node.stride.has_proved_long()) [[unlikely]]
        return add_long_call(tree, frame);
    node.stride.skip();
}

[[gnu::always_inline]] inline void close_frame(Tree& tree, bool is_over = true) {
    Frame& frame = *tree.top--;
    Node& node = *frame.node;
    node.open--;
    rearm(node, *tree.top->node);
    if (frame.clocking == Clocking::none) return;
    if (frame.clocking == Clocking::guarded) return end_guarded(tree, frame);
    const Ticks now = time_now(tree);
    add_time(tree, frame, now, is_over);
    if (frame.has_flops()) [[unlikely]]
        claim_time(tree, frame, now);
    if (frame.clocking == Clocking::sample) [[unlikely]] {
        take_sample(tree, node, now - frame.start);
    } else {
        tree.thread->spans.add(node.id, schema::Region::Span::region, frame.start, now);
        if (is_over && may_step_down(frame.family)) note_timed(tree, node, frame.start, now);
    }
}

// The rest of `begin_plainly`, apart so that the timed case calls nothing.
size_t begin_stepped_down(Tree& tree, Node& node, uint64_t key, Family family, uintptr_t tag);

// Begins a known region, of a family that may step down, if there is nothing special about it. Else it returns 0.
[[gnu::always_inline]] inline size_t begin_plainly(Tree& tree, uint64_t key, Family family, uintptr_t tag) {
    Node* const* known = tree.edges.find(edge_to(*tree.top->node, key));
    if (known == nullptr || (*known)->open != 0 || tree.top == tree.last || !is_plain(*tree.top->node, **known))
        [[unlikely]]
        return 0;
    Node& node = **known;
    node.metrics->calls++;
    if (node.stride.has_stepped_down()) return begin_stepped_down(tree, node, key, family, tag);
    return open_frame<Case::plain>(tree, node, key, family, tag, Clocking::whole).token;
}

// Likewise ends the innermost region, if it is this family's.
[[gnu::always_inline]] inline bool ends_plainly(Tree& tree, Family family) {
    Frame& frame = *tree.top;
    if (frame.family != family || frame.clocking == Clocking::none || tree.too_deep != 0 || frame.has_flops() ||
        !is_plain(*tree.top[-1].node, *frame.node)) [[unlikely]]
        return false;
    tree.top--;
    frame.node->open--;
    if (frame.clocking == Clocking::guarded) {
        end_guarded(tree, frame);
        return true;
    }
    const Ticks now = time_now<Case::plain>(tree);
    add_time(tree, frame, now, true);
    tree.thread->spans.add(frame.node->id, schema::Region::Span::region, frame.start, now);
    note_timed(tree, *frame.node, frame.start, now);
    return true;
}

// The rest of `begin_region`. It and `end_frame` are calls, since a dozen interfaces use them.
size_t begin_call(Tree& tree, Node& node, uint64_t key, Family family, uintptr_t tag);

// Begins a region that the program has named. Returns its token, or 0 if it has no frame.
template <class Name>
[[gnu::always_inline]] inline size_t begin_region(Tree& tree, uint64_t key, Family family, uintptr_t tag, Name name) {
    Node* node = known_node(tree, key);
    if (node == nullptr) [[unlikely]]
        node = add_node(tree, key, name());
    return begin_call(tree, node != nullptr ? *node : tree.root, key, family, tag);
}

template <class Test>
[[gnu::always_inline]] inline Frame* innermost(Tree& tree, Test is_meant) {
    for (Frame* frame = tree.top; frame != tree.frames; frame--)
        if (is_meant(*frame)) return frame;
    return nullptr;
}

// Whether this end is that of a region that was too deep to have a frame.
[[gnu::always_inline]] inline bool ends_too_deep(Tree& tree) {
    if (tree.too_deep == 0) [[likely]]
        return false;
    tree.too_deep--;
    return true;
}

// Of the frames inside it, those that cannot outlast it end too, and the rest go on under its parent.
void end_frame(Tree& tree, Frame& frame);

// When the thread ends.
void end_all(Tree& tree);

}  // namespace parscope::regions
