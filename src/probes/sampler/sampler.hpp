// Takes samples of the calling thread's stack.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace parscope::sampler {

// In the handler, for a signal from the thread's trigger.
void take_sample(const siginfo_t& signal, const ucontext_t& context);

// What the program may do that leaves no safe way to signal a thread.
enum class Obstacle : uint8_t { signal_is_blocked = 1, signal_stack_is_small = 2 };

// A thread is sampled while it has none. Safe in a signal handler.
void set_obstacle(Obstacle obstacle, bool is_there);
bool has_obstacle(Obstacle obstacle);

// False also in a child of `vfork`, which shares its parent's memory and must change nothing in it.
bool is_sampled_process();

}  // namespace parscope::sampler
