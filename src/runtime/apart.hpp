// Lets the runtime use a descriptor, and keep signals out, without the program's noticing. Safe in a signal handler.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

namespace parscope::runtime {

using Mask = uint64_t;

// The true signal mask, which the sampler hides from the program. Returns the mask that was.
inline Mask change_mask(int how, Mask mask) {
    Mask before = 0;
    syscall(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

class SignalsBlocked {
public:
    SignalsBlocked() = default;
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { change_mask(SIG_SETMASK, before_); }

private:
    Mask before_ = change_mask(SIG_SETMASK, ~Mask{0});
};

// Whether the process has no other.
bool is_only_thread();

// Gives the calling thread a table of descriptors of its own, with nothing in it.
bool leave_descriptors();

struct ApartStack {
    alignas(16) char bytes[4096];
};

// Even for a moment, a descriptor could take the number that another thread expects, or be closed by it and reused.
// So where there are others, a thread that lives for just this call does the work, with a table of its own. The work
// may make only system calls, and is not done if there can be no such thread. All signals must be blocked.
void run_apart(void (*work)(void*), void* argument, ApartStack& stack);

}  // namespace parscope::runtime
