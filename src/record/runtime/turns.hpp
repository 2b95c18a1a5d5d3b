// Counts how often a thread's events come back to each call on their stacks, from which a reader finds its steps.
//
//     main ┬ halo ──┬ MPI_Irecv      An event is a turn of the outermost call that the event before it was not in.
//          │        └ MPI_Wait       So `solve` has one turn a step, however many iterations it makes, and `halo`
//          └ solve ── MPI_Allreduce  has one too.
//
// A stack is walked only once. After that it is known by the stack before it, the event's site, the stack pointer and
// the two return addresses above the site. The calls of the outer loops are shared, with marks of their history.
#pragma once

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
    void count(uint64_t site, const void* depth, Ticks now, const Event& event);

private:
    struct Call;
    struct History;
    struct Tree;

    // From one stack to the next.
    struct Edge {
        Call* entered;
        Call* leaf;
        const uint64_t* returns[2];  // places on the stack
        uint64_t seen;               // a hash of what they held
    };

    void count_new(uint64_t key, uint64_t site, Ticks now, const Event& event);
    Edge* learn(uint64_t key, uint64_t site, const Event& event);
    Call* leaf_of(uint64_t site, const Event& event);
    void follow(const Edge& edge, Ticks now);
    void look(Call& call, Ticks now);
    bool share(Call& call);
    void mark(Call& call, const schema::InProcess<schema::Recurring>& state);

    const Thread* thread_ = nullptr;
    Call* last_ = nullptr;
    FlatMap<Edge> edges_;
    Tree* tree_ = nullptr;
};

// For a process that has no other ranks to talk to. They count only on its main thread.
void count_parallel_region(uintptr_t code, Ticks now);
void count_kernel_launch(RecordId site, Ticks now);
void count_write(int descriptor);

}  // namespace parscope::runtime
