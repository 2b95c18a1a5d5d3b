#include "probes/sampler/signal_stack.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

#include "probes/sampler/blocked.hpp"
#include "probes/sampler/sampler.hpp"
#include "runtime/next.hpp"
#include "runtime/undisturbed.hpp"

namespace parscope::sampler {
namespace {

// The program's handlers run here too, if they ask for a signal stack and it has set none up. Only pages in use cost.
constexpr size_t own_size = size_t{256} << 10;
constexpr size_t guard_size = size_t{64} << 10;

// The sampler's stack for this thread. It outlasts a fork, as the kernel's setting does.
constinit thread_local void* own = nullptr;

int set_stack(const stack_t* stack, stack_t* before) {
    return static_cast<int>(syscall(SYS_sigaltstack, stack, before));
}

bool is_disabled(const stack_t& stack) { return (stack.ss_flags & SS_DISABLE) != 0; }

// A sample may come while one of the program's handlers runs there: two frames of the kernel's, and both handlers.
bool has_room(const stack_t& stack) {
    constexpr unsigned long frame_size_key = 51;  // AT_MINSIGSTKSZ
    constexpr size_t usual_frame = 4096;
    constexpr size_t both_handlers = 8192;
    const runtime::KeepErrno keep;
    return stack.ss_size >= 2 * std::max(getauxval(frame_size_key), usual_frame) + both_handlers;
}

bool use_own() {
    const stack_t stack{.ss_sp = own, .ss_size = own_size};
    return own != nullptr && set_stack(&stack, nullptr) == 0;
}

void* map_stack() {
    void* block = mmap(nullptr, guard_size + own_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (block == MAP_FAILED) return nullptr;
    void* stack = static_cast<char*>(block) + guard_size;
    if (mprotect(stack, own_size, PROT_READ | PROT_WRITE) == 0) return stack;
    munmap(block, guard_size + own_size);
    return nullptr;
}

int change_seeming_stack(const stack_t* stack, stack_t* before) {
    if (own == nullptr) return set_stack(stack, before);
    const SignalsBlocked blocked;
    if (set_stack(stack, before) != 0) return -1;
    if (before != nullptr && before->ss_sp == own) *before = {.ss_flags = SS_DISABLE};
    stack_t present{};
    if (stack != nullptr && set_stack(nullptr, &present) == 0)
        set_obstacle(Obstacle::signal_stack_is_small, !(is_disabled(present) ? use_own() : has_room(present)));
    return 0;
}

}  // namespace

bool SignalStack::install() {
    if (memory_ == nullptr) memory_ = own != nullptr ? own : map_stack();
    own = memory_;
    stack_t present{};
    if (own == nullptr || set_stack(nullptr, &present) != 0) return false;
    return is_disabled(present) ? use_own() : has_room(present);
}

void SignalStack::remove() {
    const stack_t none{.ss_flags = SS_DISABLE};
    stack_t present{};
    if (set_stack(nullptr, &present) == 0 && present.ss_sp == memory_) set_stack(&none, nullptr);
    own = nullptr;
}

}  // namespace parscope::sampler

PARSCOPE_EXPORT int sigaltstack(const stack_t* __ss, stack_t* __oss) noexcept {
    return parscope::sampler::change_seeming_stack(__ss, __oss);
}
