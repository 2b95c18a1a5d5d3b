#include "record/probes/sampler/signal_stack.hpp"

#include <sys/auxv.h>
#include <sys/resource.h>

#include <algorithm>

#include "record/probes/sampler/sample_signal.hpp"
#include "record/probes/sampler/sampler.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/system_calls.hpp"

namespace parscope::sampler {
namespace {

// The program may need all its mappings and address space. So stacks have no guards, are cut from a few blocks, and are
// bounded. Only pages in use cost memory.
constexpr size_t max_stacks = 1024;
constexpr size_t max_in_block = 64;
constexpr size_t share_of_address_space = 256;

struct Stacks {
    runtime::SpinLock lock;
    size_t made = 0;
    size_t spare_count = 0;
    char* spare[max_stacks] = {};
};
constinit Stacks stacks;

// The sampler's stack for this thread. It outlasts a fork, as the kernel's setting does.
constinit thread_local char* own = nullptr;

size_t frame_size() {
    constexpr unsigned long frame_size_key = 51;  // AT_MINSIGSTKSZ
    constexpr size_t page = 4096;
    const runtime::KeepErrno keep;
    return std::max((getauxval(frame_size_key) + page - 1) & -page, page);
}

// Go's runtime takes it over for its own handlers, which expect 32 KiB.
size_t own_size() { return frame_size() + (size_t{32} << 10); }

char* take_stack() {
    const runtime::Locked locked(stacks.lock);
    if (stacks.spare_count == 0) {
        rlimit space{RLIM_INFINITY, RLIM_INFINITY};
        getrlimit(RLIMIT_AS, &space);
        const size_t allowed = std::clamp<size_t>(space.rlim_cur / share_of_address_space / own_size(), 1, max_stacks);
        if (stacks.made >= allowed) return nullptr;
        const size_t count = std::min({stacks.made / 2 + 1, max_in_block, allowed - stacks.made});
        char* const block = static_cast<char*>(runtime::allocate(count * own_size()));
        if (block == nullptr) return nullptr;
        stacks.made += count;
        for (size_t i = 0; i < count; i++) stacks.spare[stacks.spare_count++] = block + i * own_size();
    }
    return stacks.spare[--stacks.spare_count];
}

int set_stack(const stack_t* stack, stack_t* before) {
    return static_cast<int>(syscall(SYS_sigaltstack, stack, before));
}

bool is_disabled(const stack_t& stack) { return (stack.ss_flags & SS_DISABLE) != 0; }

// A sample may come while one of the program's handlers runs there: two frames of the kernel's, and both handlers.
bool has_room(const stack_t& stack) {
    constexpr size_t both_handlers = 8192;
    return stack.ss_size >= 2 * frame_size() + both_handlers;
}

bool use_own() {
    const stack_t stack{.ss_sp = own, .ss_size = own_size()};
    return set_stack(&stack, nullptr) == 0;
}

// The program's call is not parscope's to refuse.
int change_seeming_stack(const stack_t* stack, stack_t* before) {
    const auto change = [&] { return static_cast<int>(runtime::direct_system_call(SYS_sigaltstack, stack, before)); };
    if (own == nullptr) return change();
    const SignalsBlocked blocked;
    if (change() != 0) return -1;
    if (before != nullptr && is_own_stack(*before)) *before = {.ss_flags = SS_DISABLE};
    const runtime::KeepErrno keep;
    stack_t present{};
    if (stack != nullptr && set_stack(nullptr, &present) == 0)
        pause_sampling(!(is_disabled(present) ? use_own() : has_room(present)));
    return 0;
}

}  // namespace

bool install_stack() {
    if (own == nullptr) own = take_stack();
    stack_t present{};
    if (own == nullptr || set_stack(nullptr, &present) != 0) return false;
    return is_disabled(present) ? use_own() : has_room(present);
}

void remove_stack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    stack_t present{};
    if (own == nullptr || set_stack(nullptr, &present) != 0) return;
    if (is_own_stack(present) && set_stack(&none, nullptr) != 0) return;
    const runtime::Locked locked(stacks.lock);
    if (stacks.spare_count < max_stacks) stacks.spare[stacks.spare_count++] = own;
    own = nullptr;
}

void forget_spare_stacks() {
    stacks.lock.unlock();
    stacks.made = stacks.spare_count = 0;
}

bool has_stack() { return own != nullptr; }

bool is_own_stack(const stack_t& stack) { return own != nullptr && stack.ss_sp == own; }

}  // namespace parscope::sampler

PARSCOPE_EXPORT int sigaltstack(const stack_t* __ss, stack_t* __oss) noexcept {
    return parscope::sampler::change_seeming_stack(__ss, __oss);
}
