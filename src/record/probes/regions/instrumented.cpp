// Routines and loops, as the plug-in for GCC reports them, and routines as `-finstrument-functions` does.
#include "record/probes/regions/instrumented.hpp"

#include <unistd.h>

#include <cerrno>

#include "record/probes/regions/stack.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/process.hpp"

extern "C" void __cyg_profile_func_enter(void* function, void* caller);
extern "C" void __cyg_profile_func_exit(void* function, void* caller);

namespace parscope::regions {
namespace {

// Beyond this depth a recursion's tail calls must not use up the program's stack.
constexpr ptrdiff_t deep = 256;
constexpr size_t deep_mark = ~(SIZE_MAX >> 1);

struct Site {
    uint64_t key;   // the same in every file that has this code
    uint64_t unit;  // the key of the file as compiled
    const char* name;
    const char* file;
    uint64_t line;
    uint64_t kind;
    uint64_t slot;
    uint64_t slots;  // in the unit
};

// The slots are the probe's, since the program's library may be unloaded. The program has only a pointer to them.
[[gnu::cold]] void attach(Tree& tree, Node& node, const Site& site, Slot*& programs) {
    if (node.key != site.key) return;
    Slot** slots = tree.slots.insert(site.unit | 1);
    if (slots != nullptr && *slots == nullptr)
        *slots = static_cast<Slot*>(runtime::allocate(site.slots * sizeof(Slot)));
    if (slots == nullptr || *slots == nullptr) return;
    disarm(*tree.top->node);
    programs = *slots;
    node.slot = &programs[site.slot];
    arm(*tree.top->node);
}

[[gnu::always_inline]] inline Node* node_of(Tree& tree, const Site& site, Slot*& slots) {
    Node* node = known_node(tree, site.key);
    if (node != nullptr && node->pace != Pace::quiet) [[likely]]
        return node;
    if (node == nullptr)
        node =
            add_node(tree, site.key, {site.name, static_cast<Kind>(site.kind), site.file, static_cast<int>(site.line)});
    if (node != nullptr) attach(tree, *node, site, slots);
    return node;
}

// For a call that has been counted.
[[gnu::always_inline]] inline Clocking clocking_of(Tree& tree, Node& node) {
    RegionMetrics& metrics = *node.metrics;
    if (node.pace == Pace::timed && metrics.calls % calls_between_reviews == 0) [[unlikely]]
        review(tree, node);
    if (node.open != 0) {
        metrics.nested++;
        if (tree.running == &node) return Clocking::none;
        if (node.times_recursion && metrics.since != 0) return Clocking::whole;
        metrics.untimed++;
        return Clocking::none;
    }
    if (node.pace == Pace::timed) return Clocking::whole;
    return is_sampled(node) ? Clocking::sample : Clocking::none;
}

// The resolver of an `ifunc` runs before libc has the environment, and so before measuring can begin.
[[gnu::always_inline]] inline bool is_being_loaded() {
    return environ == nullptr && (program_invocation_name == nullptr || *program_invocation_name == '\0');
}

using Hook = void (*)(void*, void*);

// Another tool's, or libc's, which does nothing.
template <Hook hook>
[[gnu::always_inline]] inline void pass_on(const char* name, void* function, void* caller) {
    if (const Hook next = runtime::find_next<hook>(name)) next(function, caller);
}

// Clang reports no exit where an exception or `longjmp` passes. A routine is over if its frame lay deeper than this
// one's, or in the same place with another return address. An inlined routine shares both with its caller.
[[gnu::always_inline]] inline bool is_abandoned(const Frame& frame, uintptr_t stack, uintptr_t caller) {
    constexpr uintptr_t same_stack = uintptr_t{1} << 20;
    if (frame.family != Family::hook) return false;
    return stack == frame.tag ? frame.caller != caller : stack - frame.tag < same_stack;
}

[[gnu::always_inline]] inline uint64_t key_of_function(void* function) {
    return fold(runtime::unloads.load(std::memory_order_relaxed), reinterpret_cast<uintptr_t>(function));
}

}  // namespace

size_t enter(const void* site_address, void* slots_address) {
    const Entered tree;
    if (!tree) return 0;
    if (site_address == nullptr) return tree->next_token;
    const Site& site = *static_cast<const Site*>(site_address);
    Slot*& slots = *static_cast<Slot**>(slots_address);
    // With a counter at hand the program has counted the call, and is here only to have it timed.
    Node* node = slots[site.slot].node;
    if (slots[site.slot].counter == nullptr) [[likely]] {
        node = node_of(*tree, site, slots);
        if (node == nullptr) return 0;
        node->metrics->calls++;
    }
    const Clocking clocking = clocking_of(*tree, *node);
    if (tree->top == tree->last && !deepen(*tree)) return 0;
    const size_t mark = node->open != 0 && tree->top - tree->frames >= deep ? deep_mark : 0;
    return open_frame(*tree, *node, site.key, Family::plug_in, 0, clocking).token | mark;
}

void leave(size_t token) {
    const Entered tree;
    if (!tree) return;
    token &= ~deep_mark;
    if (tree->top->token == token && tree->top->family == Family::plug_in) [[likely]]
        return close_frame(*tree);
    Frame* outermost = nullptr;
    for (Frame* frame = tree->top; frame->token >= token; frame--)
        if (frame->family == Family::plug_in) outermost = frame;
    if (outermost != nullptr) end_frame(*tree, *outermost);
}

void count(const void* site, void* slots, size_t calls) {
    const Entered tree;
    Node* node = tree ? node_of(*tree, *static_cast<const Site*>(site), *static_cast<Slot**>(slots)) : nullptr;
    if (node == nullptr) return;
    node->metrics->calls += calls;
    node->metrics->is_thinned = 1;
    if (node->metrics->calls >= calls_between_reviews && node->metrics->timed == 0) quieten(*tree, *node);
}

}  // namespace parscope::regions

PARSCOPE_EXPORT void __cyg_profile_func_enter(void* function, void* caller) {
    using namespace parscope::regions;
    if (is_being_loaded()) [[unlikely]]
        return;
    pass_on<__cyg_profile_func_enter>("__cyg_profile_func_enter", function, caller);
    const Entered tree;
    if (!tree) return;
    const auto stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    while (is_abandoned(*tree->top, stack, reinterpret_cast<uintptr_t>(caller)))
        [[unlikely]] end_frame(*tree, *tree->top);
    const uint64_t key = key_of_function(function);
    Node* node = known_node(*tree, key);
    if (node == nullptr) [[unlikely]]
        node = add_node(
            *tree, key,
            {.kind = Kind::routine, .place = parscope::runtime::locate_code(reinterpret_cast<uintptr_t>(function))});
    if (node == nullptr) return;
    node->metrics->calls++;
    const Clocking clocking = clocking_of(*tree, *node);
    if (tree->top == tree->last && !deepen(*tree)) {
        tree->too_deep++;
        return;
    }
    Frame& frame = open_frame(*tree, *node, key, Family::hook, stack, clocking);
    frame.caller = reinterpret_cast<uintptr_t>(caller);
    frame.function = function;
}

PARSCOPE_EXPORT void __cyg_profile_func_exit(void* function, void* caller) {
    using namespace parscope::regions;
    if (is_being_loaded()) [[unlikely]]
        return;
    if (const Entered tree; tree && !ends_too_deep(*tree)) {
        const auto is_it = [&](const Frame& frame) {
            return frame.family == Family::hook && frame.function == function;
        };
        if (Frame* frame = innermost(*tree, is_it)) end_frame(*tree, *frame);
    }
    pass_on<__cyg_profile_func_exit>("__cyg_profile_func_exit", function, caller);
}
