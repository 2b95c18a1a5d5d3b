// A thread's regions: a tree with a node for each path, and the stack of those that are open.
#pragma once

#include <bit>

#include "record/probes/regions/text.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/stepping.hpp"
#include "record/runtime/thread.hpp"
#include "schema/regions.hpp"

namespace parscope::regions {

using RegionMetrics = schema::InProcess<schema::Region>;

enum class Kind : uint8_t { region, routine, loop };

// What is known of a region when it first begins.
struct Naming {
    Text name;
    Kind kind = Kind::region;
    const char* file = nullptr;  // without it or a `place`, the stack tells where it is
    int line = 0;
    channel::CodeAddress place = 0;
    Text colour;
};

struct Node;

// Where instrumented code looks before it calls the probe. While there is a counter, it only adds to that.
struct Slot {
    uint64_t* counter;
    uint64_t sample_below;
    Node* node;
};

// How a routine's or loop's calls are measured. One that is not `timed` has a sample of them timed.
enum class Pace : uint8_t { timed, counted, quiet };

struct Node {
    RegionMetrics* metrics = nullptr;
    uint64_t salt = 0;
    Node* first_quiet = nullptr;  // among its children
    uint32_t open = 0;            // how often it is on the stack
    runtime::RecordId id = 0;
    Pace pace = Pace::timed;
    bool times_recursion = true;
    bool may_be_quiet = true;
    uint8_t long_samples = 0;  // in a row
    uint32_t children = 0;
    runtime::GuardedStride stride;  // of one that the program has named
    uint64_t sample_below = 0;      // see `is_sampled`
    Slot* slot = nullptr;
    Node* next_quiet = nullptr;

    Node* parent = nullptr;
    Node* first_child = nullptr;
    Node* next_sibling = nullptr;
    uint64_t key = 0;
    Ticks time_at_review = 0;
    Naming naming;  // its texts are copies
};

// Who began a region. An end is for the innermost one of its own family.
// clang-format off
enum class Family : uint8_t {
    annotation, scope, nvtx, python, kokkos, petsc, caliper, itt, roctx, perfstubs, control, mpe, plug_in, hook
};
// clang-format on

// One that is `guarded` is timed only if it proves long.
enum class Clocking : uint8_t { none, guarded, whole, sample };

struct Frame {
    Node* node;
    Node* outer_running;
    uint64_t key;
    uintptr_t tag;  // its family's own
    size_t token;
    uintptr_t caller;  // these two are for a hook, and the first is Python's and PETSc's own too
    const void* function;
    Family family;
    Clocking clocking;
    Ticks start;
    Ticks earlier;  // what it lasted under other parents
    Ticks claimed_before;
    Ticks flops_time;
    double flops;

    // Even a comparison may raise a floating-point exception.
    bool has_flops() const { return std::bit_cast<uint64_t>(flops) != 0; }
};

struct CallStart {
    Ticks time;

    bool is_spent() const { return time == 0; }
};

struct Tree {
    runtime::Thread* thread = nullptr;
    bool is_busy = false;
    Frame* top = nullptr;  // the first frame is the root's
    Frame* last = nullptr;
    Node* running = nullptr;  // the innermost node whose call is timed
    Ticks running_since = 0;
    size_t next_token = 1;
    Ticks claimed = 0;         // the time so far of calls that added flops
    Ticks mpi_of_earlier = 0;  // threads
    runtime::FlatMap<Node*> edges;

    runtime::Allowance allowance{schema::Loss::stepped_down_regions, 2};
    Frame* frames = nullptr;
    uint64_t too_deep = 0;  // open regions that have no frame and no token
    runtime::FlatMap<Slot*> slots;
    runtime::FlatMap<CallStart> python_calls;  // those that overlap others of their region
    Node root;
    RegionMetrics unshared{};
};

[[gnu::visibility("hidden")]] extern constinit thread_local Tree* own_tree;

[[gnu::always_inline]] inline Tree* idle_tree() {
    Tree* const tree = own_tree;
    return tree != nullptr && !tree->is_busy ? tree : nullptr;
}

// Null if the thread is not measured.
[[gnu::cold]] Tree* begin_tree();

// The calling thread's tree, for one call of the program's. There is none for a signal handler that has interrupted
// such a call, nor for the program's own `malloc` when the probe has led to it.
class Entered {
public:
    [[gnu::always_inline]] Entered() : tree_(idle_tree()) {
        if (tree_ == nullptr) [[unlikely]]
            tree_ = begin_tree();
        if (tree_ != nullptr) tree_->is_busy = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    [[gnu::always_inline]] explicit Entered(Tree& idle) : tree_(&idle) {
        idle.is_busy = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    [[gnu::always_inline]] ~Entered() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (tree_ != nullptr) tree_->is_busy = false;
    }

    explicit operator bool() const { return tree_ != nullptr; }
    Tree& operator*() const { return *tree_; }
    Tree* operator->() const { return tree_; }

private:
    Tree* tree_;
};

[[gnu::always_inline]] inline uint64_t edge_to(const Node& parent, uint64_t key) { return (parent.salt + key) | 1; }

// The node that a region has under the innermost open one. In a recursion that is the node that it has already.
[[gnu::always_inline]] inline Node* known_node(const Tree& tree, uint64_t key) {
    Node* const* found = tree.edges.find(edge_to(*tree.top->node, key));
    return found == nullptr ? nullptr : *found;
}

// Beyond the limits it is a node that stands for all the rest. Null without memory.
[[gnu::cold]] Node* add_node(Tree& tree, uint64_t key, const Naming& naming);

inline Node* node_for(Tree& tree, uint64_t key, const Naming& naming) {
    Node* node = known_node(tree, key);
    return node != nullptr ? node : add_node(tree, key, naming);
}

// A region's series, counted against the process's limit. Its id is 0 beyond that.
runtime::Series<schema::Region> add_region(const Naming& naming, uint16_t thread, runtime::RecordId parent,
                                           bool is_spare);

// False if the stack cannot be deeper.
[[gnu::cold]] bool deepen(Tree& tree);

}  // namespace parscope::regions
