#include "record/probes/regions/pace.hpp"

#include "record/clock/floating_point.hpp"
#include "record/runtime/process.hpp"

namespace parscope::regions {
namespace {

// Timing a call of this length costs about 1%.
constexpr double tiny_ns = 5 * clock::microsecond;
constexpr int long_for_tiny = 4;
constexpr uint8_t long_samples_to_wake = 3;

// One call in so many is a sample, which comes to one in about the time of 50 calls that are only just tiny.
constexpr uint64_t min_stride = 16;
constexpr uint64_t max_stride = 512;
constexpr uint64_t tiny_calls_a_sample = 50;

constinit std::atomic<Ticks> known_tiny{0};

Ticks tiny() {
    if (known_tiny.load(std::memory_order_relaxed) == 0)
        known_tiny = clock::keeping_float_state([] { return static_cast<Ticks>(tiny_ns / runtime::rough_tick_ns()); });
    return known_tiny.load(std::memory_order_relaxed);
}

uint64_t usual_sample_below(const Node& node) {
    const Ticks mean = node.metrics->time / std::max<uint64_t>(node.metrics->timed, 1);
    return UINT64_MAX / std::clamp(tiny_calls_a_sample * tiny() / (mean + 1), min_stride, max_stride);
}

bool has_tiny_calls(const Node& node) {
    const RegionMetrics& metrics = *node.metrics;
    return node.naming.kind != Kind::region && metrics.time <= tiny() * metrics.timed && node.open == 0;
}

// A branch that is seldom taken would never prove frequent by itself.
void stop_timing(Tree& tree, Node& node) {
    if (node.pace != Pace::timed) return;
    node.pace = Pace::counted;
    node.sample_below = usual_sample_below(node);
    node.metrics->is_thinned = 1;
    for (Node* child = node.first_child; child != nullptr; child = child->next_sibling)
        if (has_tiny_calls(*child)) stop_timing(tree, *child);
    quieten(tree, node);
}

// Those that instrumented code can call while `node` is the innermost on the stack, were `also` quiet.
int callees_like(uint64_t key, const Node& node, const Node& also) {
    int count = 0;
    for (const Node* child = node.first_child; child != nullptr; child = child->next_sibling)
        count += (child->key == key ? 1 : 0) +
                 (child->pace == Pace::quiet || child == &also ? callees_like(key, *child, also) : 0);
    return count;
}

// A slot can stand for one path only.
bool is_unambiguous(const Node& node, const Node& quietened) {
    if (callees_like(node.key, *quietened.parent, quietened) != 1) return false;
    for (const Node* child = node.first_child; child != nullptr; child = child->next_sibling)
        if (!is_unambiguous(*child, quietened)) return false;
    return true;
}

// What calls it must be on the stack again too.
void end_quiet(Node& node) {
    if (node.pace != Pace::quiet) return;
    node.pace = Pace::counted;
    Node** link = &node.parent->first_quiet;
    while (*link != &node) link = &(*link)->next_quiet;
    *link = node.next_quiet;
    end_quiet(*node.parent);
}

}  // namespace

void arm(const Node& node) {
    for (Node* quiet = node.first_quiet; quiet != nullptr; quiet = quiet->next_quiet) {
        *quiet->slot = {&quiet->metrics->calls, quiet->sample_below, quiet};
        arm(*quiet);
    }
}

void disarm(const Node& node) {
    for (const Node* quiet = node.first_quiet; quiet != nullptr; quiet = quiet->next_quiet) {
        quiet->slot->counter = nullptr;
        disarm(*quiet);
    }
}

void review(Tree& tree, Node& node) {
    const RegionMetrics& metrics = *node.metrics;
    const Ticks time = metrics.time + (metrics.since == 0 ? Ticks(0) : runtime::ticks() - metrics.since);
    const bool is_tiny = time - node.time_at_review < tiny() * calls_between_reviews;
    node.time_at_review = time;
    if (node.naming.kind == Kind::region) return;
    node.times_recursion = !is_tiny;
    // The outermost calls of a recursion may be long all the same.
    if (is_tiny && (metrics.nested == 0 || (metrics.timed != 0 && metrics.time < tiny() * metrics.timed)))
        stop_timing(tree, node);
}

void quieten(Tree& tree, Node& node) {
    if (node.pace == Pace::quiet || node.slot == nullptr || !node.may_be_quiet || node.metrics->nested != 0) return;
    for (const Node* child = node.first_child; child != nullptr; child = child->next_sibling)
        if (child->pace != Pace::quiet) return;
    node.may_be_quiet = is_unambiguous(node, node);
    if (!node.may_be_quiet) return;
    disarm(*tree.top->node);
    node.pace = Pace::quiet;
    node.sample_below = usual_sample_below(node);
    node.metrics->is_thinned = 1;
    node.next_quiet = node.parent->first_quiet;
    node.parent->first_quiet = &node;
    arm(*tree.top->node);
}

void take_sample(Tree& tree, Node& node, Ticks duration) {
    const uint64_t stride = UINT64_MAX / node.sample_below;
    node.metrics->samples += stride;
    node.metrics->sampled += stride * duration;
    const bool is_long = duration > long_for_tiny * tiny();
    if (!is_long && node.long_samples == 0) {
        if (node.pace == Pace::counted) quieten(tree, node);
        return;
    }
    // A long one is looked into at once.
    node.long_samples = is_long ? node.long_samples + 1 : 0;
    node.sample_below = is_long ? UINT64_MAX / min_stride : usual_sample_below(node);
    if (node.long_samples < long_samples_to_wake) return arm(*tree.top->node);
    disarm(*tree.top->node);
    end_quiet(node);
    node.pace = Pace::timed;
    node.long_samples = 0;
    node.time_at_review = node.metrics->time;
    arm(*tree.top->node);
}

}  // namespace parscope::regions
