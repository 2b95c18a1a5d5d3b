// Times the calls in which a thread blocks outside MPI, by their stacks. The stack is taken before the call, while the
// thread has nothing else to do, so a lock is held no longer for it and a call that never returns is seen too. All here
// may be called in a signal handler, and keeps `errno`.
#pragma once

#include <cstdint>

#include "schema/units.hpp"

namespace parscope::runtime {

// Stacks and their callers, in one process. Past that a call is known only by its function.
inline constexpr uint32_t max_stack_series = 16'000;

// A function that blocks.
struct Blocker {
    enum class Kind : uint8_t { sleep, lock, condition, socket, child, file, gil };

    // Unless it surely does, the kernel is asked after a long call whether the thread slept.
    enum class Blocks : uint8_t { surely, often, seldom };

    const char* name;
    Kind kind;
    Blocks blocks = Blocks::surely;
};

// False if the call is not to be timed.
bool enter_blocking_call(const Blocker& blocker);
void leave_blocking_call();

template <class Perform>
[[gnu::always_inline]] inline auto blocking_call(const Blocker& blocker, Perform perform) {
    const bool is_timed = enter_blocking_call(blocker);
    const auto result = perform();
    if (is_timed) leave_blocking_call();
    return result;
}

// After a file call outside MPI. Now and then its stack is given the time of all since the last.
void note_file_time(Ticks duration);

}  // namespace parscope::runtime
