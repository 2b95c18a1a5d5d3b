#include "record/probes/heap/following.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "record/channel/settings.hpp"
#include "record/probes/heap/places.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"

namespace parscope::heap {

constinit std::atomic<size_t> min_followed{0};

namespace {

enum class Stage : uint8_t { unprepared, searching, without_environment, ready };
constinit std::atomic<Stage> stage{Stage::unprepared};

// Of the shared memory that the accounts are in.
constinit uint32_t generation = 0;
constinit uint32_t generation_at_fork = 0;

void stop_following() { min_followed = SIZE_MAX; }

// Other handlers of `fork` may allocate and free in the child, where a thread that is gone may hold any lock.
void before_fork() {
    runtime::in_arrays++;
    generation_at_fork = generation;
}

void in_parent() { runtime::in_arrays--; }

// After the runtime's handler, which has begun to measure the child, or has not.
void in_child() {
    runtime::forget_arrays();
    if (generation == generation_at_fork) stop_following();
    runtime::in_arrays--;
}

void begin_process() {
    const bool is_forked = generation != 0;
    generation = runtime::shared.generation;
    prepare();
    if (runtime::is_left_off(schema::Probe::heap)) return;
    const runtime::InArrays inside;
    runtime::share_heap_metrics(is_forked);
    runtime::heap_metrics().least_followed = static_cast<int64_t>(min_followed.load());
    share_places(is_forked);
}

PARSCOPE_PROBE(.begin_process = begin_process);

// Libraries' constructors come before this one. Their blocks are followed, but measuring does not begin inside
// `malloc`, whose caller may hold any lock of libc's.
[[gnu::constructor]] void at_start() {
    const bool is_measured = runtime::begin_process();
    const runtime::ReentrancyGuard guard;
    prepare();
    prepare_operators();
    if (!is_measured) stop_following();
    pthread_atfork(before_fork, in_parent, in_child);
}

}  // namespace

// The first call comes before there is a second thread, since making one allocates.
bool prepare() {
    if (stage.load(std::memory_order_relaxed) == Stage::ready) [[likely]]
        return true;
    if (stage == Stage::searching) return false;
    if (stage == Stage::unprepared) {
        const runtime::KeepErrno keep;
        stage = Stage::searching;
        find_allocator();
        stage = Stage::without_environment;
    }
    if (environ == nullptr) return true;
    const bool is_off = getenv(channel::run_variable) == nullptr || runtime::is_left_off(schema::Probe::heap);
    min_followed = is_off ? SIZE_MAX : getenv(channel::heap_variable) == nullptr ? large_bytes : 0;
    stage = Stage::ready;
    return true;
}

void note_allocation(void* block, size_t bytes, const Frame& direct_caller) {
    const Frame* caller = &direct_caller;
    if (pending_new.rounded != 0 && (bytes == pending_new.rounded || bytes == pending_new.asked)) {
        bytes = pending_new.asked;
        caller = &pending_new.caller;
        pending_new.rounded = 0;
    }
    if (is_small(bytes) || stage != Stage::ready || runtime::own_work != 0 || runtime::in_arrays != 0) return;
    if (block == nullptr) {
        int64_t& largest = runtime::heap_metrics().largest_refused;
        largest = std::max<int64_t>(largest, std::min<size_t>(bytes, INT64_MAX));
        return;
    }
    const runtime::KeepErrno keep;
    const runtime::InArrays inside;
    pending_new.noted++;
    runtime::add_block(block, bytes, account_for(*caller));
}

void note_release(void* block) {
    if (block == nullptr || runtime::in_arrays != 0) return;
    const runtime::InArrays inside;
    runtime::end_block(block, runtime::take_block(block));
}

}  // namespace parscope::heap
