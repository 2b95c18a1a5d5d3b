#include "record/probes/regions/stack.hpp"

#include "record/probes/regions/control.hpp"
#include "record/probes/regions/notes.hpp"

namespace parscope::regions {
namespace {

bool is_instrumented(Family family) { return family == Family::plug_in || family == Family::hook; }

// A routine may well return with a region of its making open, as a program's own `start_timer` does.
bool outlasts(Family inner, Family ended) {
    if (is_instrumented(ended)) return !is_instrumented(inner) && inner != Family::scope;
    if (ended == Family::scope) return inner != Family::annotation && inner != Family::scope && !is_instrumented(inner);
    return ended != Family::annotation || inner != Family::annotation;
}

void warn_if_left_open(const Frame& frame) {
    if (frame.family == Family::annotation && frame.clocking != Clocking::none) warn_left_open(frame.node->id);
}

// `moves` counts its call there as well.
void reopen(Tree& tree, const Frame& closed, bool moves) {
    Node* node = node_for(tree, closed.key, closed.node->naming);
    if (node == nullptr) node = &tree.root;
    if (moves && closed.clocking != Clocking::none) {
        closed.node->metrics->calls--;
        node->metrics->calls++;
    }
    open_again(tree, *node, closed, closed.clocking == Clocking::whole ? Clocking::whole : Clocking::none);
}

[[gnu::noinline]] void close_top(Tree& tree, bool is_over) { close_frame(tree, is_over); }

// A closed frame stays where it was until one is opened there, and each is opened below where it was.
[[gnu::cold, gnu::noinline]] void end_beneath(Tree& tree, Frame& ended) {
    const Family family = ended.family;
    const Frame* const top = tree.top;
    while (tree.top != &ended) {
        const bool is_over = !outlasts(tree.top->family, family);
        if (is_over) warn_if_left_open(*tree.top);
        close_top(tree, is_over);
    }
    close_top(tree, true);
    for (const Frame* frame = &ended + 1; frame <= top; frame++)
        if (outlasts(frame->family, family)) reopen(tree, *frame, is_instrumented(family));
}

// Whether this is the call that has just begun, told again by another interface. Programs mark a region for several
// tools, and PETSc and Caliper pass theirs on to NVTX.
[[gnu::cold]] bool repeats_innermost(const Tree& tree, const Node& node, Family family) {
    const auto interface = [](Family of) { return of == Family::scope ? Family::annotation : of; };
    for (const Frame* frame = tree.top; frame != tree.frames && frame->node == &node; frame--) {
        if (interface(frame->family) == interface(family)) return false;
        if (frame->clocking != Clocking::none) return true;
    }
    return false;
}

}  // namespace

void claim_time(Tree& tree, Frame& frame, Ticks now) {
    if (frame.clocking <= Clocking::guarded) return;
    const Ticks unclaimed = now - frame.start - std::min(now - frame.start, tree.claimed - frame.claimed_before);
    RegionMetrics& metrics = *frame.node->metrics;
    tree.claimed += unclaimed;
    metrics.flops_time += unclaimed;
    metrics.latest_time = frame.flops_time += unclaimed;
    metrics.latest_flops = frame.flops;
}

// Its time has gone to the region around it too, as that of the untimed calls has. A reader puts both right.
void add_long_call(Tree& tree, const Frame& frame) {
    RegionMetrics& metrics = *frame.node->metrics;
    const Ticks now = time_now(tree);
    add_call(metrics, now - frame.start);
    metrics.time += now - frame.start;
    metrics.mpi += mpi_so_far(tree) - metrics.mpi_before;
    tree.thread->spans.add(frame.node->id, schema::Region::Span::region, frame.start, now);
    note_timed(tree, *frame.node, frame.start, now);
}

[[gnu::noinline]] size_t begin_stepped_down(Tree& tree, Node& node, uint64_t key, Family family, uintptr_t tag) {
    const Clocking clocking = node.stride.skips() ? Clocking::guarded : Clocking::whole;
    return open_frame<Case::plain>(tree, node, key, family, tag, clocking).token;
}

[[gnu::noinline]] size_t begin_call(Tree& tree, Node& node, uint64_t key, Family family, uintptr_t tag) {
    const bool is_repeated = node.open != 0 && repeats_innermost(tree, node, family);
    if (!is_repeated) {
        node.metrics->calls++;
        if (node.open != 0 && family != Family::python) node.metrics->nested++;  // Python's are each timed
    }
    if (tree.top == tree.last && !deepen(tree)) [[unlikely]] {
        tree.too_deep += family != Family::scope ? 1 : 0;
        return 0;
    }
    return open_frame(tree, node, key, family, tag, is_repeated ? Clocking::none : clocking_of_named(node, family))
        .token;
}

void end_frame(Tree& tree, Frame& frame) { &frame == tree.top ? close_top(tree, true) : end_beneath(tree, frame); }

void end_all(Tree& tree) {
    while (tree.top != tree.frames) {
        warn_if_left_open(*tree.top);
        if (tree.top->family == Family::control) doubt_name(*tree.top);
        close_top(tree, true);
    }
    tree.too_deep = 0;
}

}  // namespace parscope::regions
