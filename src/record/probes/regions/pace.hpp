// Stops timing the routines and loops that prove tiny and frequent, and keeps their counts exact.
//
// Such a node is first only `counted`: it is still put on the stack. Once all beneath it are `quiet`, it is so too, and
// the program counts its calls without entering the probe: whenever its parent is the innermost open region, its slot
// is armed with its counter. So a count stays with its path and its thread, and in the shared memory.
#pragma once

#include "record/probes/regions/tree.hpp"

namespace parscope::regions {

inline constexpr uint64_t calls_between_reviews = 1 << 14;

// Evenly spread, and in step with no loop's period. The plug-in for GCC writes the same test into the program.
[[gnu::always_inline]] inline bool is_sampled(const Node& node) {
    return node.metrics->calls * 0x9e3779b97f4a7c15 < node.sample_below;
}

// The slots of the quiet nodes beneath one.
void arm(const Node& node);
void disarm(const Node& node);

[[gnu::always_inline]] inline void rearm(const Node& from, const Node& to) {
    if (from.first_quiet != nullptr) [[unlikely]]
        disarm(from);
    if (to.first_quiet != nullptr) [[unlikely]]
        arm(to);
}

// Before every so many of a timed node's calls.
[[gnu::cold]] void review(Tree& tree, Node& node);

// For a node that need not be timed. It stays as it is if it cannot be quiet.
[[gnu::cold]] void quieten(Tree& tree, Node& node);

// A node whose calls have become long is timed again.
void take_sample(Tree& tree, Node& node, Ticks duration);

}  // namespace parscope::regions
