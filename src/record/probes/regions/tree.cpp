#include "record/probes/regions/tree.hpp"

#include <utility>

#include "record/probes/regions/control.hpp"
#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/stack.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/probe.hpp"

namespace parscope::regions {

constinit thread_local Tree* own_tree = nullptr;

namespace {

constexpr uint32_t max_children = 2000;
constexpr uint32_t max_regions = 30'000;
constexpr uint32_t max_spare_regions = 5000;
constexpr uint32_t max_edges = 4 * max_regions;
constexpr size_t first_depth = 32;
constexpr size_t max_depth = size_t{1} << 17;
constexpr Text other_regions = "(other regions)";

constinit std::atomic<uint32_t> regions_made{0};

constinit thread_local Ticks earlier_mpi = 0;

// In a forked child, its parent's.
constinit thread_local const Tree* inherited_tree = nullptr;

Node* make_node(Tree& tree, Node& parent, uint64_t key, const Naming& naming, bool is_spare) {
    const auto series = add_region(naming, tree.thread->number, parent.id, is_spare);
    Node* node = series.id == 0 ? nullptr : runtime::make<Node>();
    if (node == nullptr) return nullptr;
    *node = {.metrics = series.metrics,
             .salt = fold(0, series.id),
             .id = series.id,
             .parent = &parent,
             .next_sibling = parent.first_child,
             .key = key,
             .naming = naming};
    node->naming.name = copy_of(as_kept(naming.name));
    node->naming.colour = copy_of(as_kept(naming.colour));
    node->naming.file = naming.file == nullptr ? nullptr : copy_of(naming.file).data();
    parent.first_child = node;
    parent.children++;
    return node;
}

Node* find_or_make(Tree& tree, Node& parent, uint64_t key, const Naming& naming, bool is_spare) {
    const uint64_t edge = edge_to(parent, key);
    if (Node* const* known = tree.edges.find(edge)) return *known;
    Node* node = &parent;
    while (node != nullptr && node->key != key) node = node->parent;
    const bool is_crowded = naming.kind == Kind::region && parent.children >= max_children && !is_spare;
    if (node == nullptr && !is_crowded) node = make_node(tree, parent, key, naming, is_spare);
    if (node != nullptr && (node->parent == &parent || tree.edges.size() < max_edges))
        if (Node** added = tree.edges.insert(edge)) *added = node;
    return node;
}

Node* node_for_others(Tree& tree) {
    runtime::count_loss(schema::Loss::regions_not_timed);
    for (Node* parent = tree.top->node; parent != nullptr; parent = parent->parent)
        if (Node* node = find_or_make(tree, *parent, hash_of(other_regions), {other_regions}, true)) return node;
    return nullptr;
}

// They keep the child's ends in balance, and give its regions their paths. Their time is the parent's.
void inherit_frames(Tree& tree, const Tree& parents) {
    tree.next_token = parents.next_token;
    for (const Frame* frame = parents.frames + 1; frame <= parents.top; frame++) {
        Node* node = node_for(tree, frame->key, frame->node->naming);
        if (node == nullptr || (tree.top == tree.last && !deepen(tree))) return;
        open_again(tree, *node, *frame, Clocking::none);
    }
}

// The runtime tells no probe of a child that is not measured.
void forget_stale_tree() {
    if (own_tree != nullptr && own_tree->thread != runtime::current_thread) own_tree = nullptr;
}

void forget_parents_regions() {
    if (runtime::shared.generation == 1) pthread_atfork(nullptr, nullptr, forget_stale_tree);
    regions_made = 0;
    forget_notes();
    Tree* parents = std::exchange(own_tree, nullptr);
    if (parents == nullptr || parents->is_busy) return;
    disarm(*parents->top->node);
    inherited_tree = parents;
}

// Its series bear the thread's number, so only a later thread of the same number can go on with them.
void end_tree(runtime::Thread& thread) {
    Tree* tree = std::exchange(own_tree, nullptr);
    if (tree == nullptr || tree->is_busy) return;
    tree->is_busy = true;
    end_all(*tree);
    disarm(tree->root);
    tree->is_busy = false;
    tree->root.key = thread.number;
    thread.regions = tree;
}

// The MPI time of earlier threads is theirs.
void note_thread(runtime::Thread& thread) {
    auto* tree = static_cast<Tree*>(thread.regions);
    if (tree != nullptr && tree->root.key == thread.number) return;
    thread.regions = nullptr;
    earlier_mpi = thread.mpi_ticks;
}

}  // namespace

PARSCOPE_PROBE(.begin_process = forget_parents_regions, .begin_thread = note_thread, .end_thread = end_tree,
               .control = control);

Tree* begin_tree() {
    if (own_tree != nullptr) {
        if (runtime::own_work == 0) runtime::count_loss(schema::Loss::regions_not_timed);
        return nullptr;
    }
    if (runtime::is_left_off(schema::Probe::regions)) return nullptr;
    runtime::Thread* thread = runtime::begin_thread();
    if (thread == nullptr || runtime::own_work != 0 || runtime::header().has_exited != 0) return nullptr;
    const runtime::ReentrancyGuard guard;
    if (thread->regions != nullptr) return own_tree = static_cast<Tree*>(std::exchange(thread->regions, nullptr));
    Tree* tree = runtime::make<Tree>();
    if (tree == nullptr || !deepen(*tree)) return nullptr;
    tree->thread = thread;
    tree->mpi_of_earlier = earlier_mpi;
    tree->root.metrics = &tree->unshared;
    tree->running = tree->top->node = &tree->root;
    if (const Tree* parents = std::exchange(inherited_tree, nullptr)) inherit_frames(*tree, *parents);
    return own_tree = tree;
}

runtime::Series<schema::Region> add_region(const Naming& naming, uint16_t thread, runtime::RecordId parent,
                                           bool is_spare) {
    constexpr Text kinds[] = {"region", "routine", "loop"};
    if (regions_made.load(std::memory_order_relaxed) >= max_regions + (is_spare ? max_spare_regions : 0)) return {};
    regions_made++;
    const runtime::ReentrancyGuard guard;
    const Text name = as_kept(naming.name);
    const Colour colour = colour_of(name);
    const Callers callers =
        naming.file != nullptr || naming.place != 0 || is_spare ? Callers{naming.place} : called_from();
    const auto series =
        runtime::add_series<schema::Region>({.labels = {.name = name,
                                                        .kind = kinds[static_cast<int>(naming.kind)],
                                                        .file = text_at(naming.file),
                                                        .colour = colour[0] == '\0' ? naming.colour : colour.data()},
                                             .thread = thread,
                                             .parent = parent,
                                             .place = callers[0]});
    series->line = naming.line;
    series->first = runtime::ticks();
    add_callers(series.id, callers);
    return series;
}

Node* add_node(Tree& tree, uint64_t key, const Naming& naming) {
    Node* node = nullptr;
    runtime::on_own_stack([&] { node = find_or_make(tree, *tree.top->node, key, naming, false); });
    return node != nullptr ? node : node_for_others(tree);
}

bool deepen(Tree& tree) {
    const size_t depth = tree.frames == nullptr ? 0 : tree.last + 1 - tree.frames;
    const size_t larger = std::max(4 * depth, first_depth);
    auto* frames = larger > max_depth ? nullptr : static_cast<Frame*>(runtime::allocate(larger * sizeof(Frame)));
    if (frames == nullptr) return false;
    std::copy_n(tree.frames, depth, frames);
    tree.top = frames + (tree.top - tree.frames);
    runtime::release(tree.frames, depth * sizeof(Frame));
    tree.frames = frames;
    tree.last = frames + larger - 1;
    return true;
}

}  // namespace parscope::regions
