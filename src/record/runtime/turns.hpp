// Counts how often a thread's events come back to each call on their stacks, from which a reader finds its steps.
//
//     main ┬ halo ──┬ MPI_Irecv      An event is a turn of the outermost call that the event before it was not in.
//          │        └ MPI_Wait       So `solve` has one turn a step, however many iterations it makes, and `halo`
//          └ solve ── MPI_Allreduce  has one too.
//
// A stack is walked only once. After that it is known by the stack before it, the event's site, the stack pointer and
// the two return addresses above the site. The calls of the outer loops are shared, with marks of their history.
#pragma once

#include <span>
#include <utility>

#include "record/runtime/flat_map.hpp"
#include "record/runtime/thread.hpp"
#include "schema/steps.hpp"

namespace parscope::runtime {

class Turns {
public:
    struct Event {
        const char* name;
        CodeAddress caller;  // 0 for the first frame that is not parscope's
    };

    // It counts nothing until then. `source` is a constant.
    void start(const Thread& thread, const char* source);
    void give_up();
    bool is_on() const { return thread_ != nullptr; }

    // `site` is a number for it, and `depth` an address in a frame of parscope's.
    [[gnu::always_inline]] void count(const Thread& thread, uint64_t site, uint64_t depth, Ticks now,
                                      const Event& event) {
        const uint64_t key = site ^ depth << 32;
        Edge* const edge = last_->next;
        if (edge->key != key || edge->seen != edge->returns_now()) [[unlikely]]
            return count_other(key, site, now, event);
        last_ = edge;
        if (now >= edge->entered->next_look || edge->counts_inside) [[unlikely]]
            return follow(*edge, now);
        edge->entered->take_turn(thread, now);
    }

    // The same in less code.
    void count_apart(const Thread& thread, uint64_t site, uint64_t depth, Ticks now, const Event& event);

private:
    using State = schema::InProcess<schema::Recurring>;
    struct History;
    struct Tree;

    struct Call {
        State* state = &own;  // until it is shared
        Ticks next_look = 0;
        int64_t brief = 1;        // ticks; 0 if its turns are far too short for steps, and so are only counted
        bool is_outer = true;     // then its turns count for the calls inside it too, which would be dear for all
        bool is_counted = false;  // else all its turns have been its parent's
        RecordId id = 0;
        Call* counted_outer = nullptr;  // the nearest around it that is counted
        State own{};
        Call* parent = nullptr;
        Call* child = nullptr;
        Call* sibling = nullptr;
        CodeAddress place = 0;
        uint64_t site = 0;
        const char* name = "";
        History* history = nullptr;

        [[gnu::always_inline]] void take_turn(const Thread& thread, Ticks now) const {
            State& latest = *state;
            latest.turns++;
            const Ticks gap = now - std::exchange(latest.time, now);
            if (brief == 0) return;
            const Ticks in_mpi = thread.mpi_ticks - std::exchange(latest.in_mpi, thread.mpi_ticks);
            const Ticks in_files = thread.files.ticks - std::exchange(latest.in_files, thread.files.ticks);
            latest.brief += static_cast<int64_t>(gap - in_mpi - in_files) < brief ? 1 : 0;
        }

        // Most calls are the only one that their function makes, and need no count until they get a sibling.
        void begin_counting();
        void set_counted_outer(Call& outer) const;

        // Whether a call beside it has always come just before it, and so has the marks for both.
        bool follows_another(const State& before) const;
    };

    // From one stack to the next. Never freed.
    struct Edge {
        uint64_t key;
        Edge* next;                  // the one that followed it last
        const uint64_t* returns[2];  // places on the stack
        uint64_t seen;               // what they held
        Call* entered;
        Call* leaf;
        bool counts_inside;

        [[gnu::always_inline]] uint64_t returns_now() const { return *returns[0] + *returns[1] * 2; }
    };

    void count_other(uint64_t key, uint64_t site, Ticks now, const Event& event);
    Edge* learn(uint64_t place, uint64_t key, uint64_t site, const Event& event);
    Call* leaf_of(std::span<CodeAddress> frames, uint64_t site, const Event& event);
    void follow(Edge& edge, Ticks now);
    void look(Call& call, Ticks now);
    bool share(Call& call);
    void mark(Call& call, const State& state);

    [[gnu::visibility("hidden")]] static Edge nowhere;  // no event has its key

    Edge* last_ = &nowhere;
    const Thread* thread_ = nullptr;
    FlatMap<Edge*> edges_;  // by the leaf that they leave and their key, and then by their returns too
    Tree* tree_ = nullptr;
};

// For a process that has no other ranks to talk to. They count only on its main thread.
void count_parallel_region(uintptr_t code, Ticks now);
void count_kernel_launch(RecordId site, Ticks now);
void count_write(int descriptor);

}  // namespace parscope::runtime
