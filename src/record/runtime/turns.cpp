#include "record/runtime/turns.hpp"

#include "record/clock/floating_point.hpp"
#include "record/runtime/call_stack.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/overhead.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/spin_lock.hpp"

namespace parscope::runtime {
namespace {

using TurnState = schema::InProcess<schema::Recurring>;

constexpr uint32_t max_edges = 20'000;
constexpr uint32_t max_mark_pages = 1024;
constexpr uint32_t marks_in_page = schema::marks_side * schema::marks_side;
constexpr uint64_t no_return_address = 0;

Ticks computing_until(const TurnState& state) { return state.time - state.in_mpi - state.in_files; }

Ticks ticks_in_100_microseconds() {
    return clock::keeping_float_state([] { return static_cast<Ticks>(100'000 / rough_tick_ns() + 1); });
}

}  // namespace

// Of a call that has been seen to repeat.
struct Turns::History {
    TurnState first;
    TurnState marked;
    TurnState window;  // where the mean that `Call::brief` rests on begins
    Series<schema::TurnMarks> page;
    uint32_t marks;
    uint32_t slow_marks;
};

constinit Turns::Edge Turns::nowhere{0, &nowhere, {&no_return_address, &no_return_address}, 1};

void Turns::Call::begin_counting() {
    if (std::exchange(is_counted, true)) return;
    *state = *counted_outer->state;
    state->brief = 0;
    set_counted_outer(*this);
}

// For the calls inside this one. Those that are not counted have no siblings.
void Turns::Call::set_counted_outer(Call& outer) const {
    Call* inner = child;
    for (; inner != nullptr && !inner->is_counted; inner = inner->child) inner->counted_outer = &outer;
    for (; inner != nullptr; inner = inner->sibling) inner->counted_outer = &outer;
}

bool Turns::Call::follows_another(const State& before) const {
    for (const Call* other = parent->child; other != nullptr; other = other->sibling)
        if (other != this && other->state->turns == state->turns && other->state->time > before.time) return true;
    return false;
}

struct Turns::Tree {
    Call root;
    const char* source;
    Series<schema::CallTree> series;
    Ticks started;
    Ticks min_spacing;
    uint32_t pages;
    uint32_t marked_calls;
    uint64_t own_module;
    CodeAddress frames[200];

    // A program may have thousands of stacks, made of far fewer frames.
    struct KnownFrame {
        CodeAddress place;
        FrameShape shape;
    };
    FlatMap<KnownFrame> known_frames;  // by return address
    uint32_t known_at_unloads;
    CodeAddress outermost;  // frame, as the unwinder last found it

    size_t retrace(Frame frame, const StackBounds& bounds, CodeAddress caller, std::span<const uint64_t*> returns);
    std::span<CodeAddress> stack_of(Frame frame, CodeAddress caller, std::span<const uint64_t*> returns);
};

// Fills `frames` as far as they are plain, and returns how many. On the way it finds where the function that made the
// event, and its caller, have their return addresses.
size_t Turns::Tree::retrace(Frame frame, const StackBounds& bounds, CodeAddress caller,
                            std::span<const uint64_t*> returns) {
    const uint32_t unloads_now = unloads.load(std::memory_order_relaxed);
    if (std::exchange(known_at_unloads, unloads_now) != unloads_now) known_frames.clear();
    bool is_reached = false;
    size_t count = 0;
    while (count < std::size(frames) && Retracer::can_walk(frame, bounds)) {
        KnownFrame* const known = known_frames.insert(frame.return_address);
        if (known == nullptr) break;
        if (known->place == 0) *known = {locate_code(frame.return_address - 1), FrameShape::at(frame.return_address)};
        frames[count++] = known->place;
        if (!returns.empty())
            is_reached |= caller != 0 ? known->place == caller : known->place >> module_shift != own_module;
        const uintptr_t top = known->shape.top_of(frame);
        if (!known->shape.is_plain() || top <= frame.stack_pointer || top > bounds.high) break;
        frame = known->shape.caller_of(frame);
        if (!is_reached || returns.empty()) continue;
        returns.front() = known->shape.return_address_below(top);
        returns = returns.subspan(1);
    }
    return count;
}

// The innermost first. The unwinder takes twenty times as long, and is asked only where that does not get to the end.
std::span<CodeAddress> Turns::Tree::stack_of(Frame frame, CodeAddress caller, std::span<const uint64_t*> returns) {
    StackBounds& bounds = current_thread->stack;
    // The bounds of the stack grow as the unwinder meets it.
    if (!Retracer::can_walk(frame, bounds)) unwind_here(bounds, frames, 1, nullptr);
    Unwound stack{retrace(frame, bounds, caller, returns), true};
    if (stack.frames == 0 || frames[stack.frames - 1] != outermost) {
        stack = unwind_here(bounds, frames, std::size(frames), nullptr);
        if (stack.whole) outermost = frames[stack.frames - 1];
    }
    return {frames, add_python_frames(frames, stack, Reads::checked).frames};
}

void Turns::start(const Thread& thread, const char* source) {
    *this = {};
    if ((tree_ = make<Tree>()) == nullptr) return;
    tree_->root.is_counted = true;
    tree_->source = source;
    tree_->own_module = locate_code(reinterpret_cast<uintptr_t>(&computing_until)) >> module_shift;
    tree_->started = ticks();
    tree_->min_spacing = ticks_in_100_microseconds();
    thread_ = &thread;
}

void Turns::give_up() {
    if (tree_ != nullptr && tree_->series.id != 0) tree_->series->is_given_up = 1;
    if (tree_ != nullptr) tree_->known_frames.clear();
    thread_ = nullptr;
    last_ = &nowhere;
    edges_.clear();
}

void Turns::count_apart(const Thread& thread, uint64_t site, uint64_t depth, Ticks now, const Event& event) {
    count(thread, site, depth, now, event);
}

void Turns::follow(Edge& edge, Ticks now) {
    Call& entered = *edge.entered;
    edge.counts_inside = entered.is_outer && edge.leaf != &entered;
    if (entered.is_outer)
        for (const Call* call = edge.leaf; call != &entered; call = call->counted_outer)
            if (call->is_counted) call->take_turn(*thread_, now);
    if (now >= entered.next_look) [[unlikely]]
        return look(entered, now);
    entered.take_turn(*thread_, now);
}

void Turns::count_other(uint64_t key, uint64_t site, Ticks now, const Event& event) {
    if (!is_on()) return;
    uint64_t place = (key * 0x6a09e667f3bcc909 + reinterpret_cast<uintptr_t>(last_->leaf)) | 1;
    Edge** known = edges_.find(place);
    if (known != nullptr && (*known)->seen != (*known)->returns_now())
        known = edges_.find(place = channel::mix(place, (*known)->returns_now()) | 1);
    Edge* const edge = known != nullptr ? *known : learn(place, key, site, event);
    if (edge == nullptr) return give_up();
    if (last_ != &nowhere) last_->next = edge;
    last_ = edge;
    follow(*edge, now);
}

[[gnu::noinline]] Turns::Edge* Turns::learn(uint64_t place, uint64_t key, uint64_t site, const Event& event) {
    const ReentrancyGuard guard;
    const SettingUp timed;
    const Frame frame = callers_frame();
    Edge* edge = nullptr;
    on_own_stack([&] {
        if (edges_.size() >= max_edges) return;
        const uint64_t* returns[] = {&no_return_address, &no_return_address};
        Call* const leaf = leaf_of(tree_->stack_of(frame, event.caller, returns), site, event);
        Edge** const known = leaf != nullptr ? edges_.insert(place) : nullptr;
        if (known == nullptr || (edge = *known = make<Edge>()) == nullptr) return;
        *edge = {key, &nowhere, {returns[0], returns[1]}, 0, leaf, leaf};
        const auto was_in = [&](const Call* call) {
            const Call* earlier = last_->leaf;
            while (earlier != nullptr && earlier != call) earlier = earlier->parent;
            return earlier != nullptr || call == &tree_->root;
        };
        while (!was_in(edge->entered->parent)) edge->entered = edge->entered->parent;
        edge->entered->begin_counting();
        edge->seen = edge->returns_now();
    });
    return edge;
}

Turns::Call* Turns::leaf_of(std::span<CodeAddress> frames, uint64_t site, const Event& event) {
    const std::span<CodeAddress> room(tree_->frames);
    if (const auto own = std::ranges::find(frames, event.caller); own != frames.end()) frames = {own, frames.end()};
    size_t size = 0;
    for (const CodeAddress frame : frames)
        if (frame >> module_shift != tree_->own_module) room[size++] = frame;
    if (size == 0) room[size++] = event.caller;
    Call* call = &tree_->root;
    while (size-- > 0) {
        const uint64_t own_site = size == 0 ? site : 0;
        Call* child = call->child;
        while (child != nullptr && (child->place != room[size] || child->site != own_site)) child = child->sibling;
        if (child == nullptr) {
            if ((child = make<Call>()) == nullptr) return nullptr;
            child->parent = call;
            child->counted_outer = call->is_counted ? call : call->counted_outer;
            child->is_counted = call->child != nullptr;
            if (call->child != nullptr) call->child->begin_counting();
            child->sibling = std::exchange(call->child, child);
            child->place = room[size];
            child->site = own_site;
        }
        call = child;
    }
    call->name = event.name;
    return call;
}

// Takes a turn, and decides whether to mark it. Marks grow rarer as the run ages, but a slow turn has one at each end.
[[gnu::noinline, gnu::cold]] void Turns::look(Call& call, Ticks now) {
    constexpr int64_t window_turns = 32;
    const TurnState before = *call.state;
    now = clock::max(now, before.time);  // an untimed region has only a likely time
    call.take_turn(*thread_, now);
    call.state->in_mpi = thread_->mpi_ticks;
    call.state->in_files = thread_->files.ticks;
    const TurnState state = *call.state;
    bool repeats = before.turns != 0;
    call.is_outer = true;
    for (const Call* outer = call.parent; outer != nullptr; outer = outer->parent) {
        const Ticks since = outer->state->time;
        repeats &= before.time >= since;
        call.is_outer &= outer->history == nullptr || 8 * (now - since) >= since - outer->history->first.time;
    }
    const Ticks age = now - clock::min(now, tree_->started);
    const auto part_of_age = [&](uint32_t parts) { return clock::max(age / parts, tree_->min_spacing); };
    call.next_look = state.turns < 3 ? Ticks(0) : now + part_of_age(call.is_outer ? 1024 : 32);

    const ReentrancyGuard guard;
    if (call.history == nullptr) {
        if (repeats && (call.history = make<History>()) != nullptr) *call.history = {before, {}, state};
        return;
    }
    History& history = *call.history;
    const int64_t turns = state.turns - history.window.turns;
    const Ticks mean = (now - history.window.time) / turns;
    if (turns >= window_turns || history.window.turns < window_turns) {
        const auto computed = static_cast<int64_t>(computing_until(state) - computing_until(history.window));
        call.brief = mean < tree_->min_spacing / 200 ? 0 : std::max<int64_t>(computed / turns / 5, 1);
    }
    if (turns >= window_turns) history.window = state;

    if (history.marks == 0) {
        if (!call.is_outer || now - history.first.time < 4 * tree_->min_spacing || !share(call)) return;
        if (call.follows_another(before)) return;
        tree_->marked_calls++;
        mark(call, history.first);
        mark(call, before);
    }
    const uint32_t parts = history.marks >= 800 || tree_->pages >= max_mark_pages / 4 ? 32
                           : history.marks >= 520                                     ? 128
                                                                                      : 1024;
    const Ticks spacing = part_of_age(call.is_outer ? parts : std::clamp(4 * parts / tree_->marked_calls, 4U, parts));
    call.next_look = std::min(call.next_look, now + spacing);
    const bool is_slow = call.is_outer && now - before.time > 2 * mean && history.slow_marks < 32 + history.marks / 8;
    if (is_slow && history.marked.turns < before.turns) {
        history.slow_marks++;
        mark(call, before);
    }
    if (is_slow || now - history.marked.time >= spacing) mark(call, state);
}

bool Turns::share(Call& call) {
    if (call.id != 0) return true;
    if (call.parent == nullptr) {
        tree_->series = add_series<schema::CallTree>({.labels = {tree_->source}, .thread = thread_->number});
        return (call.id = tree_->series.id) != 0;
    }
    while (call.parent->id == 0) {
        Call* outermost = call.parent;
        while (outermost->parent != nullptr && outermost->parent->id == 0) outermost = outermost->parent;
        if (!share(*outermost)) return false;
    }
    const auto series =
        add_series<schema::Recurring>({.labels = {call.name}, .parent = call.parent->id, .place = call.place});
    if (series.id != 0) *(call.state = series.metrics) = call.own;
    return (call.id = series.id) != 0;
}

void Turns::mark(Call& call, const TurnState& state) {
    History& history = *call.history;
    const uint32_t place = history.marks % marks_in_page;
    if (state.turns <= history.marked.turns || (place == 0 && tree_->pages >= max_mark_pages)) return;
    if (place == 0) {
        history.page = add_series<schema::TurnMarks>({.parent = call.id});
        tree_->pages++;
    }
    history.page->brief[place] = state.brief;
    history.page->time[place] = state.time;
    history.page->in_mpi[place] = state.in_mpi;
    history.page->in_files[place] = state.in_files;
    std::atomic_ref(history.page->turns[place]).store(state.turns, std::memory_order_release);
    history.marked = state;
    history.marks++;
}

namespace {

// One kind of event of a process without other ranks.
struct LoneTurns {
    const Thread* owner = nullptr;  // a forked child has another
    bool is_busy = false;           // a signal handler may write
    Turns turns;

    static bool is_alone() {
        const Thread* thread = current_thread;
        return thread != nullptr && thread->number == 0 && thread->call_frame == 0 && own_work == 0 &&
               locks_held == 0 && header().mpi.size <= 1;
    }

    // Whether the event is to be counted, which must then follow.
    bool begin(const char* source) {
        const Thread* thread = current_thread;
        if (!is_alone() || is_busy) return false;
        is_busy = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (std::exchange(owner, thread) != thread) {
            const ReentrancyGuard guard;
            turns.start(*thread, source);
        }
        return is_busy = turns.is_on();
    }

    void count(uint64_t site, uint64_t depth, Ticks now, const char* name) {
        turns.count_apart(*owner, site, depth, now, {name, 0});
        std::atomic_signal_fence(std::memory_order_seq_cst);
        is_busy = false;
    }
};

constinit LoneTurns region_turns;
constinit LoneTurns launch_turns;
constinit LoneTurns write_turns;

}  // namespace

void count_parallel_region(uintptr_t code, Ticks now) {
    if (region_turns.begin(schema::steps_by_regions))
        region_turns.count(code, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)), now, "a parallel region");
}

void count_kernel_launch(RecordId site, Ticks now) {
    if (launch_turns.begin(schema::steps_by_kernels)) launch_turns.count(site, 0, now, "a launch");
}

// All writes come by a few ways through libc, so each one's stack is walked. That stops if they come in a flood.
[[gnu::noinline]] void count_write(int descriptor) {
    // Most processes write little and end soon. It is a few milliseconds.
    constexpr Ticks brief_life = 1 << 22;
    constexpr uint32_t flood = 2048;  // in 0.1 s
    static constinit Retracer retracer;
    static constinit Ticks flood_began = 0;
    static constinit uint32_t writes = 0;
    const Thread* const thread = current_thread;
    if (thread == nullptr || (write_turns.owner == thread && !write_turns.turns.is_on()) || !LoneTurns::is_alone())
        return;
    const Ticks now = ticks();
    if (now - header().started < brief_life) return;
    const Frame frame = callers_frame();
    on_own_stack([&] {
        const KeepErrno keep;
        if (!write_turns.begin(schema::steps_by_writes)) return;
        StackBounds& bounds = current_thread->stack;
        uint64_t frames[20];
        // The bounds of the stack grow as the unwinder meets it.
        if (!Retracer::can_walk(frame, bounds)) unwind_here(bounds, frames, 1, nullptr);
        retracer.forget_if_stale();
        uint64_t way = Retracer::can_walk(frame, bounds) ? hash_of_frames(0, retracer.walk(frame, bounds, frames)) : 0;
        if (has_python()) way += hash_of_python_frames(3, Reads::checked);
        write_turns.count(descriptor, way * 0x9e3779b97f4a7c15 >> 32, now, "a write");
        if (++writes % flood == 0 && now - std::exchange(flood_began, now) < 1000 * ticks_in_100_microseconds())
            write_turns.turns.give_up();
    });
}

}  // namespace parscope::runtime
